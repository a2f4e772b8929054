"""Readers of rows to classify."""
