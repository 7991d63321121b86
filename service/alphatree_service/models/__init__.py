"""Models: immutable pruned trees that predict."""
