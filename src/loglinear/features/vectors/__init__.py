"""Dense features of words."""
