"""Annotation tools' records of texts and spans."""
