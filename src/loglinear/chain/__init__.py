"""Inference on label chains. It takes scores and knows no features."""
