"""Features of the rows of a table."""
