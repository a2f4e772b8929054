"""The options of the tasks. Each field is an option of a command, whose help describes it.

A field that is left at its default was not asked for. One that is set but would have no effect is refused.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from loglinear.errors import InputError, Setting


@dataclass(frozen=True, kw_only=True, eq=False)
class OptionGroup:
    """Options that can tell which of them the user set."""

    def given(self, group: type["OptionGroup"] | None = None) -> dict[str, Any]:
        """The fields that differ from their defaults: all of them, or those that the base class `group` has."""
        values = ((each, getattr(self, each.name)) for each in fields(group or self))
        return {each.name: value for each, value in values if value != each.default}

    def refuse(self, names: Iterable[str], *reason: object) -> None:
        """Raise an `InputError` that gives the `reason`, if any of these options is set."""
        given = self.given()
        if stray := [name for name in names if name in given]:
            raise InputError(Setting(stray[0]), " ", *reason)

    def input_files(self) -> list[str]:
        """The files that the options name, which no output may replace."""
        given = self.given()
        values = [given[name] for name in _FILE_OPTIONS if name in given]
        named = [path for value in values for path in (value if isinstance(value, list | tuple) else [value])]
        return [*named, *given.get("lexicons", {}).values()]


_FILE_OPTIONS = "dev", "test", "template", "embeddings", "dictionary", "pretrained", "unlabelled", "teacher"


@dataclass(frozen=True, kw_only=True, eq=False)
class ReadingOptions(OptionGroup):
    """How to read a data file. What is not set comes from the file's name, or from how the model's data was read."""

    format: str | None = None
    encoding: str = "utf-8"
    label: str | None = None
    columns: list[str] | None = None
    text: str | None = None
    weight: str | None = None
    ignore: list[str] | None = None
    header: bool | None = None
    sentence: str | None = None
    label_names: list[str] | None = None
    counts: bool | None = None
    decimal: str | None = None
    thousands: str | None = None
    offsets: str | None = None
    partial: bool = False
    gold: bool | None = None
    pins: bool = False
    force: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class FeatureOptions(OptionGroup):
    """The features of a new model."""

    template: str | None = None
    features: str | None = None
    lexicons: Mapping[str, str] | None = None  # the file of each word list, by name
    ignore_case: bool = False
    embeddings: str | None = None
    pretrained: list[str] | None = None
    encoder: str | None = None
    documents: bool | None = None
    tokenizer: str | None = None
    bins: int | None = None
    crosses: bool = False
    cross: Sequence[tuple[str, str]] | None = None
    categorical: list[str] | None = None
    numeric: list[str] | None = None
    ngrams: int | None = None
    character_ngrams: int | None = None
    values: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class DecodingOptions(OptionGroup):
    """The constraints and the pruning under which a tagger chooses its labels."""

    scheme: str | None = None  # "none" turns a model's scheme off
    forbidden: Sequence[tuple[str, str]] | None = None
    beam: int | None = None
    threshold: float | Literal["auto", "none"] | None = None  # "auto" is for tuning; "none" turns a model's off


@dataclass(frozen=True, kw_only=True, eq=False)
class ParameterOptions(DecodingOptions):
    """Options that go, under the same names, to the model's recipe or to `loglinear.training.Options`."""

    min_count: float | None = None
    all_states: bool | None = None
    all_transitions: bool | None = None
    iobes: bool | None = None
    margin: float | None = None
    buckets: int | None = None
    order: int | None = None
    tag_dictionary: int | None = None
    n_states: int | None = None
    alpha: float | None = None
    kind: str | None = None
    c1: float | None = None
    c2: float | None = None
    class_weight: Mapping[str, float] | Literal["balanced"] | None = None
    solver: str | None = None
    max_iter: int | None = None
    tol: float | None = None
    learning_rate: float | None = None
    line_search: str | None = None
    prior: str | None = None
    patience: int | None = None
    checkpoint: str | None = None
    spill: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class TrainOptions(FeatureOptions, ParameterOptions):
    """What to train, and how. `model` is a key of `loglinear.registry.MODELS`."""

    model: str | None = None
    misaligned: str | None = None
    split_sentences: bool | None = None
    cross_paragraphs: bool | None = None
    unlabelled: list[str] | None = None
    unlabelled_format: str | None = None
    teacher: str | None = None  # an encoder's name, or a model's file
    dev: str | None = None
    tune: bool = False
    holdout: float | None = None
    cv: int | None = None
    warm_start: str | None = None
    scheduler: str | None = None
    n_jobs: int | None = None
    random_state: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class CompareOptions(OptionGroup):
    """The models or solvers to compare, and the file to score them on."""

    models: list[str] | None = None
    solvers: list[str] | None = None
    test: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class SavedModelOptions(DecodingOptions):
    """Changes to a saved model that need no training."""

    lexicons: Mapping[str, str] | None = None  # the file of each word list to replace, by name


@dataclass(frozen=True, kw_only=True, eq=False)
class OutputOptions(OptionGroup):
    """What to write for each example. Each kind of model takes only some of these."""

    probabilities: bool = False
    nbest: int = 0
    sample: int = 0
    spans: bool = False
    entropy: bool = False
    explain: bool = False
    uncertain_first: bool = False
    decode: str = "viterbi"
    dictionary: str | None = None
    to: str | None = None

    def allow_only(self, names: Iterable[str], situation: str | Setting) -> None:
        """Refuse any other option of this class, as not applying to the `situation`."""
        self.refuse([name for name in self.given(OutputOptions) if name not in names], "does not apply to ", situation)


@dataclass(frozen=True, kw_only=True, eq=False)
class PredictOptions(SavedModelOptions, OutputOptions):
    """How to predict, and what to write."""

    raw: bool = False
    whole: bool = False
    n_jobs: int | None = None
    random_state: int | None = None

    @property
    def threads(self) -> int:
        """`n_jobs` as a model takes it. The default is one thread for each core."""
        return -1 if self.n_jobs is None else self.n_jobs


@dataclass(frozen=True, kw_only=True, eq=False)
class EvaluateOptions(SavedModelOptions):
    """How to score a model. `positive` is the class whose ROC and PR areas are wanted."""

    positive: str | None = None
    by_threshold: bool = False
