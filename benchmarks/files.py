"""Reading files, encoding tables, writing predictions and scoring them, against the usual tool for each."""

import gzip
import io
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import conllu
import nltk
import numpy as np
import pandas as pd
import seqeval.metrics
from nltk.corpus.reader import ConllCorpusReader, TaggedCorpusReader
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_svmlight_file
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder

import loglinear as ll
from benchmarks import corpora
from benchmarks.harness import Row, timed

SMALL = 100  # rows or sentences


def run(folder: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        nltk.data.path.append(scratch)  # NLTK reads from nowhere else.
        yield from _sentences(folder, Path(scratch))
        yield from _rows(folder, Path(scratch))
        yield from _embeddings(Path(scratch))
    yield from _tables(folder)
    yield from _scores(folder)


def _race(work: str, peer: str, theirs: Callable[[], Any], ours: Callable[[], Any], note: str = "") -> Row:
    def best(function: Callable[[], Any]) -> float:
        first = timed(function)[0]
        return min(first, timed(function, 2 if first > 0.1 else 6)[0])

    ours()  # Loads the compiled code.
    return Row(work, peer, best(theirs), best(ours), note)


def _unzipped(path: Path) -> str:
    return gzip.decompress(path.read_bytes()).decode()


def _sizes(text: str, separator: str, path: Path) -> Iterator[str]:
    """Write the whole text to `path` and then its start, saying each time how many records it holds."""
    records = text.rstrip("\n").split(separator)
    for count in (len(records), SMALL):
        path.write_text(separator.join([*records[:count], ""]), "utf-8")
        yield f"{count:,}"


def _sentences(folder: Path, scratch: Path) -> Iterator[Row]:
    path = scratch / "data"
    for size in _sizes(_unzipped(folder / "conll2000/train.txt.gz"), "\n\n", path):
        yield _race(
            f"Read columns, {size} sentences",
            "NLTK",
            lambda: [*iter(ConllCorpusReader(str(scratch), path.name, ("words", "pos", "chunk")).iob_sents())],
            lambda: corpora.sentences(path),
        )
    for size in _sizes(_unzipped(folder / "ud-en-ewt/en_ewt-ud-test.conllu.gz"), "\n\n", path):
        yield _race(
            f"Read CoNLL-U, {size} sentences",
            "conllu",
            lambda: conllu.parse(path.read_text("utf-8")),
            lambda: corpora.sentences(path, "conllu"),
            "it parses every field",
        )
    tagged = (" ".join(map("{}/{}".format, *each)) for each in zip(*corpora.english(folder, "train"), strict=True))
    for size in _sizes("\n".join(tagged), "\n", path):
        yield _race(
            f"Read word/TAG, {size} sentences",
            "NLTK",
            lambda: [*iter(TaggedCorpusReader(str(scratch), path.name).tagged_sents())],
            lambda: corpora.sentences(path, "slashed"),
        )


def _rows(folder: Path, scratch: Path) -> Iterator[Row]:
    path, reals = scratch / "data", np.random.default_rng(0).normal(size=(10_000, 50))
    dense = "".join("1 " + " ".join(map("{}:{:.6g}".format, range(1, 51), row)) + "\n" for row in reals.tolist())
    for name, text in (("a9a", _unzipped(folder / "a9a/a9a.gz")), ("50 real numbers", dense)):
        for size in _sizes(text, "\n", path):
            yield _race(
                f"Read LIBSVM, {name}, {size} rows",
                "scikit-learn",
                lambda: load_svmlight_file(path),
                lambda: ll.read_examples(path, "libsvm"),
            )
    dense = pd.DataFrame(reals).to_csv(header=False, index=False, float_format="%.6g")
    for name, text in (("Adult", _unzipped(folder / "adult/adult-train.csv.gz")), ("50 real numbers", dense)):
        for size in _sizes(text, "\n", path):
            yield from _csv(f"{name}, {size} rows", path)
    path.write_text(large := _unzipped(folder / "adult/adult-train.csv.gz") * 10, "utf-8")
    yield from _csv(f"Adult ten times over, {len(large) / 1e6:.0f} MB", path)


def _csv(name: str, path: Path) -> Iterator[Row]:
    def theirs() -> pd.DataFrame:
        return pd.read_csv(path, header=None, skipinitialspace=True)

    def ours() -> Any:
        return ll.read_examples(path, "csv", header=False)

    yield _race(f"Read CSV, {name}", "pandas", theirs, ours)
    frame, examples = theirs(), ours()
    chances = np.random.default_rng(0).dirichlet([1, 1], len(frame))
    best = [("no", "yes")[label] for label in chances.argmax(axis=1)]
    yield _race(
        f"Write CSV with probabilities, {name}",
        "pandas",
        lambda: frame.assign(prediction=best, no=chances[:, 0], yes=chances[:, 1]).to_csv(float_format="%.6g"),
        lambda: examples.write(io.StringIO(), best, chances, ["no", "yes"]),
    )


def _embeddings(scratch: Path) -> Iterator[Row]:
    path, vectors = scratch / "data", np.random.default_rng(0).normal(size=(10_000, 100))
    pd.DataFrame(vectors).rename("w{}".format).to_csv(path, sep=" ", header=False, float_format="%.5f")
    yield _race(
        "Read 10,000 word vectors of 100 numbers",
        "pandas",
        lambda: pd.read_csv(path, sep=" ", header=None, index_col=0),
        lambda: ll.read_embeddings(path),
    )


def _tables(folder: Path) -> Iterator[Row]:
    """Naive Bayes only counts, so nearly all the time goes to encoding."""
    path = folder / "adult/adult-train.csv.gz"

    def frame() -> pd.DataFrame:
        return pd.read_csv(path, header=None, skipinitialspace=True).rename(columns=str)

    adult = frame()
    labels, peer = adult.pop("14").to_numpy(), "KBinsDiscretizer and OneHotEncoder"
    bins = KBinsDiscretizer(10), adult.select_dtypes("number").columns
    encoder = make_column_transformer(bins, remainder=OneHotEncoder(handle_unknown="ignore"))
    models = make_pipeline(encoder, MultinomialNB()), ll.NaiveBayes(ll.Table())
    for size in (SMALL, len(adult)):
        fits = (lambda model=model, size=size: model.fit(adult[:size], labels[:size]) for model in models)
        yield _race(f"Fit naive Bayes to a frame, {size:,} rows of Adult", peer, *fits)
    for rows in (adult, adult[:1]):
        answers = (lambda model=model, rows=rows: model.predict_proba(rows) for model in models)
        yield _race(f"Classify a frame, {len(rows):,} of those rows", peer, *answers)
    yield _race(
        "Read and classify that CSV file",
        f"pandas, {peer}",
        lambda: models[0].predict_proba(frame()),
        lambda: models[1].predict_proba(ll.read_examples(path, header=False).rows),
    )


def _scores(folder: Path) -> Iterator[Row]:
    tags, random = corpora.chunking(folder, "test")[1], np.random.default_rng(0)
    for gold in (tags, tags[:SMALL]):
        found = [[label if random.random() < 0.95 else "O" for label in labels] for labels in gold]
        yield _race(
            f"Score chunks by type, {len(gold):,} sentences",
            "seqeval",
            lambda gold=gold, found=found: seqeval.metrics.classification_report(gold, found),
            lambda gold=gold, found=found: ll.score_tags(gold, found).as_dict(),
        )
    for size in (500_000, SMALL):
        chances = random.dirichlet([1, 1], size)
        given = (random.random(size) < chances[:, 1]).astype(int), chances.argmax(axis=1), chances
        yield _race(
            f"Score two classes, with log loss and areas, {size:,} rows",
            "scikit-learn",
            lambda given=given: _their_scores(*given),
            lambda given=given: ll.score_classes(*given, [0, 1]).as_dict(),
        )


def _their_scores(gold: np.ndarray, predicted: np.ndarray, chances: np.ndarray) -> list[Any]:
    of_chances = metrics.log_loss, metrics.roc_auc_score, metrics.average_precision_score
    return [metrics.precision_recall_fscore_support(gold, predicted), *(f(gold, chances[:, 1]) for f in of_chances)]
