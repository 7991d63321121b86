"""The REST service: it stores tables and trees, and serves models."""
