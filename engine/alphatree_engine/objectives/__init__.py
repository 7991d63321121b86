"""What a tree minimises, one objective to a file."""
