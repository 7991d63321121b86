"""Datasets: immutable tables."""
