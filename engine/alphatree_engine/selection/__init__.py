"""Test rows, samples and folds; held-out loss, shrinkage, and the choice of a step."""
