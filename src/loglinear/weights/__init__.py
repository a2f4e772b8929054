"""Blocks of weights: features times weights give scores, and the transposed product gives counts."""
