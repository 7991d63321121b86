"""From bytes to cells, one file for each format."""
