"""The contextual vectors of a frozen transformer, as dense features."""

import copy
import hashlib
import itertools
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from loglinear.errors import InputError, Setting
from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch
from loglinear.features.configurable import is_whole
from loglinear.features.encoded import Encoded
from loglinear.features.folded import FoldedMatrix, VectorLookup
from loglinear.features.table.frames import documents_of
from loglinear.features.vectors.components import principal_axes, sample_rows
from loglinear.features.vectors.scale import Scale
from loglinear.features.vectors.transformer import Passage, Transformer
from loglinear.features.vectors.vector_store import VectorStore
from loglinear.files import FilePath
from loglinear.kernels.offsets import split
from loglinear.text.piece_tokenizer import in_usual_case

_MOST_PIECES_OF_A_TOKEN = 32  # The rest of a long address or code would only push the token's context away.
_LENGTHENING = 1.5  # On development data, these vectors did best when they were longer than static ones.
_ROWS_TO_MEASURE = 1 << 14
_BLOCK_ROWS = 4096


class Encoder(Features):
    """The hidden states of a frozen transformer, which tell what each word means in its sentence.

    They go beside the default features unless you list others. A token gets the mean over its pieces, and a
    classifier's document the mean over all of its own. The saved model names the transformer and its revision, so both
    training and prediction need the extra `loglinear[transformers]`, and fetch the transformer if it is not cached.

    Parameters
    ----------
    name : str or path
        A Hugging Face model with weights in the safetensors format, or a folder that holds one.
    layers : sequence of int, optional
        The layers whose states are used, counting from 1. Later layers are not run. The default for a tagger is the
        layers half and five sixths of the way up, such as 6 and 10 of 12, and for a classifier the last layer.
    revision : str, optional
        The branch, tag or commit of a Hugging Face model. The default is its main branch.
    device : str, optional
        PyTorch's name for the device, which is not saved. The default is a CUDA GPU if there is one, or else the CPU.

    Examples
    --------
    >>> import loglinear as ll
    >>> ll.CRF(ll.Encoder("google-bert/bert-base-cased"))
    CRF(features=Encoder('google-bert/bert-base-cased'))
    """

    kind = "encoder"
    is_supplement = True
    penalty_factor = 3
    rows_to_fit = _ROWS_TO_MEASURE

    def __init__(
        self,
        name: FilePath,
        *,
        layers: Sequence[int] | None = None,
        revision: str | None = None,
        device: str | None = None,
    ) -> None:
        self.name, self.layers, self.revision, self.device = name, layers, revision, device
        self._projection: _Projection | None = None
        self._shared = _Shared()

    def check(self) -> None:
        """Fetch and load the transformer now, so that any error comes before the long work of training."""
        self._transformer().network(max(self._chosen_layers(tagging=True)))

    def _transformer(self) -> Transformer:
        if not isinstance(self.name, str | os.PathLike) or not self.name:
            raise InputError(f"Encoder takes a name or a path, not {self.name!r:.60}")
        return self._shared.transformer(os.fspath(self.name), self.revision, self.device)

    def _chosen_layers(self, tagging: bool) -> list[int]:
        depth, layers = self._transformer().depth, self.layers
        if layers is None:
            return sorted({max(round(depth * sixths / 6), 1) for sixths in (3, 5)}) if tagging else [depth]
        if np.ndim(layers) != 1 or not len(layers) or not all(is_whole(each, 1) and each <= depth for each in layers):
            raise InputError(Setting("layers"), f" must list layers of {self.name} from 1 to {depth}, not {layers!r}")
        return sorted(set(map(int, layers)))

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> Self:
        fitted, transformer = copy.copy(self), self._transformer()
        fitted.name, fitted.revision = transformer.name, transformer.revision
        fitted.layers = self._chosen_layers(tagging=batch.starts is not None)
        sample = sample_rows(batch.size, _ROWS_TO_MEASURE)
        states = fitted._states(batch, training=True)[sample]
        fitted._projection = _Projection.from_data(states, [labels[row] for row in sample.tolist()])
        return fitted

    def encode(self, batch: Batch, names: Names) -> Encoded:
        if self._projection is None:
            raise ValueError("the encoder has not been fitted")
        vectors = self._projection.applied(self._states(batch, training=names.nodes.growing))
        return Encoded(matrix=vectors if batch.starts is None else FoldedMatrix([VectorLookup(vectors)]))

    def _states(self, batch: Batch, training: bool) -> np.ndarray:
        """[row, layer × unit] in float16. Only the examples that are not in the store go through the transformer."""
        tagging = batch.starts is not None
        if tagging:
            examples = split(batch.words("an encoder needs", integers=True), batch.bounds())
        else:
            examples = [[document] for document in documents_of(batch, "Encoder")]
        transformer, layers, store = self._transformer(), self._chosen_layers(tagging), self._shared.store
        setting = transformer.revision, layers, tagging
        keys = [hashlib.sha256(ascii((setting, example)).encode()).digest() for example in examples]
        distinct = dict(zip(keys, examples, strict=True))
        found = {key: states for key in distinct if (states := store.get(key)) is not None}
        new = {key: example for key, example in distinct.items() if key not in found}
        starts = np.cumsum([0, *map(len, new.values())])
        passages = _passages(transformer, list(new.values()), starts, tagging)
        report = f"Encoding {starts[-1]:,} {'tokens' if tagging else 'documents'} with {self.name}"
        computed = transformer.mean_states(passages, starts[-1], layers, report if training else None)
        for key, (first, stop) in zip(new, itertools.pairwise(starts), strict=True):
            found[key] = computed[first:stop].reshape(-1)
            store.put(key, found[key], training)
        return np.concatenate([np.empty(0, np.float16), *(found[key] for key in keys)]).reshape(-1, computed.shape[1])

    @property
    def column_count(self) -> int:
        return len(self._projection.axes) if self._projection else 0

    def column_names(self) -> list[str]:
        return [f"{Path(self.name).name}[{column}]" for column in range(self.column_count)]

    def state(self) -> dict[str, Any]:
        settings = {"name": os.fspath(self.name), "layers": self.layers, "revision": self.revision}
        return settings | {"projection": self._projection and self._projection.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        encoder = cls(str(state["name"]), layers=list(map(int, state["layers"])), revision=str(state["revision"]))
        encoder._projection = _Projection.from_state(state["projection"])
        return encoder

    def __repr__(self) -> str:
        settings = {"layers": self.layers, "revision": self.revision, "device": self.device}
        given = "".join(f", {name}={value!r}" for name, value in settings.items() if value is not None)
        return f"Encoder({self.name!r}{given})"


def _passages(transformer: Transformer, examples: list[list[str]], starts: np.ndarray, tagging: bool) -> list[Passage]:
    """A passage for each example, which is a list of tokens or of one document. Example e starts at row `starts[e]`."""
    tokenizer = transformer.tokenizer
    # A headline in capitals is read in title case. Elsewhere, capitals are a clue that the transformer can use.
    cased = (map(in_usual_case, each) if tagging and "".join(each).isupper() else each for each in examples)
    texts = list(itertools.chain.from_iterable(cased))
    offsets, pieces = tokenizer.cut_words(texts) if tagging else tokenizer.cut_texts(texts)
    rows = np.arange(len(texts)).repeat(np.diff(offsets))
    if tagging:
        kept = np.arange(len(rows)) - offsets[rows] < _MOST_PIECES_OF_A_TOKEN
        pieces, rows = pieces[kept], rows[kept]
    return [Passage(pieces[a:b], rows[a:b]) for a, b in itertools.pairwise(np.searchsorted(rows, starts))]


class _Shared:
    """What an encoder shares with its clones and fitted copies. A pickle holds none of it."""

    def __init__(self) -> None:
        self.store, self._lock = VectorStore(), threading.Lock()
        self._transformers: dict[tuple[str, str | None, str | None], Transformer] = {}

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def transformer(self, name: str, revision: str | None, device: str | None) -> Transformer:
        with self._lock:
            if (name, revision, device) not in self._transformers:
                opened = Transformer(name, revision, device)
                self._transformers[name, revision, device] = opened
                self._transformers[opened.name, opened.revision, device] = opened
            return self._transformers[name, revision, device]


class _Projection(NamedTuple):
    """Hidden states h become ((h − mean) / spread) @ axes, which is then scaled.

    A rotation leaves the optimum under an L2 penalty where it was. But it makes the columns uncorrelated, which lets a
    diagonal preconditioner do the work of a full one.
    """

    mean: np.ndarray
    spread: np.ndarray
    axes: np.ndarray  # float32, but rounded to the float16 in which they are saved
    scale: Scale

    @classmethod
    def from_data(cls, states: np.ndarray, labels: list[Any]) -> "_Projection":
        has_pieces = states.any(axis=1)
        seen = states[has_pieces if has_pieces.any() else slice(None)].astype(np.float32)
        mean, spread = seen.mean(axis=0), seen.std(axis=0)
        # A unit that barely varies in a small sample must not be magnified without bound.
        spread = np.maximum(spread, np.float32(0.1 * spread.mean() or 1))
        axes = principal_axes((seen - mean) / spread).astype(np.float16).astype(np.float32)
        unscaled = cls(mean, spread, axes, Scale.none(len(axes)))
        rows = np.where(has_pieces, np.arange(len(states)), -1)
        scale = Scale.from_data(unscaled.applied(states), rows, labels)
        return unscaled._replace(scale=scale._replace(factor=scale.factor * _LENGTHENING))

    def applied(self, states: np.ndarray) -> np.ndarray:
        """The features in float32. A row of zeros stands for a token with no pieces, and stays zero."""
        if states.shape[1] != len(self.axes):
            raise ValueError(f"the encoder gives {states.shape[1]} numbers, and the model expects {len(self.axes)}")
        vectors = np.empty(states.shape, np.float32)
        for first in range(0, len(states), _BLOCK_ROWS):
            block = states[first : first + _BLOCK_ROWS].astype(np.float32)
            standardised = (block - self.mean) / self.spread * block.any(axis=1, keepdims=True)
            vectors[first : first + _BLOCK_ROWS] = self.scale.applied(standardised @ self.axes)
        return vectors

    def state(self) -> dict[str, Any]:
        # The model file has no float16, so it holds the bits.
        return self._asdict() | {"axes": self.axes.astype(np.float16).view(np.uint16), "scale": self.scale.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        mean, spread = (np.asarray(state[name], np.float32) for name in ("mean", "spread"))
        axes = np.asarray(state["axes"], np.uint16).view(np.float16).astype(np.float32)
        fits = mean.ndim == 1 and spread.shape == mean.shape and axes.shape == mean.shape * 2
        if not fits or not all(np.isfinite(each).all() for each in (mean, spread, axes)) or not (spread > 0).all():
            raise ValueError("the projection of the encoder is malformed")
        return cls(mean, spread, axes, Scale.from_state(state["scale"], len(mean)))
