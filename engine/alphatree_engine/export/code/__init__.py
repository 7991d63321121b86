"""Exports that programs run or read."""
