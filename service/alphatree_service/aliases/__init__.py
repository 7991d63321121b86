"""Aliases: names for models that can be moved while clients use them."""
