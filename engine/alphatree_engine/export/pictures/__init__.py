"""The tree and its error curve, drawn."""
