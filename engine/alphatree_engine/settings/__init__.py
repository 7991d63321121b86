"""Each setting, declared once."""
