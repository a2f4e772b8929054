"""Making a model from the contents of its file."""

from typing import TYPE_CHECKING, Any

from loglinear.models import file
from loglinear.models.migration import migrate
from loglinear.registry import entry_of, imported

if TYPE_CHECKING:
    from loglinear.models.base import FittedModel


def model_from_state(state: dict[str, Any], features: Any = None) -> "FittedModel":
    migrate(state)
    return imported(entry_of(state["kind"]).fitted).from_state(state, features)


def model_from_bytes(data: bytes, features: Any = None, tokenizer: Any = None) -> "FittedModel":
    """The model in a file's bytes. Pickles name this function, so it must stay at this path."""
    try:
        return model_from_state(_with_tokenizer(file.parse(data), tokenizer), features)
    except file.MALFORMED as error:
        raise ValueError(f"it is damaged: {type(error).__name__}: {error}") from None


def _with_tokenizer(state: dict[str, Any], function: Any) -> dict[str, Any]:
    """The state with the function that an extractor was saved without."""
    name = state.get("tokenizer", {}).get("function")
    if name is None and function is not None:
        raise ValueError("the model was not saved with a function as its tokenizer, so it takes no tokenizer=")
    if name is not None and not callable(function):
        raise ValueError(
            f"the model's tokenizer is Python code ({name!s:.200}), which is never saved; "
            "pass it again: loglinear.load(path, tokenizer=...)"
        )
    return state if name is None else state | {"tokenizer": {"pattern": function}}
