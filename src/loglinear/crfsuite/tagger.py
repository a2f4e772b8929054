"""python-crfsuite's `Tagger`."""

import contextlib
import math
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np

from loglinear.chain.inference import Inference
from loglinear.crfsuite.decoder import Decoder
from loglinear.crfsuite.dump import ParsedDump
from loglinear.files import FilePath, replacing
from loglinear.formats import crfsuite_model
from loglinear.kernels.strings import to_bytes
from loglinear.models.crf import CRFModel

_CLOSED = "The tagger is not opened"


class Tagger:
    """Tags with a model in CRFsuite's format.

    `probability` and `marginal` are of the sequence last set or tagged. Threads may share `tag(xseq)`.

    >>> import loglinear as ll
    >>> _ = ll.convert(ll.CRF().fit([[["two"], ["eggs"]]], [["QTY", "NAME"]]), "recipes.crfsuite")
    >>> tagger = Tagger()
    >>> with tagger.open("recipes.crfsuite"):
    ...     tagger.tag([["two"], ["figs"]]), tagger.marginal("QTY", 0) > 0.5
    (['QTY', 'NAME'], True)
    """

    _model: CRFModel | None = None
    _decoder: Decoder | None = None
    _chain: Inference | None = None  # the current sequence, once a question has needed it

    def open(self, name: FilePath) -> contextlib.closing[Self]:
        """Open a model file. The result can be used in a `with`, which closes it."""
        with Path(name).open("rb") as stream:
            head = stream.read(len(crfsuite_model.MAGIC))
            if head != crfsuite_model.MAGIC:
                raise ValueError(
                    f"Invalid model file {name!r}: it is not CRFsuite's; loglinear.load opens other formats"
                )
            return self._open(head + stream.read(), f"Invalid model file {name!r}")

    def open_inmemory(self, value: bytes) -> contextlib.closing[Self]:
        """Like `open`, from the bytes of a model file."""
        return self._open(bytes(memoryview(value)), "Invalid model")

    def _open(self, data: bytes, complaint: str) -> contextlib.closing[Self]:
        try:
            model, self._header = crfsuite_model.read(data), crfsuite_model.header_of(data)
        except ValueError as error:
            raise ValueError(f"{complaint}: {error}") from None
        self._model, self._decoder, self._chain = model, Decoder(model), None
        return contextlib.closing(self)

    def close(self) -> None:
        self._model = self._decoder = self._chain = None

    @property
    def model(self) -> CRFModel:
        """The model as one of ours, which also has n-best paths, spans and constraints."""
        if self._model is None:
            raise ValueError(_CLOSED)
        return self._model

    def labels(self) -> list[str]:
        return list(self.model.labels)

    def tag(self, xseq: Iterable[Any] | None = None) -> list[str]:
        """The most probable labels of `xseq`, which becomes the current sequence, or else of that one."""
        if self._decoder is None:
            raise ValueError(_CLOSED)
        if xseq is None:
            return [self.model.labels[label] for label in self._current().best_path().tolist()]
        self._chain = None
        return self._decoder.tag(xseq)

    def set(self, xseq: Iterable[Any]) -> None:
        """Make `xseq` the current sequence."""
        self.tag(xseq)

    def probability(self, yseq: Iterable[str]) -> float:
        """The probability that the current sequence has these labels."""
        chain, path = self._current(), np.array([self.label_id(label) for label in yseq], np.int32)
        if not len(chain.node):
            return 0.0
        if len(path) != len(chain.node):
            raise ValueError(f"The numbers of items and labels differ: |x| = {len(chain.node)}, |y| = {len(path)}")
        return math.exp(min(chain.score(path)[0] - chain.log_partition()[0], 0.0))

    def marginal(self, y: str, pos: int) -> float:
        """The probability that token `pos` of the current sequence has the label `y`."""
        marginals = self._current().marginals()
        if not len(marginals):
            return 0.0
        if not 0 <= pos < len(marginals):
            raise ValueError(f"The position, {pos}, is out of range of {len(marginals)}")
        return marginals.item(pos, self.label_id(y))

    def info(self) -> ParsedDump:
        """The model's `header`, `labels`, `attributes`, `transitions` and `state_features`."""
        model = self.model
        return ParsedDump.of(self._header, model)

    def dump(self, filename: FilePath | None = None) -> None:
        """Write the model as text, to standard output if there is no `filename`."""
        lines = self.info().lines()
        if filename is None:
            sys.stdout.writelines(lines)
            return
        with replacing(filename) as stream:
            stream.writelines(map(to_bytes, lines))

    def _current(self) -> Inference:
        if self._decoder is None:
            raise ValueError(_CLOSED)
        chain = self._chain = self._chain or self._decoder.chain()
        return chain

    def label_id(self, label: str) -> int:
        if (number := self.model.label_ids.get(label)) is None:
            raise RuntimeError(f"Failed to convert into label identifier: {label}")
        return number
