"""Fitted models of sequences."""
