"""Tagging the sentences of a file, and spelling the answers in the form that was asked for."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from loglinear.errors import Setting
from loglinear.features.batch import words_of
from loglinear.files import FilePath
from loglinear.formats.datasets import Places, naming_places
from loglinear.formats.reading import OF_CHARACTERS, Reading
from loglinear.formats.sequences.document_marks import DocumentMark
from loglinear.formats.sequences.sentence import Aside, Header, Sentence
from loglinear.formats.sequences.token_lists import json_line
from loglinear.formats.word_lists import read_dictionary
from loglinear.formats.writing import unused_name
from loglinear.kernels.offsets import offsets_of, split
from loglinear.tasks.input_checks import check_sentences
from loglinear.tasks.model_inputs import reads_documents
from loglinear.tasks.options import PredictOptions

if TYPE_CHECKING:  # Importing every kind of model would slow the start of a command.
    from loglinear.models.taggers.tagger import Tagger

Item = TypeVar("Item")


def tagged_batches(model: "Tagger", path: FilePath, reading: Reading, options: PredictOptions) -> Iterator[str]:
    """The text to write for each batch of sentences that the reader has ready."""
    answer, names = _output_function(model, reading, options), {str(label): label for label in model.labels}
    by_document, is_first = reads_documents(model), True

    def own(label: Any) -> Any:
        return {names.get(each, each) for each in label} if isinstance(label, set) else names.get(label, label)

    def tagged(batch: list[Sentence]) -> str:
        nonlocal is_first
        sentences = [each for each in batch if not isinstance(each, Aside)]
        if sentences:
            check_sentences(model, sentences, reading, is_first)
            is_first = False
        X = [each.tokens for each in sentences]
        documents = [each.document for each in sentences] if by_document else None
        allowed = [list(map(own, each.labels)) for each in sentences] if reading.partial else None
        with naming_places(Places(len(sentences), lambda index: sentences[index].where)):
            texts = list(answer(sentences, X, allowed, documents))
            order = None
            if options.uncertain_first:
                order = least_certain_first(list(range(len(X))), model.uncertainty(X, allowed, documents), X)
        if options.spans or options.explain or len(sentences) == len(batch):
            return "".join(texts if order is None else [texts[i] for i in order])
        return _with_asides(batch, texts, order, options)

    batches: Iterable[list[Sentence]] = reading.sentence_batches(path, labelled=reading.partial)
    if options.uncertain_first:
        batches = [list(chain.from_iterable(batches))]
    elif by_document:
        batches = _whole_documents(batches)
    tagged([])  # The model refuses a bad option at once, even if no input ever comes.
    # A loop's variable would keep each batch alive while the next is read, which is measurably slower.
    return map(tagged, filter(None, batches))


def _with_asides(batch: list[Sentence], texts: list[str], order: list[int] | None, options: PredictOptions) -> str:
    """The sentences' texts among the batch's headers, comments and document marks, in their own order or in `order`."""
    facts = ["rank", "probability"] if options.nbest else ["draw"] if options.sample else ["entropy"] * options.entropy
    extra, answers = ["Probability"] * options.probabilities, iter(texts)
    if order is None:
        return "".join(each.written(facts, extra) if isinstance(each, Aside) else next(answers) for each in batch)
    # A comment moves with the sentence under it. A mark would open a document that no longer follows.
    header = next((each.written(facts, extra) for each in batch if isinstance(each, Header)), "")
    moved, comments = [], list[str]()
    for each in batch:
        if not isinstance(each, Aside):
            moved.append("".join([*comments, next(answers)]))
            comments = []
        elif not isinstance(each, Header | DocumentMark):
            comments.append(each.written(facts, extra))
    return "".join([header, *(moved[i] for i in order), *comments])


def _whole_documents(batches: Iterable[list[Sentence]]) -> Iterator[list[Sentence]]:
    """The same sentences, with those of a marked document held back until the next one opens or the input ends."""
    held: list[Sentence] = []
    for batch in filter(None, batches):
        last, cut = batch[-1].document, len(batch)
        while last is not None and cut and batch[cut - 1].document == last:
            cut -= 1
        if cut or (held and held[-1].document != last):
            yield held + batch[:cut]
            held = []
        held += batch[cut:]
    yield held


def least_certain_first(items: list[Item], uncertainty: np.ndarray, inputs: list[Any]) -> list[Item]:
    """The items in order of falling uncertainty. Those whose input is a repeat come last, since they teach nothing."""
    firsts: dict[str, int] = {}
    is_repeat = [firsts.setdefault(repr(each), place) != place for place, each in enumerate(inputs)]
    return [items[i] for i in np.lexsort((-uncertainty, np.array(is_repeat, bool)))]


def _output_function(model: "Tagger", reading: Reading, options: PredictOptions) -> Callable[..., Iterable[str]]:
    """The function that turns sentences, their tokens, pinned labels and documents into the text to write for each."""
    random, dictionary = np.random.default_rng(options.random_state or 0), None

    def ranked(sentences: list[Sentence], X: Any, allowed: Any, documents: Any) -> Iterator[str]:
        for sentence, paths in zip(sentences, model.predict_nbest(X, options.nbest, allowed, documents), strict=True):
            yield "".join(
                sentence.remarked(f"{rank} {p:.6g}", {"rank": rank, "probability": float(f"{p:.6g}")}, path)
                for rank, (path, p) in enumerate(paths)
            )

    def sampled(sentences: list[Sentence], X: Any, allowed: Any, documents: Any) -> Iterator[str]:
        for sentence, paths in zip(sentences, model.sample(X, options.sample, random, allowed, documents), strict=True):
            yield "".join(sentence.remarked(str(draw), {"draw": draw}, path) for draw, path in enumerate(paths))

    def spans(sentences: list[Sentence], X: Any, allowed: Any, documents: Any) -> Iterator[str]:
        for sentence, found in zip(sentences, model.predict_spans(X, allowed, documents), strict=True):
            record, words = dict(sentence.fields), words_of(sentence.tokens)
            if record.get("tokens") != words:
                record[unused_name("tokens", record)] = words
            yield json_line(record | {unused_name("spans", record): [span._asdict() for span in found]})

    def explained(sentences: list[Sentence], X: Any, allowed: Any, documents: Any) -> Iterator[str]:
        from loglinear.explain.contributions import explain_sequence

        members: dict[str | None, list[Any]] = {}
        for tokens, document in zip(X, documents or (), strict=False):
            if document is not None:
                members.setdefault(document, []).append(tokens)
        for sentence, labels in zip(sentences, model.predict(X, allowed, documents=documents), strict=True):
            terms = explain_sequence(model, sentence.tokens, labels, members.get(sentence.document))
            yield f"# {sentence.where}\n{terms.text()}\n\n"

    def segmented(sentences: list[Sentence], X: Any, allowed: Any, documents: Any) -> Iterator[str]:
        from loglinear.models.taggers.segmentation import character_labels

        found = character_labels(model, [sentence.text for sentence in sentences], dictionary, options.threads)
        return (sentence.annotated(labels) for sentence, labels in zip(sentences, found, strict=True))

    def labelled(sentences: list[Sentence], X: Any, allowed: Any, documents: Any) -> Iterable[str]:
        found = model.predict(X, allowed, options.decode, options.threads, documents)
        extras: Iterable[dict[str, Any]] = [{}] * len(found)
        if options.probabilities and found:
            ids = np.fromiter(map(model.label_ids.__getitem__, chain.from_iterable(found)), np.intp)
            chosen = np.vstack(model.predict_proba(X, allowed, documents))[np.arange(len(ids)), ids]
            cells = ("%.6f " * len(ids) % tuple(chosen.tolist())).split()
            extras = ({"Probability": each} for each in split(cells, offsets_of(list(map(len, found)))))
        answers = zip(sentences, found, extras, strict=True)
        if not options.entropy:
            return (each.annotated(labels, **extra) for each, labels, extra in answers)
        entropies = map("{:.6g}".format, model.entropy(X, allowed, documents))
        return (
            each.remarked(f"entropy = {entropy}", {"entropy": float(entropy)}, labels, **extra)
            for (each, labels, extra), entropy in zip(answers, entropies, strict=True)
        )

    for name, answer in (("nbest", ranked), ("sample", sampled), ("spans", spans), ("explain", explained)):
        if getattr(options, name):
            options.allow_only((name, "uncertain_first"), Setting(name))
            options.refuse(["threshold"] * (name in ("nbest", "sample")), "does not apply to ", Setting(name))
            return answer
    if reading.format in OF_CHARACTERS:
        options.allow_only(("dictionary", "uncertain_first"), "segmenting")
        options.refuse(["threshold"], "does not apply to segmenting")
        if options.dictionary:
            from loglinear.features.lexicon import Lexicon

            dictionary = Lexicon(read_dictionary(options.dictionary, reading.encoding))
        return segmented
    options.allow_only(("probabilities", "entropy", "decode", "uncertain_first"), "tagging")
    if options.decode != "viterbi":
        options.refuse(["threshold"], "does not apply to ", Setting("decode", options.decode))
    return labelled
