"""Several kinds of features at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from loglinear.features.base import Features, Names, Ties
from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded, merged
from loglinear.features.folded import side_by_side


class Union(Features):
    kind = "union"

    def __init__(self, parts: Sequence[Features]) -> None:
        if not parts:
            raise ValueError("the list of features is empty")
        self.parts = parts = [each for part in parts for each in parts_of(part)]
        self.rows_to_fit = max(part.rows_to_fit for part in parts)
        self._shares_words = sum(part.reads_words for part in parts) > 1
        self.learns = any(part.learns for part in parts)
        self.transitions = any(part.transitions for part in parts)
        self.penalty_factor = max(part.penalty_factor for part in parts)
        self.penalties = next((part.penalties for part in parts if part.penalties), {})

    def check(self) -> None:
        for part in self.parts:
            part.check()

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> "Union":
        return Union([part.fitted(batch, labels, weights) for part in self.parts])

    def encode(self, batch: Batch, names: Names) -> Encoded:
        if self._shares_words and batch.starts is not None:
            batch = batch._replace(types=batch.word_types("features of words need"))
        encoded = [part.encode(batch, names) for part in self.parts]
        kinds = zip(*(each[:3] for each in encoded), strict=True)
        nodes, edges, matrices = ([each for each in kind if each is not None] for kind in kinds)
        filled = any(each.signs is not None for each in encoded)
        return Encoded(
            merged(nodes) if nodes else None,
            merged(edges) if edges else None,
            side_by_side(matrices) if len(matrices) > 1 else matrices[0] if matrices else None,
            tuple(averages for each in encoded for averages in each.averages),
            np.hstack([each.binary_matrix() for each in encoded if each.matrix is not None]) if filled else None,
        )

    def hashed(self) -> "Union":
        return Union([part.hashed() for part in self.parts])

    def ties(self, names: Names) -> dict[str, Ties]:
        tied = [ties for part in self.parts if (ties := part.ties(names))]
        if len(tied) > 1:
            raise ValueError("put all feature functions in one Functions([...])")
        return tied[0] if tied else {}

    @property
    def column_count(self) -> int:
        return sum(part.column_count for part in self.parts)

    def column_names(self) -> list[str]:
        return [name for part in self.parts for name in part.column_names()]

    def __repr__(self) -> str:
        return repr(self.parts)


def parts_of(features: Features) -> list[Features]:
    return features.parts if isinstance(features, Union) else [features]
