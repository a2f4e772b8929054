"""CRFsuite's algorithms and their parameters."""

import math
from typing import Any, NamedTuple

UNLIMITED = 2**31 - 1
# Whatever `delta` is, CRFsuite's SGD stops once noise hides its gains, which is at about this share.
# Ours is averaged and has little noise, so it would run on for a thousand passes.
LEAST_SGD_DELTA = 1e-3


class Parameter(NamedTuple):
    default: Any  # which also gives the type
    help: str = "Accepted for compatibility; it tunes CRFsuite's own optimiser, and has no effect here."

    def cast(self, name: str, value: Any) -> Any:
        kind = type(self.default)
        if kind is str:
            return str(value)
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not math.isfinite(number):
            raise ValueError(f"{name} must be a finite number, not {value!r}")
        return number if kind is float else kind(int(number))


class Algorithm(NamedTuple):
    solver: str
    parameters: dict[str, Parameter]


_FEATURES = {
    "feature.minfreq": Parameter(0.0, "A feature whose values sum to less than this gets no weight."),
    "feature.possible_states": Parameter(False, "Give each attribute a weight for every label, seen with it or not."),
    "feature.possible_transitions": Parameter(False, "Give a weight to every pair of labels, seen or not."),
}
_C2 = Parameter(1.0, "The strength of the L2 penalty.")
_ITERATIONS = "The most iterations to run."
_DELTA = "Stop once ten iterations gain less than this share of the objective."

_ALGORITHMS = {
    "lbfgs": Algorithm(
        "lbfgs",
        {
            **_FEATURES,
            "c1": Parameter(0.0, "The strength of the L1 penalty."),
            "c2": _C2,
            "max_iterations": Parameter(UNLIMITED, _ITERATIONS),
            "num_memories": Parameter(6),
            "epsilon": Parameter(1e-5),
            "period": Parameter(10),
            "delta": Parameter(1e-5, _DELTA),
            "linesearch": Parameter("MoreThuente"),
            "max_linesearch": Parameter(20),
        },
    ),
    "l2sgd": Algorithm(
        "sgd",
        {
            **_FEATURES,
            "c2": _C2,
            "max_iterations": Parameter(1000, _ITERATIONS),
            "period": Parameter(10),
            "delta": Parameter(1e-6, f"{_DELTA} Less than {LEAST_SGD_DELTA} counts as that."),
            "calibration.eta": Parameter(0.1),
            "calibration.rate": Parameter(2.0),
            "calibration.samples": Parameter(1000.0),
            "calibration.candidates": Parameter(10),
            "calibration.max_trials": Parameter(20),
        },
    ),
    "ap": Algorithm(
        "perceptron", {**_FEATURES, "max_iterations": Parameter(100, _ITERATIONS), "epsilon": Parameter(0.0)}
    ),
}


def algorithm_named(name: str, type: str = "crf1d") -> Algorithm:
    key = name.lower().replace("averaged-perceptron", "ap")
    if key in ("pa", "passive-aggressive", "arow"):
        raise ValueError(
            f"loglinear does not have the algorithm {name!r}; the nearest is 'ap', the averaged perceptron"
        )
    if key not in _ALGORITHMS or type != "crf1d":
        raise ValueError(f"Bad arguments: algorithm={name!r}, type={type!r}; there are {', '.join(_ALGORITHMS)}")
    return _ALGORITHMS[key]
