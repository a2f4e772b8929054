"""Features of whole documents."""
