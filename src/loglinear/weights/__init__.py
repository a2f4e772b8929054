"""Linear blocks: features times weights give scores, and the adjoint gives counts."""
