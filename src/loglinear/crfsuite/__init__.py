"""The interfaces of python-crfsuite and sklearn-crfsuite, on our models. Files are in CRFsuite's format.

>>> from loglinear import crfsuite as pycrfsuite
>>> trainer = pycrfsuite.Trainer(verbose=False)
>>> trainer.append([{"word": "two"}, {"word": "eggs"}], ["QTY", "NAME"])
>>> trainer.train("recipes.crfsuite")
>>> tagger = pycrfsuite.Tagger()
>>> with tagger.open("recipes.crfsuite"):
...     tagger.tag([{"word": "two"}, {"word": "figs"}])
['QTY', 'NAME']
"""

import importlib
from typing import TYPE_CHECKING, Any

CRFSUITE_VERSION = "0.12.2"  # whose behaviour and file format these classes follow

# A name is imported on first use, so that tagging does not wait for scikit-learn.
_MODULES = {
    "BaseTrainer": "trainer",
    "CRF": "estimator",
    "ItemSequence": "item_sequence",
    "Tagger": "tagger",
    "Trainer": "trainer",
}
_SUBMODULES = ("metrics", "scorers", "utils")
__all__ = [*_MODULES, *_SUBMODULES, "CRFSUITE_VERSION", "CRFSuiteError"]

if TYPE_CHECKING:
    from loglinear.crfsuite.estimator import CRF as CRF
    from loglinear.crfsuite.item_sequence import ItemSequence as ItemSequence
    from loglinear.crfsuite.tagger import Tagger as Tagger
    from loglinear.crfsuite.trainer import BaseTrainer as BaseTrainer
    from loglinear.crfsuite.trainer import Trainer as Trainer

# Where python-crfsuite's training fails with a status code, ours raises ValueError.
CRFSuiteError = ValueError


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
