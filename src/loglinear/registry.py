"""Every model and every kind of features. The package's names, model files and the command line all read these tables.

A class is given by its path within the package, so that it is imported only when it is needed.
"""

import importlib
from typing import Any, NamedTuple


class ModelEntry(NamedTuple):
    task: str  # "tag", "classify" or "extract"
    estimator: str
    recipe: str
    kind: str  # what a model file calls the fitted model
    fitted: str

    @property
    def estimator_name(self) -> str:
        return self.estimator.rpartition(".")[2]


def _entry(task: str, module: str, estimator: str, recipe: str, kind: str, fitted: str) -> ModelEntry:
    paths = f"estimators.{module}.{estimator}", f"training.recipes.{module}.{recipe}"
    return ModelEntry(task, *paths, kind, f"models.{fitted}")


_CLASSIFIER = "classifier", "classifier.Classifier"
# A key is the model's name on the command line. The first model of each task is its default.
MODELS = {
    "crf": _entry("tag", "crf", "CRF", "CRFRecipe", "crf", "taggers.crf.CRFModel"),
    "memm": _entry("tag", "memm", "MEMM", "MEMMRecipe", "memm", "taggers.memm.MEMMModel"),
    "hmm": _entry("tag", "hmm", "HMM", "HMMRecipe", "hmm", "taggers.hmm.HMMModel"),
    "logistic": _entry("classify", "logistic", "LogisticRegression", "LogisticRecipe", *_CLASSIFIER),
    "maxent": _entry("classify", "maxent", "MaxEntClassifier", "MaxEntRecipe", *_CLASSIFIER),
    "naive-bayes": _entry("classify", "naive_bayes", "NaiveBayes", "NaiveBayesRecipe", *_CLASSIFIER),
    "extractor": _entry(
        "extract", "extractor", "Extractor", "ExtractorRecipe", "extractor", "extractor.ExtractorModel"
    ),
}

# A key is what a model file calls the features. Users make the public kinds themselves, as `ll.Template(...)`.
PUBLIC_FEATURES = {
    "template": "features.template.template.Template",
    "lexicon": "features.lexicon.Lexicon",
    "table": "features.table.table.Table",
    "text": "features.document.text.Text",
    "embeddings": "features.vectors.embeddings.Embeddings",
    "encoder": "features.vectors.encoder.Encoder",
    "functions": "features.functions.Functions",
}
FEATURES = PUBLIC_FEATURES | {
    "clusters": "features.vectors.clusters.Clusters",
    "learnt-vectors": "features.vectors.learnt.LearntVectors",
    "document": "features.document_context.DocumentContext",
    "pieces": "features.vectors.pieces.PieceVectors",
    "items": "features.dicts.Items",
    "matrix": "features.matrix.Matrix",
    "symbols": "features.symbols.Symbols",
    "custom": "features.custom.Custom",
}


def imported(path: str) -> Any:
    """The class or function at a path within the package."""
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f"loglinear.{module}"), name)


def features_class(kind: str) -> Any:
    """The class of a kind of features. A model file can name only the kinds that are listed here."""
    if kind not in FEATURES:
        raise ValueError(f"it holds features of the unknown kind {kind!r}")
    return imported(FEATURES[kind])


def entry_of(kind: str, estimator_name: str | None = None) -> ModelEntry:
    """The entry of a fitted model. A file can name only what is listed here, so it never chooses what to import."""
    entries = {entry.estimator_name: entry for entry in MODELS.values() if entry.kind == kind}
    if not entries:
        raise ValueError(f"it holds a model of the unknown kind {kind!r}")
    # Maximum entropy is the most general of the classifiers.
    return entries.get(estimator_name or "") or entries.get("MaxEntClassifier") or entries.popitem()[1]
