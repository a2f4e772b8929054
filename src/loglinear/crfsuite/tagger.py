"""python-crfsuite's `Tagger`."""

import contextlib
import os
import sys
from collections.abc import Iterable
from typing import Any, NoReturn, Self

from loglinear.crfsuite.decoder import Decoder, DecoderPool
from loglinear.crfsuite.dump import ParsedDump, dump_text
from loglinear.files import FilePath, replacing
from loglinear.interop.crfsuite_model import MAGIC, header_of, read
from loglinear.interop.opening import read_if_it_starts
from loglinear.kernels.strings import to_bytes
from loglinear.models.taggers.crf import CRFModel


class _Closed:
    """Takes the place of a closed tagger's decoders, so that no call has to check whether a model is open."""

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("_") else ValueError("The tagger is not opened")


class Tagger:
    """Tags with a model in CRFsuite's format.

    `probability` and `marginal` refer to the sequence last set or tagged. Threads may share `tag(xseq)`.

    >>> import loglinear as ll
    >>> _ = ll.convert(ll.CRF().fit([[["two"], ["eggs"]]], [["QTY", "NAME"]]), "recipes.crfsuite")
    >>> tagger = Tagger()
    >>> with tagger.open("recipes.crfsuite"):
    ...     tagger.tag([["two"], ["figs"]]), tagger.marginal("QTY", 0) > 0.5
    (['QTY', 'NAME'], True)
    """

    _decoders: Any = _Closed()  # a DecoderPool while a model is open

    def open(self, name: FilePath | bytes) -> contextlib.closing[Self]:
        """Open a model file. The result can be used in a `with`, which closes it."""
        if not (data := read_if_it_starts(os.fsdecode(name), MAGIC)).startswith(MAGIC):
            raise ValueError(f"Invalid model file {name!r}: it is not CRFsuite's; loglinear.load opens other formats")
        return self._open(data, f"Invalid model file {name!r}")

    def open_inmemory(self, value: bytes) -> contextlib.closing[Self]:
        """Like `open`, from the bytes of a model file."""
        return self._open(value if type(value) is bytes else bytes(memoryview(value)), "Invalid model")

    def _open(self, data: bytes, complaint: str) -> contextlib.closing[Self]:
        try:
            model, self.header = read(data), header_of(data)
        except ValueError as error:
            raise ValueError(f"{complaint}: {error}") from None
        self._decoders = DecoderPool(model)
        return contextlib.closing(self)

    def close(self) -> None:
        """Let go of the model."""
        self.__dict__.pop("_decoders", None)

    @property
    def model(self) -> CRFModel:
        """The model as one of ours, which also has n-best paths, spans and constraints."""
        return self._decoders.model

    def labels(self) -> list[str]:
        """The labels that the model knows."""
        return list(self.model.labels)

    def tag(self, xseq: Iterable[Any] | None = None) -> list[str]:
        """The most probable labels of the current sequence. If `xseq` is given, it becomes that sequence first."""
        return self._decoders.current.best_labels() if xseq is None else self._decoders.call(Decoder.tag, xseq)

    def set(self, xseq: Iterable[Any]) -> None:
        """Make `xseq` the current sequence."""
        self._decoders.call(Decoder.tag, xseq)

    def probability(self, yseq: Iterable[str]) -> float:
        """The probability that the current sequence has these labels."""
        decoder = self._decoders.current
        try:
            path = [decoder.label_ids[label] for label in yseq]
        except KeyError as error:
            raise _unknown_label(*error.args) from None
        if not decoder.size:
            return 0.0
        if len(path) != decoder.size:
            raise ValueError(f"The numbers of items and labels differ: |x| = {decoder.size}, |y| = {len(path)}")
        return self._decoders.call(Decoder.probability, path)

    def marginal(self, y: str, pos: int) -> float:
        """The probability that token `pos` of the current sequence has the label `y`."""
        decoder = self._decoders.current
        if not 0 <= pos < decoder.size:
            if not decoder.size:
                return 0.0
            raise ValueError(f"The position, {pos}, is out of range of {decoder.size}")
        if decoder.log_z is None:
            self._decoders.call(lambda borrowed, _: borrowed.smooth(), None)
            decoder = self._decoders.current
        try:
            return decoder.marginal_at[pos, decoder.label_ids[y]]
        except KeyError:
            raise _unknown_label(y) from None

    def marginals(self, xseq: Iterable[Any]) -> list[dict[str, float]]:
        """Each token's probability of each label. `xseq` becomes the current sequence. python-crfsuite lacks this."""
        return self._decoders.call(Decoder.marginals, xseq)

    def info(self) -> ParsedDump:
        """The model's `header`, `labels`, `attributes`, `transitions` and `state_features`."""
        return ParsedDump.of(self._model_to_dump(), self.header)

    def dump(self, filename: FilePath | bytes | None = None) -> None:
        """Write the model as text, to standard output if there is no `filename`."""
        text = dump_text(self._model_to_dump(), self.header)
        if filename is None:
            sys.stdout.write(text)
            return
        with replacing(os.fsdecode(filename)) as stream:
            stream.write(to_bytes(text))

    def _model_to_dump(self) -> CRFModel:
        if isinstance(self._decoders, _Closed):  # python-crfsuite's other methods raise a ValueError.
            raise RuntimeError("Tagger is closed")
        return self.model


def _unknown_label(label: Any) -> RuntimeError:
    return RuntimeError(f"Failed to convert into label identifier: {label}")
