"""Running python-crfsuite, and running ours until it is as good."""

from pathlib import Path
from typing import Any, NamedTuple

import pycrfsuite

import loglinear as ll
from benchmarks.harness import timed


class Trained(NamedTuple):
    seconds: float
    objective: float
    weights: int
    iterations: list[dict[str, Any]]
    tagger: Any


def crfsuite(X: Any, y: Any, path: Path, algorithm: str = "lbfgs", **parameters: Any) -> Trained:
    """The time includes `append`."""
    trainer = pycrfsuite.Trainer(algorithm, parameters, verbose=False)

    def train() -> None:
        for items, labels in zip(X, y, strict=True):
            trainer.append(items, labels)
        trainer.train(str(path))

    seconds, log, tagger = timed(train)[0], trainer.logparser, pycrfsuite.Tagger()
    tagger.open(str(path))
    return Trained(seconds, log.last_iteration["loss"], log.featgen_num_features, log.iterations, tagger)


def to_objective(X: Any, y: Any, objective: float, repeats: int = 2, **parameters: Any) -> tuple[float, Any]:
    """The time of a fit with CRFsuite's weights that stops once its objective is no higher."""
    crf = ll.CRF(all_transitions=False, tol=0, callback=lambda step: step.objective <= objective, **parameters)
    return timed(lambda: crf.fit(X, y), repeats)


def dicts(template: Any, X: list[Any]) -> list[list[dict[str, str]]]:
    """What a template spells, as the dicts that python-crfsuite's users write."""
    return [[dict(name.partition(":")[::2] for name in item) for item in template.attributes(tokens)] for tokens in X]


def tutorial_features(words: list[str]) -> list[dict[str, Any]]:
    """The features of sklearn-crfsuite's tutorial, without those of parts of speech."""
    items = [{"bias": 1.0, "suffix3": word[-3:], "suffix2": word[-2:], "digits": word.isdigit()} for word in words]
    for t, item in enumerate(items):
        for distance, place in ((-1, "before"), (0, "own"), (1, "after")):
            if 0 <= t + distance < len(words):
                word = words[t + distance]
                item[place], item[f"{place} title"], item[f"{place} upper"] = (
                    word.lower(),
                    word.istitle(),
                    word.isupper(),
                )
            else:
                item[f"nothing {place}"] = True
    return items
