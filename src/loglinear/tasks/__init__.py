"""Training, predicting and evaluating on files, as the commands do."""
