"""What an extractor loses on whole documents, and what a tagger of tokens loses on ordinary prose.

`python -m benchmarks.documents DATA [--test] [--models FOLDER]` prints the figures on the development sets, or on the
test sets. Models are kept in FOLDER, and are trained only if they are not there.
"""

import argparse
import gzip
import itertools
import re
import tempfile
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import loglinear as ll
from benchmarks import corpora
from benchmarks.extraction import as_raw_text
from loglinear.formats.sequences.reader import read_sentences
from loglinear.metrics.spans import score_spans

Text = tuple[str, list[tuple[int, int, str]]]
_NO_SPACE_BEFORE = re.compile(r"[.,;:!?%)\]]|\.\.\.|n't|'(s|m|d|re|ve|ll)?", re.IGNORECASE)


def as_prose(tokens: list[str], labels: list[str]) -> Text:
    """A sentence as it would be typed, with its spans."""
    (spans,) = as_raw_text([tokens], [labels])[1]
    text, moved, at, is_quoted, is_glued = "", {}, 0, False, True
    for token in tokens:
        is_quoted ^= token == '"'
        if not (is_glued or _NO_SPACE_BEFORE.fullmatch(token) or (token == '"' and not is_quoted)):
            text += " "
        moved[at] = len(text)
        if not (token == "." and text.endswith(".")):  # An abbreviation's full stop also ends the sentence.
            text += token
        moved[at + len(token)], at = len(text), at + len(token) + 1
        is_glued = token in ("(", "[", "$", "¿", "¡") or (token == '"' and is_quoted)
    return text, [(moved[start], moved[end], label) for start, end, label in spans]


def joined(sentences: list[Text], gap: Callable[[str], str]) -> Text:
    text, spans = "", []
    for sentence, own in sentences:
        spans += [(len(text) + start, len(text) + end, label) for start, end, label in own]
        text += sentence + gap(sentence)
    return text, spans


def _running(sentences: list[Text], gap: str = "\n") -> Text:
    """Sentences run on. Headlines and the rows of tables, which have no full stop, end their line."""
    return joined(sentences, lambda sentence: " " if re.search(r'[.!?]"?$', sentence) else gap)


def _wrapped(sentences: list[Text]) -> Text:
    text, spans = _running(sentences, "\n\n")
    wrap = textwrap.TextWrapper(72, break_long_words=False, break_on_hyphens=False).fill
    return "\n".join(wrap(line).ljust(len(line)) for line in text.split("\n")), spans


LAYOUTS: dict[str, Callable[[list[Text]], Text]] = {
    "a sentence a line": lambda sentences: joined(sentences, lambda _: "\n"),
    "running text": _running,
    "wrapped at 72 columns": _wrapped,
    "no line break at all": lambda sentences: joined(sentences, lambda _: " "),
}


def conll2003(folder: Path, split: str) -> tuple[list[list[str]], list[list[str]], list[Any]]:
    read = list(read_sentences(folder / f"conll2003/eng.{split}.gz"))
    X = [[token[0] for token in each.tokens] for each in read]
    return X, [each.labels for each in read], [each.document for each in read]


def _kept(path: Path, train: Callable[[], Any]) -> Any:
    if not path.exists():
        train().save(path)
    return ll.load(path)


def _scores(extractor: Any, sentences: list[Text], documents: list[Any]) -> Iterator[tuple[str, float]]:
    yield "prose, a sentence a text", extractor.score(*zip(*sentences, strict=True))
    groups = itertools.groupby(zip(documents, sentences, strict=True), lambda pair: pair[0])
    grouped = [[sentence for _, sentence in group] for _, group in groups]
    for name, layout in LAYOUTS.items():
        yield f"documents, {name}", extractor.score(*zip(*map(layout, grouped), strict=True))


def _of_tagger(crf: Any, X: Any, y: Any, documents: list[Any]) -> Iterator[tuple[str, float]]:
    predicted = crf.predict(X, documents=documents)
    yield "gold tokens", score_spans(as_raw_text(X, y)[1], as_raw_text(X, predicted)[1]).overall.f1
    yield from _scores(ll.Extractor.from_tagger(crf), list(map(as_prose, X, y)), documents)


def _of_treebank(crf: Any, path: Path) -> Iterator[tuple[str, float]]:
    """A word is right if its characters and its part of speech are."""
    X, y = corpora.sentences(path, label="UPOS")
    texts, spans = re.findall(r"^# text = (.*)", gzip.decompress(path.read_bytes()).decode(), re.MULTILINE), []
    for text, words, labels in zip(texts, X, y, strict=True):
        end = 0
        spans.append(
            [(at := text.index(w, end), end := at + len(w), tag) for w, tag in zip(words, labels, strict=True)]
        )
    yield "gold tokens", crf.score(X, y)
    yield "the # text lines", ll.Extractor.from_tagger(crf).score(texts, spans)


def figures(folder: Path, models: Path, is_test: bool) -> Iterator[tuple[str, Iterator[tuple[str, float]]]]:
    split = "testb" if is_test else "testa"
    (X, y, ids), held_out = conll2003(folder, "train"), conll2003(folder, split)
    extractor = _kept(models / "sentences", lambda: ll.Extractor().fit(*zip(*map(as_prose, X, y), strict=True)))
    yield "CoNLL-2003 extractor", _scores(extractor, list(map(as_prose, *held_out[:2])), held_out[2])
    yield "CoNLL-2003 tagger", _of_tagger(_kept(models / "tokens", lambda: ll.CRF().fit(X, y)), *held_out)
    crf = _kept(models / "documents", lambda: ll.CRF().fit(X, y, documents=ids))
    yield "CoNLL-2003 tagger with documents", _of_tagger(crf, *held_out)
    crf = _kept(models / "treebank", lambda: ll.CRF().fit(*corpora.english(folder, "train", "UPOS")))
    path = folder / f"ud-en-ewt/en_ewt-ud-{'test' if is_test else 'dev'}.conllu.gz"
    yield "UD English EWT tagger", _of_treebank(crf, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--test", action="store_true")
    parser.add_argument("--models", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for model, scores in figures(given.data, given.models or Path(scratch), given.test):
            for name, f1 in scores:
                print(f"{model:34}{name:38}{100 * f1:.2f}", flush=True)
