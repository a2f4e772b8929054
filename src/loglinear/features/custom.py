"""A user's own features: a function, or an object that learns from the data. `docs/features.md` has the protocol."""

import copy
import json
from typing import Any

from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch
from loglinear.features.dicts import Items
from loglinear.features.encoded import Encoded
from loglinear.features.functions import name_of, rows_of


class Custom(Features):
    """Calls `extract(tokens, i)` in a chain and `extract(row)` in a classifier, for a dict or list of features.

    If it has `fit(X, y)`, a copy of it is fitted first. If it has `get_state()` and `set_state(state)`, that JSON
    is saved with the model and given back on loading.
    """

    kind = "custom"
    is_code = True

    def __init__(self, extract: Any, items: Items | None = None) -> None:
        if not callable(extract):
            raise ValueError(
                f"features must be a name, a kind of features, a function or a list of them, not {extract!r:.60}"
            )
        self.extract, self._items = extract, items or Items()
        self.learns = hasattr(extract, "fit")

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> "Custom":
        extract = self.extract
        if self.learns:
            extract = copy.deepcopy(extract)
            if batch.starts is None:
                extract.fit(rows_of(batch), labels)
            else:
                extract.fit(batch.sequences(), batch._replace(rows=labels).sequences())
        return Custom(extract, self._items.fitted(Custom(extract)._extracted(batch, 1)))

    def encode(self, batch: Batch, names: Names) -> Encoded:
        return self._items.encode(self._extracted(batch), names)

    def _extracted(self, batch: Batch, most: int | None = None) -> Batch:
        """The items of the batch's first examples."""
        if batch.starts is None:
            calls: Any = zip(rows_of(batch)[:most])
        else:
            calls = ((tokens, i) for tokens in list(filter(len, batch.sequences()))[:most] for i in range(len(tokens)))
        items: list[Any] = []
        try:
            for arguments in calls:
                items.append(self.extract(*arguments))
        except Exception as error:
            where = batch.where(len(items))
            hint = "; functions of labels too go in Functions([...])" * ("positional argument" in str(error))
            raise ValueError(
                f"{where}: the feature function {name_of(self.extract)} failed: {error!r}{hint}"
            ) from error
        return batch._replace(rows=items)

    @property
    def column_count(self) -> int:
        return self._items.column_count

    def column_names(self) -> list[str]:
        return self._items.column_names()

    def state(self) -> dict[str, Any]:
        learnt = json.dumps(self.extract.get_state()) if hasattr(self.extract, "get_state") else None
        return {"names": [name_of(self.extract)], "items": self._items.state(), "learnt": learnt}

    def restored(self, state: dict[str, Any]) -> "Custom":
        extract = self.extract
        if state["learnt"] is not None:
            if not hasattr(extract, "set_state"):
                raise ValueError(
                    f"it was saved with {state['names'][0]}, which has set_state; {name_of(extract)} has not"
                )
            extract = copy.deepcopy(extract)
            extract.set_state(json.loads(state["learnt"]))
        return Custom(extract, Items.from_state(state["items"]))

    def __repr__(self) -> str:
        return name_of(self.extract)
