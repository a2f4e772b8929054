"""What a kind of features must be able to do."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded
from loglinear.features.vocabulary import Vocabulary


class Names(NamedTuple):
    """What a model calls things. Features look their attributes up here, which adds them in training."""

    nodes: Vocabulary
    edges: Vocabulary
    labels: Sequence[Any] = ()
    order: int = 0  # how many earlier labels a label's score depends on

    @classmethod
    def empty(cls, labels: Sequence[Any]) -> Self:
        return cls(Vocabulary(), Vocabulary(), labels)

    def frozen(self) -> "Names":
        return self._replace(nodes=self.nodes.frozen(), edges=self.edges.frozen())


class Ties(NamedTuple):
    """Attribute ids[i] has a weight for cells[i] alone, which is the weight of its group, groups[i]."""

    ids: np.ndarray
    cells: np.ndarray
    groups: np.ndarray
    names: list[str]  # of the groups


class Features:
    """Says how a token or a row becomes attributes. It is never changed: `fitted` returns another.

    A new kind is listed in `features.registry`, so that models that hold it can be opened.
    """

    kind: ClassVar[str]
    # Whether it holds the user's Python code, which is not saved and must be given again to `load`.
    is_code: ClassVar[bool] = False
    # Whether `fitted` must see the whole of the data, rather than only what its first rows look like.
    learns: bool = False
    # Whether a chain with these features has a weight for each pair of neighbouring labels.
    transitions: bool = True
    # The value of c2="auto" by the name of the model, where it is not 1.
    penalties: dict[str, float] = {}  # noqa: RUF012

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> "Features":
        """These features, with whatever depends on the training data settled.

        `labels` has one a row. `weights` has one an example, or is None if all are 1.
        """
        return self

    def encode(self, batch: Batch, names: Names) -> Encoded:
        """Safe to call from many threads. A bad row raises ValueError, naming it by `batch.where`."""
        raise NotImplementedError

    def hashed(self) -> "Features":
        """Features that encode alike but keep no word of the training data, for a model with `buckets`."""
        return self

    def ties(self, names: Names) -> dict[str, Ties]:
        """The attributes, among "nodes" and "edges", that share their weights."""
        return {}

    @property
    def column_count(self) -> int:
        """The width of `Encoded.matrix`."""
        return 0

    def column_names(self) -> list[str]:
        """The names of the columns of `Encoded.matrix`."""
        return []

    def state(self) -> dict[str, Any]:
        """What to save: JSON values and NumPy arrays, nested in dicts and lists."""
        return {}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `state`. It comes from a file, so check whatever compiled code will index by."""
        return cls(**state)

    def restored(self, state: dict[str, Any]) -> "Features":
        """In place of `from_state` where `is_code`: this code, with what it had learnt."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
