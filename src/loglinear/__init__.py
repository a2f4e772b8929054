"""Fast, exact log-linear models: CRF, MEMM, HMM, maximum entropy, logistic regression and naive Bayes.

>>> import loglinear as ll
>>> ll.CRF().fit([["2", "eggs"]], [["QTY", "NAME"]]).predict([["3", "figs"]])
[['QTY', 'NAME']]
"""

import importlib
from typing import TYPE_CHECKING, Any

from loglinear.registry import MODELS, PUBLIC_FEATURES, imported

__version__ = "0.2.0"

# A name is imported on first use, because scikit-learn and Numba take a second or two to load.
_PATHS = {
    path.rpartition(".")[2]: path
    for path in (
        *(entry.estimator for entry in MODELS.values()),
        *PUBLIC_FEATURES.values(),
        "chain.chain.Chain",
        "errors.InputError",
        "estimators.base.SeparationWarning",
        "estimators.base.load",
        "features.table.averages.UnseenCellWarning",
        "features.template.ready_made.ready_made",
        "formats.rows.reader.read_examples",
        "formats.sequences.reader.read_sentences",
        "formats.word_vectors.read_embeddings",
        "interop.export.convert",
        "metrics.score_classes",
        "metrics.score_spans",
        "metrics.score_tags",
        "pretrained.pretrained.Pretrained",
        "metrics.score_thresholds",
        "training.distribution.conditional_entropy",
        "training.distribution.entropy",
        "training.distribution.maxent_distribution",
    )
}
__all__ = sorted(_PATHS)

# Editors and type checkers cannot follow the lazy imports.
if TYPE_CHECKING:
    from loglinear.chain.chain import Chain as Chain
    from loglinear.errors import InputError as InputError
    from loglinear.estimators.base import SeparationWarning as SeparationWarning
    from loglinear.estimators.base import load as load
    from loglinear.estimators.crf import CRF as CRF
    from loglinear.estimators.extractor import Extractor as Extractor
    from loglinear.estimators.hmm import HMM as HMM
    from loglinear.estimators.logistic import LogisticRegression as LogisticRegression
    from loglinear.estimators.maxent import MaxEntClassifier as MaxEntClassifier
    from loglinear.estimators.memm import MEMM as MEMM
    from loglinear.estimators.naive_bayes import NaiveBayes as NaiveBayes
    from loglinear.features.document.text import Text as Text
    from loglinear.features.functions import Functions as Functions
    from loglinear.features.lexicon import Lexicon as Lexicon
    from loglinear.features.table.averages import UnseenCellWarning as UnseenCellWarning
    from loglinear.features.table.table import Table as Table
    from loglinear.features.template.ready_made import ready_made as ready_made
    from loglinear.features.template.template import Template as Template
    from loglinear.features.vectors.embeddings import Embeddings as Embeddings
    from loglinear.features.vectors.encoder import Encoder as Encoder
    from loglinear.formats.rows.reader import read_examples as read_examples
    from loglinear.formats.sequences.reader import read_sentences as read_sentences
    from loglinear.formats.word_vectors import read_embeddings as read_embeddings
    from loglinear.interop.export import convert as convert
    from loglinear.metrics import score_classes as score_classes
    from loglinear.metrics import score_spans as score_spans
    from loglinear.metrics import score_tags as score_tags
    from loglinear.metrics import score_thresholds as score_thresholds
    from loglinear.pretrained.pretrained import Pretrained as Pretrained
    from loglinear.training.distribution import conditional_entropy as conditional_entropy
    from loglinear.training.distribution import entropy as entropy
    from loglinear.training.distribution import maxent_distribution as maxent_distribution


def __getattr__(name: str) -> Any:
    if name == "plots":  # It needs Matplotlib, so `import *` leaves it out.
        return importlib.import_module("loglinear.reports.plots")
    if name not in _PATHS:
        raise AttributeError(f"module 'loglinear' has no attribute {name!r}")
    globals()[name] = value = imported(_PATHS[name])
    return value


def __dir__() -> list[str]:
    return __all__
