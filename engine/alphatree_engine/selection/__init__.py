"""Folds, held-out loss, and the choice of a step."""
