"""Losses summed over shards, with their gradients and curvature. They know no solver."""
