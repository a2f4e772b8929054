"""Readers of sequences of tokens."""
