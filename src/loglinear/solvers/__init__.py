"""Minimisers. They see an objective and a penalty, never a label or a token."""
