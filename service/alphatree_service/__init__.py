"""The REST service: it stores tables and trees, and serves models."""

__version__ = "0.1.0"
