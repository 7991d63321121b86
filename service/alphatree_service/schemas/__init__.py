"""What users send and see."""
