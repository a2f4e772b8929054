"""Fast, exact log-linear models: CRF, MEMM, HMM, maximum entropy, logistic regression and naive Bayes.

>>> import loglinear as ll
>>> ll.CRF().fit([["2", "eggs"]], [["QTY", "NAME"]]).predict([["3", "figs"]])
[['QTY', 'NAME']]
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

ESTIMATORS = ("CRF", "MEMM", "HMM", "LogisticRegression", "MaxEntClassifier", "NaiveBayes", "Extractor")

# A name is imported on first use, because scikit-learn and Numba take a second or two to load.
_MODULES = {
    "CRF": "estimators.crf",
    "MEMM": "estimators.memm",
    "HMM": "estimators.hmm",
    "LogisticRegression": "estimators.logistic",
    "MaxEntClassifier": "estimators.maxent",
    "NaiveBayes": "estimators.naive_bayes",
    "Extractor": "estimators.extractor",
    "Chain": "chain.arrays",
    "Functions": "features.functions",
    "SeparationWarning": "estimators.logistic",
    "conditional_entropy": "estimators.distribution",
    "entropy": "estimators.distribution",
    "maxent_distribution": "estimators.distribution",
    "load": "estimators.base",
    "convert": "formats.export",
    "Lexicon": "features.lexicon",
    "Table": "features.table",
    "Text": "features.text",
    "ready_made": "features.ready_made",
    "Template": "features.template",
}
__all__ = sorted(_MODULES)  # noqa: PLE0605

if TYPE_CHECKING:
    from loglinear.estimators.base import load as load
    from loglinear.estimators.crf import CRF as CRF
    from loglinear.features.ready_made import ready_made as ready_made
    from loglinear.features.template import Template as Template


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'loglinear' has no attribute {name!r}")
    globals()[name] = value = getattr(importlib.import_module(f"loglinear.{_MODULES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
