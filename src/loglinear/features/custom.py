"""A user's own features: a function, or an object that learns from the data. `docs/features.md` has the protocol."""

import copy
import inspect
import json
from typing import Any

from loglinear.errors import InputError, Setting
from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch
from loglinear.features.dicts import Items
from loglinear.features.encoded import Encoded
from loglinear.features.functions import name_of, rows_of


class Custom(Features):
    """Features from a callable that returns a dict or a list: `extract(tokens, i)` in a tagger, else `extract(row)`.

    If the callable has `fit(X, y)`, a copy of it is fitted first. If it has `get_state()` and `set_state(state)`, that
    JSON is saved with the model and given back on loading.
    """

    kind = "custom"
    is_code = True

    def __init__(self, extract: Any, items: Items | None = None) -> None:
        if not callable(extract):
            kinds = "a name, a kind of features, a function or a list of them"
            raise InputError(Setting("features"), f" must be {kinds}, not {extract!r:.60}")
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
        """A batch of what the callable returns, for the first `most` examples or for all of them."""
        if batch.starts is None:
            calls: Any = zip(rows_of(batch)[:most])
        else:
            calls = ((tokens, i) for tokens in list(filter(len, batch.sequences()))[:most] for i in range(len(tokens)))
        items: list[Any] = []
        try:
            for arguments in calls:
                items.append(self.extract(*arguments))
        except Exception as error:
            problem = f": the feature function {name_of(self.extract)} failed: {error!r}"
            if _required_arguments(self.extract) > (1 if batch.starts is None else 2):
                problem += "; functions of labels too go in Functions([...])"
            raise InputError(batch.where(len(items)), problem) from error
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


def _required_arguments(function: Any) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # Some built-in functions have no signature.
        return 0
    return sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)
