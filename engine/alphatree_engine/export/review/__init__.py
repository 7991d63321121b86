"""One HTML file that a reviewer can read, print and sign."""
