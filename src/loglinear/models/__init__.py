"""Fitted models, which predict, explain and save. Nothing here imports scikit-learn."""
