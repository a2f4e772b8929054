"""Kernels for first-order chains, which work on a whole row of labels at once."""
