"""Thin scikit-learn estimators: validate, encode, solve, keep a model."""
