"""Corpora, and other tools' model files."""
