"""Fast, exact log-linear models."""
