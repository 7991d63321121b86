"""The tree as flat arrays, and the way of a row through it."""
