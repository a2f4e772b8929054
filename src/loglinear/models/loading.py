"""Opening a model file of ours."""

import importlib
from typing import Any

from loglinear.models import file
from loglinear.models.migration import migrate

# Every kind that a file may name. It is imported when it is needed.
_KINDS = {
    "crf": "taggers.crf.CRFModel",
    "memm": "taggers.memm.MEMMModel",
    "hmm": "taggers.hmm.HMMModel",
    "classifier": "classifier.Classifier",
    "extractor": "extractor.ExtractorModel",
}


def model_from_state(state: dict[str, Any], features: Any = None) -> Any:
    if state["kind"] not in _KINDS:
        raise ValueError(f"it holds a model of the unknown kind {state['kind']!r}")
    migrate(state)
    module, name = _KINDS[state["kind"]].rsplit(".", 1)
    return getattr(importlib.import_module(f"loglinear.models.{module}"), name).from_state(state, features)


def model_from_bytes(data: bytes, features: Any = None) -> Any:
    try:
        return model_from_state(file.parse(data), features)
    except file.MALFORMED as error:
        raise ValueError(f"it is damaged: {type(error).__name__}: {error}") from None
