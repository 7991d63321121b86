"""The pruning methods, one to a file."""
