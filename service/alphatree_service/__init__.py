"""The REST service: it stores tables and trees, and serves models."""

__version__ = "0.2.0"
