"""What each request does, with no HTTP in it."""
