"""Compiling kernels, and running them side by side."""
