"""The models behind scikit-learn's interface. Each hands its parameters to `loglinear.training`."""
