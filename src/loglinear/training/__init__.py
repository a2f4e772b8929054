"""Training: `train` turns a recipe, a corpus and options into a fitted model. Nothing here imports scikit-learn."""

from loglinear.training.corpus import Corpus
from loglinear.training.fitting import Fit, Interrupted, train
from loglinear.training.options import Options
from loglinear.training.tuning import tune
from loglinear.training.warm_start import WarmStart

__all__ = ["Corpus", "Fit", "Interrupted", "Options", "WarmStart", "train", "tune"]
