"""Saying what a tree does, and why."""
