"""Inference on a lattice of states, which serves second order and pruning."""
