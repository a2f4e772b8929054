"""loglinear beside its peers. Run `python -m benchmarks DATA_FOLDER [SUITE ...]`."""
