"""The interface that every kind of features implements."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded
from loglinear.features.vocabulary import Vocabulary


class Names(NamedTuple):
    """A model's vocabularies and labels. Features look up their attributes here, which in training adds new ones."""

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
    """Shared weights. Attribute `ids[i]` has one weight, for `cells[i]`, which it shares with the group `groups[i]`."""

    ids: np.ndarray
    cells: np.ndarray
    groups: np.ndarray
    names: list[str]  # of the groups


class Features:
    """A rule that turns each token or row into attributes. It is immutable: `fitted` returns a new object.

    A new kind is listed in `loglinear.registry`, so that saved models that use it can be opened.
    """

    kind: ClassVar[str] = ""  # what a model file calls them; features that fitting replaces have no kind
    # Whether it holds the user's Python code, which is not saved and must be given again to `load`.
    is_code: ClassVar[bool] = False
    # Whether `fitted` must see the whole of the data, rather than only what its first rows look like.
    learns: bool = False
    # How many rows `fitted` should see otherwise. This matters on a cluster, where they have to be fetched.
    rows_to_fit: int = 200
    # Whether `encode` calls `Batch.word_types`.
    reads_words: bool = False
    # Whether these features only add to others, so that the default features go beside them if none are named.
    is_supplement: ClassVar[bool] = False
    # Whether a tagger with these features has a weight for each pair of neighbouring labels.
    transitions: bool = True
    # The value of c2="auto" for each model, by the model's name, where it is not 1.
    penalties: dict[str, float] = {}  # noqa: RUF012
    # Dense features do best with a stronger penalty than a ready-made set suggests, by this factor.
    penalty_factor: float = 1

    @property
    def is_ready_made(self) -> bool:
        """Whether these features include a ready-made set, which alone suggests penalties."""
        return bool(self.penalties)

    def check(self) -> None:
        """Raise an error now, before any long work, if these features cannot be fitted."""

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> "Features":
        """A copy of these features that has learnt whatever it needs from the training data.

        `labels` has one label for each row. `weights` has one weight for each example, or is None if all are 1.
        """
        return self

    def encode(self, batch: Batch, names: Names) -> Encoded:
        """The batch as numbers. Threads may call this at once. A bad row raises an `InputError` at `batch.where`."""
        raise NotImplementedError

    def hashed(self) -> "Features":
        """Features that encode alike but keep no word of the training data, for a model with `buckets`."""
        return self

    def ties(self, names: Names) -> dict[str, Ties]:
        """The attributes that share their weights, under the keys "nodes" and "edges"."""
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
        """These features with the saved `state`. It takes the place of `from_state` if `is_code` is true."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
