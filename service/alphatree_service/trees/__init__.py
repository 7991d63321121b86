"""Trees: one grown tree with its whole pruning sequence."""
