"""Training on a Dask cluster. Workers encode their partitions and keep them; only weights and gradients travel."""
