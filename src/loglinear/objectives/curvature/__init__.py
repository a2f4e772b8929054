"""Hessians, exact and sampled."""
