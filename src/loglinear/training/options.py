"""How a model's weights are found, as opposed to what the model is."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from loglinear.errors import NotConverged, check_choice, check_number
from loglinear.files import FilePath
from loglinear.kernels.memory import Spill
from loglinear.solvers.driver import Step

_BYTES_BEFORE_SPILLING = 1 << 26


class Settings:
    """A dataclass that can be filled from the parameters of an estimator, a command or a saved model."""

    @classmethod
    def names(cls) -> list[str]:
        return [each.name for each in fields(cls) if each.init]  # type: ignore[arg-type]

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.names()}

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """An instance with those of the `settings` that are its fields."""
        return cls(**{name: settings[name] for name in cls.names() if name in settings})


@dataclass(frozen=True, kw_only=True)
class Options(Settings):
    """How to train. `loglinear.CRF` describes each field, except `warn`, which is called if a fit does not converge."""

    solver: str = "auto"
    max_iter: int | None = None
    tol: float | None = None
    patience: int = 20
    learning_rate: float | str = "auto"
    line_search: str = "wolfe"
    random_state: Any = 0
    n_jobs: int | None = -1
    spill: FilePath | None = "auto"
    checkpoint: FilePath | None = None
    callback: Callable[[Step], bool | None] | None = None
    warn: Callable[[NotConverged], None] = warnings.warn

    def __post_init__(self) -> None:
        check_number("tol", self.tol or 0)
        check_number("patience", self.patience, 1, whole=True)
        check_number("max_iter", self.max_iter or 0, whole=True)
        if self.learning_rate != "auto":
            check_number("learning_rate", self.learning_rate, 1e-300)
        check_choice("line_search", self.line_search, "wolfe", "golden")

    def new_spill(self) -> Spill:
        """What moves the encoded data to disk."""
        if self.spill is None or self.spill == "auto":
            return Spill(None, _BYTES_BEFORE_SPILLING if self.spill else math.inf)
        return Spill(self.spill)
