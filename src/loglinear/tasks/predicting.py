"""A file's input written back with a model's predictions, a block at a time."""

import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, starmap
from typing import Any, TextIO

import numpy as np

from loglinear.files import FilePath
from loglinear.formats.datasets import Places, located, row_name
from loglinear.formats.model_inputs import token_width
from loglinear.formats.reading import OF_CHARACTERS, Reading
from loglinear.formats.rows.json_lines import read_objects
from loglinear.formats.sequences.sentence import Sentence
from loglinear.formats.sources import Block, Watched, bad_line, read_blocks, suffix_of
from loglinear.kernels.offsets import offsets_of, split
from loglinear.kernels.strings import Strings

_BY_LINE = ("text", "libsvm", "events")


@dataclass
class Asked:
    """What to write; `loglinear predict --help` describes each."""

    probabilities: bool = False
    nbest: int = 0
    sample: int = 0
    spans: bool = False
    entropy: bool = False
    explain: bool = False
    uncertain_first: bool = False
    decode: str = "viterbi"
    pins: bool = False
    dictionary: Any = None
    to: str = "doccano"
    seed: int | None = None
    jobs: int = 1

    def refuse_all_but(self, what: str, *allowed: str) -> None:
        for name, value in vars(self).items():
            if name not in (*allowed, "seed", "jobs") and value != getattr(Asked, name):
                raise ValueError(f"--{name.replace('_', '-')} does not apply to {what}")


def write_predictions(model: Any, path: FilePath, reading: Reading, asked: Asked, out: TextIO) -> None:
    """Whatever has arrived is answered before waiting for more, so this serves a pipe."""
    if asked.seed is not None and not asked.sample:
        raise ValueError("--seed applies only with --sample")
    if reading.task == "classify":
        _classify(model, path, reading, asked, out)
    elif reading.task == "extract":
        _extract(model, path, reading, asked, out)
    else:
        _tag(model, path, reading, asked, out)


def _classify(model: Any, path: FilePath, reading: Reading, asked: Asked, out: TextIO) -> None:
    asked.refuse_all_but("a classifier", "probabilities", "explain")
    blocks: Iterable[Any] = [path]
    # JSON lines can be read in pieces only if the model knows its columns, since a record may leave some out.
    # A `.json` file may be one list.
    if reading.format in _BY_LINE or (reading.format == "jsonl" and reading.columns and suffix_of(path) != ".json"):
        pieces = (Block(path, *block) for block in read_blocks(path, reading.encoding))
        blocks = (piece for piece in pieces if reading.format == "text" or piece.text.strip())
    done = 0
    for block in blocks:
        examples = reading.examples(block, False, model.labels)
        with located(names := Places(len(examples), partial(row_name, path, before=done))):
            if asked.explain:
                from loglinear.explain.contributions import explain_rows
                from loglinear.features.batch import take_rows

                for row in range(len(names)):
                    explained = explain_rows(model, take_rows(examples.rows, np.array([row])))
                    out.write(f"# {names[row]}\n{explained.text()}\n\n")
            else:
                chances = model.predict_proba(examples.rows)
                best = [model.labels[label] for label in chances.argmax(axis=1).tolist()]
                examples.write(out, best, chances if asked.probabilities else None, model.labels)
        done += len(examples)
        out.flush()


def _extract(model: Any, path: FilePath, reading: Reading, asked: Asked, out: TextIO) -> None:
    from loglinear.formats.span_data import span_lines

    asked.refuse_all_but("an extractor, whose spans come with their probabilities", "to", "uncertain_first", "spans")
    blocks: Iterable[list[str]] = _texts(path, reading)
    if asked.uncertain_first:
        texts = [text for block in blocks for text in block]
        blocks = [_least_certain_first(texts, model.entropy(texts))]

    def records() -> Iterator[tuple[str, Any]]:
        for texts in blocks:
            yield from zip(texts, model.predict(texts, asked.jobs), strict=True)
            out.flush()

    out.writelines(span_lines(records(), asked.to))


def _texts(path: FilePath, reading: Reading) -> Iterator[list[str]]:
    """The texts for an extractor, a block at a time."""
    from loglinear.formats.span_data import text_to_label

    is_named = "text" in reading.given

    def text_of(place: int | str, record: dict[str, Any]) -> str:
        # The training file's key is used where a record has it. What `predict` writes has the usual one.
        fields = record["data"] if isinstance(record.get("data"), dict) else record
        try:
            return text_to_label(record, reading.text if is_named or reading.text in fields else None)
        except ValueError as error:
            raise bad_line(path, place, str(error)) from None

    def text_in(line: int, text: str) -> str:
        """A pipe has no name to tell JSON lines from raw text."""
        try:
            return text_of(line, json.loads(text)) if text.startswith("{") else text
        except (ValueError, RecursionError):
            return text

    if is_named or suffix_of(path) in (".json", ".jsonl"):
        pieces = (Block(path, *block) for block in read_blocks(path, reading.encoding))
        for piece in pieces if path == "-" else [path]:
            yield list(starmap(text_of, read_objects(piece, reading.encoding)))
        return
    for first, block in read_blocks(path, reading.encoding):
        yield list(starmap(text_in, enumerate(block[:-1].split("\n"), first)))


def _least_certain_first(items: list[Any], entropy: np.ndarray) -> list[Any]:
    return [items[i] for i in np.argsort(-entropy, kind="stable")]


def _tag(model: Any, path: FilePath, reading: Reading, asked: Asked, out: TextIO) -> None:
    pending: list[Sentence] = []
    answer, is_first = _answerer(model, reading, asked), True

    def flush() -> None:
        nonlocal is_first
        sentences, pending[:] = pending[:], []
        X = [each.tokens for each in sentences]
        allowed = [each.labels for each in sentences] if asked.pins else None
        if sentences and reading.format == "columns" and not asked.pins:
            if is_first:
                _check_token_a_line(model, sentences, reading)
            _check_last_column(model, sentences, reading)
        if sentences and reading.format == "crfsuite" and is_first:
            _check_attributes(model, sentences)
        with located(Places(len(sentences), lambda index: sentences[index].where)):
            texts = list(answer(sentences, X, allowed))
            if asked.uncertain_first:
                texts = _least_certain_first(texts, model.entropy(X, allowed))
        is_first = is_first and not sentences
        out.write("".join(texts))
        out.flush()

    names = {str(label): label for label in model.labels}
    for sentence in reading.sentences(path if asked.uncertain_first else Watched(path, flush), asked.pins):
        if asked.pins:
            sentence.labels = [
                {names.get(each, each) for each in label} if isinstance(label, set) else names.get(label, label)
                for label in sentence.labels
            ]
        pending.append(sentence)
    flush()


def _check_token_a_line(model: Any, sentences: list[Sentence], reading: Reading) -> None:
    """A model reads only its own columns, so it would take a line of prose or of CSV for one token."""
    first = sentences[0]
    token, lines = first.tokens[0], first.text.split("\n")
    may_be_csv = suffix_of(first.path) == ".csv" and isinstance(token, str) and len(lines) > 1
    is_csv = may_be_csv and all(re.match(r"[^\s,;]+[,;]\S", line) for line in lines[:2])
    if is_csv or ("format" not in reading.given and _is_prose(model, sentences, reading)):
        found = "CSV" if is_csv else "a sentence a line; use --format slashed, or --format columns if it is not"
        raise ValueError(f"{first.where}: the model takes a token a line, but this looks like {found}")


def _is_prose(model: Any, sentences: list[Sentence], reading: Reading) -> bool:
    """Whether spaces part off words that the model would not read, and that are neither labels nor placeholders."""
    width, is_exact = (reading.width, True) if reading.width else token_width(model)
    if width is None or reading.label or any("\t" in each.text for each in sentences):
        return False
    unread = [token[width:] for each in sentences[:100] for token in each.tokens if isinstance(token, tuple)]
    words = {cell for cells in unread for cell in cells if any(map(str.isalnum, cell))}
    if not words or not words.isdisjoint(map(str, model.labels)):
        return False
    # Lines that follow each other with equal widths are columns, unless training is known to have had fewer.
    return all(len(each.tokens) == 1 for each in sentences) or (is_exact and len(set(unread)) > 1)


def _check_attributes(model: Any, sentences: list[Sentence]) -> None:
    """Plain tokens pass for CRFsuite's data: for labels with no attributes or, with columns, with unknown ones."""
    if model.features.kind != "items" or model.features.arrays or not len(model.names.nodes):
        return
    items = [item for each in sentences[:100] for item in each.tokens]
    ids = model.names.nodes.ids(Strings.of(name for item in items for name in item))
    if not len(ids) or (len(items) >= 20 and ids.max() < 0):
        problem = "the model takes ready-made attributes, after a label and a TAB, and finds none that it knows"
        raise ValueError(f"{sentences[0].where}: {problem}; to tag plain tokens, use a model that has its template")


def _check_last_column(model: Any, sentences: list[Sentence], reading: Reading) -> None:
    """A file that lacks an input column, but has gold labels, is as wide as one that is right."""
    first = sentences[0].tokens[0]
    if isinstance(first, str) or reading.stacked or reading.label or reading.width not in (None, len(first)):
        return
    names, cells = set(map(str, model.labels)), [token[-1] for each in sentences[:20] for token in each.tokens]
    if len(cells) < 5 or sum(cell in names for cell in cells) < 0.9 * len(cells):
        return
    try:
        model.predict([[first[:-1]]])
    except ValueError:
        problem = (
            f"{sentences[0].where}: the last column holds labels, but the model reads it as input; "
            f"it takes {len(first)} columns before any label"
        )
        if reading.width:
            raise ValueError(problem) from None
        # Nothing is known of this model's training data, whose input may have been another tagger's labels.
        warnings.warn(problem, stacklevel=1)


def _answerer(model: Any, reading: Reading, asked: Asked) -> Callable[..., Iterable[str]]:
    """A function from sentences, their tokens and their pins to the text to write for each."""
    random, general = np.random.default_rng(asked.seed or 0), ("pins", "uncertain_first")

    def ranked(sentences: list[Sentence], X: Any, allowed: Any) -> Iterator[str]:
        for sentence, paths in zip(sentences, model.predict_nbest(X, asked.nbest, allowed), strict=True):
            yield "".join(f"# {rank} {p:.6g}\n{sentence.annotated(path)}" for rank, (path, p) in enumerate(paths))

    def sampled(sentences: list[Sentence], X: Any, allowed: Any) -> Iterator[str]:
        for sentence, paths in zip(sentences, model.sample(X, asked.sample, random, allowed), strict=True):
            yield "".join(f"# {draw}\n{sentence.annotated(path)}" for draw, path in enumerate(paths))

    def spans(sentences: list[Sentence], X: Any, allowed: Any) -> Iterator[str]:
        for tokens, found in zip(X, model.predict_spans(X, allowed), strict=True):
            words = [token[0] if isinstance(token, tuple) else token for token in tokens]
            record = {"tokens": words, "spans": [span._asdict() for span in found]}
            yield json.dumps(record, ensure_ascii=False) + "\n"

    def explained(sentences: list[Sentence], X: Any, allowed: Any) -> Iterator[str]:
        from loglinear.explain.contributions import explain_sequence

        for sentence, labels in zip(sentences, model.predict(X, allowed), strict=True):
            yield f"# {sentence.where}\n{explain_sequence(model, sentence.tokens, labels).text()}\n\n"

    def segmented(sentences: list[Sentence], X: Any, allowed: Any) -> Iterator[str]:
        from loglinear.models.taggers.segmentation import character_labels

        found = character_labels(model, [sentence.text for sentence in sentences], asked.dictionary, asked.jobs)
        return (sentence.annotated(labels) for sentence, labels in zip(sentences, found, strict=True))

    def labelled(sentences: list[Sentence], X: Any, allowed: Any) -> Iterable[str]:
        found = model.predict(X, allowed, asked.decode, asked.jobs)
        extras: Iterable[dict[str, Any]] = [{}] * len(found)
        if asked.probabilities and found:
            ids = np.fromiter(map(model.label_ids.__getitem__, chain.from_iterable(found)), np.intp)
            chosen = np.vstack(model.predict_proba(X, allowed))[np.arange(len(ids)), ids]
            cells = ("%.6f " * len(ids) % tuple(chosen.tolist())).split()
            extras = ({"Probability": each} for each in split(cells, offsets_of(list(map(len, found)))))
        texts = (each.annotated(labels, **extra) for each, labels, extra in zip(sentences, found, extras, strict=True))
        return map("# entropy = {:.6g}\n{}".format, model.entropy(X, allowed), texts) if asked.entropy else texts

    for name, answer in (("nbest", ranked), ("sample", sampled), ("spans", spans), ("explain", explained)):
        if getattr(asked, name):
            asked.refuse_all_but(f"--{name}", name, *general)
            return answer
    if reading.format in OF_CHARACTERS:
        asked.refuse_all_but("segmenting", "dictionary", "uncertain_first")
        return segmented
    asked.refuse_all_but("tagging", "probabilities", "entropy", "decode", *general)
    return labelled
