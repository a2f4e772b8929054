"""From the options of `train` and `compare` to an estimator."""

from collections.abc import Mapping
from typing import Any

import loglinear as ll
from loglinear.cli.options import decoding_options, flag, listed, pairs, refuse_unused, word_lists

TAGGERS = {"crf": "CRF", "memm": "MEMM", "hmm": "HMM"}
CLASSIFIERS = {"logistic": "LogisticRegression", "maxent": "MaxEntClassifier", "naive-bayes": "NaiveBayes"}

# Options that are parameters under the same name.
_PARAMETERS = (
    *("solver", "max_iter", "tol", "min_count", "all_states", "all_transitions", "order", "tag_dictionary"),
    *("alpha", "learning_rate", "line_search", "prior", "patience", "buckets", "spill", "checkpoint"),
)
_BY_KIND = {
    "sequences": ("template", "features", "lexicons", "embeddings", "ignore_case"),
    "spans": ("template", "features", "lexicons", "embeddings", "ignore_case", "tokenizer"),
    "table": ("bins", "crosses", "cross", "categorical", "numeric"),
    "text": ("ngrams", "character_ngrams", "values"),
}
_OF_SOLVERS = {"learning_rate": ("gd", "sgd", "perceptron"), "line_search": ("bfgs", "dfp", "cg", "gd")}


def is_classifier(model: str | None) -> bool | None:
    if model is not None and model not in TAGGERS | CLASSIFIERS:
        raise ValueError(f"there is no model {model!r}; there are {', '.join(TAGGERS | CLASSIFIERS)}")
    return None if model is None else model in CLASSIFIERS


def build(model: str | None, data: Any, given: Mapping[str, Any]) -> Any:
    """`data` is the `Dataset` that it will be fitted to."""
    classifies = data.reading.task == "classify"
    model = model or ("logistic" if classifies else "crf")
    if is_classifier(model) != classifies:
        choices = ", ".join(CLASSIFIERS if classifies else TAGGERS)
        raise ValueError(f"--model {model} cannot learn from the {data.reading.format} format; choose from {choices}")
    estimator = getattr(ll, (TAGGERS | CLASSIFIERS)[model])()
    takes = _BY_KIND.get(data.kind, ())
    if model == "hmm" or data.reading.format == "crfsuite":
        takes = ("tokenizer",) if data.kind == "spans" else ()
    if stray := [name for name in used_features(given) if name not in takes]:
        raise ValueError(f"{flag(stray[0])} does not apply to --model {model} on this data")
    if data.kind == "matrix":
        refuse_unused(given, ("buckets",), "does not apply to numbered features, which have no names to hash")
    if not given.get("lexicons"):
        refuse_unused(given, ("ignore_case",), "applies only with --lexicon")
    if model != "hmm":
        estimator.set_params(features=_features(model, data, given))
    configure(estimator, given, data.reading.label_type)
    return ll.Extractor(estimator, given.get("tokenizer")) if data.kind == "spans" else estimator


def used_features(given: Mapping[str, Any]) -> list[str]:
    return [name for names in _BY_KIND.values() for name in names if given.get(name) is not None]


def has_table_options(given: Mapping[str, Any]) -> bool:
    return not set(used_features(given)).isdisjoint(_BY_KIND["table"])


def configure(estimator: Any, given: Mapping[str, Any], label_type: str | None) -> None:
    from loglinear.formats.rows.label_types import typed_labels

    known = estimator.get_params(deep=False)
    chosen = {name: given[name] for name in _PARAMETERS if given.get(name) is not None} | decoding_options(given)
    penalties = {name: given[name] for name in ("c1", "c2") if given.get(name) is not None}
    if penalties and "C" in known:
        estimator.set_penalties(penalties.get("c1", 0.0), penalties.get("c2", 0.0 if "c1" in penalties else 0.5))
    else:
        chosen |= penalties
    if given.get("bernoulli"):
        chosen["kind"] = "bernoulli"
    if weights := given.get("class_weight"):
        named = [] if weights == ["balanced"] else weights
        by_label = pairs(named, "--class-weight", "=", "LABEL=WEIGHT, or balanced", last=True)
        try:
            chosen["class_weight"] = {
                typed_labels([label], label_type)[0]: float(x) for label, x in by_label
            } or "balanced"
        except ValueError:
            raise ValueError(f"--class-weight takes a number after =, not {' '.join(weights)!r}") from None
    if given.get("states") is not None:
        chosen["n_states"] = given["states"]
    if stray := [name for name in chosen if name not in known]:
        raise ValueError(f"{flag(stray[0])} does not apply to {type(estimator).__name__}")
    solver = chosen.get("solver", known.get("solver"))
    for name, solvers in _OF_SOLVERS.items():
        if solver not in solvers:
            refuse_unused(given, (name,), f"applies only with --solver {' or '.join(solvers)}")
    general = {"n_jobs": given.get("jobs"), "random_state": given.get("seed"), "callback": given.get("callback")}
    estimator.set_params(
        **chosen, **{name: value for name, value in general.items() if name in known and value is not None}
    )


def _features(model: str, data: Any, given: Mapping[str, Any]) -> Any:
    if data.kind == "table":
        if (bins := given.get("bins")) is None:  # Whoever fits with no penalty wants a coefficient for each number.
            bins = 0 if given.get("c2") == 0 and not given.get("c1") else 10
        crosses = pairs(given.get("cross"), "--cross", ",", "two columns with a comma between them")
        kinds = {name: listed(given.get(name)) for name in ("categorical", "numeric")}
        return ll.Table(bins or None, bool(given.get("crosses")) or crosses, **kinds)
    if data.kind == "text":
        words, characters = 1 if given.get("ngrams") is None else given["ngrams"], given.get("character_ngrams")
        values = given.get("values") or ("count" if model == "naive-bayes" else "tfidf")
        return ll.Text((1, words) if words else None, (1, characters) if characters else None, values)
    if data.kind not in ("sequences", "spans") or data.reading.format == "crfsuite":
        return None
    from loglinear.formats.reading import OF_CHARACTERS

    parts: list[Any] = [ll.Template.from_file(given["template"], given["encoding"])] if given.get("template") else []
    parts += [given["features"]] if given.get("features") else []
    extras: list[Any] = [
        ll.Lexicon(entries, name, bool(given.get("ignore_case"))) for name, entries in word_lists(given).items()
    ]
    if given.get("embeddings"):
        extras.append(ll.Embeddings(*ll.read_embeddings(given["embeddings"], given["encoding"])))
    if not parts and not extras and data.kind == "spans":
        return None
    parts = (parts or ["characters" if data.reading.format in OF_CHARACTERS else "words"]) + extras
    return parts[0] if len(parts) == 1 else parts
