"""Token, span and class scores."""
