"""Why a model predicts what it does: contributions, lists of weights and the statistical summary."""
