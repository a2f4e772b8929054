"""`loglinear train`"""

import time
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from loglinear.cli import options as shared
from loglinear.cli.building import (
    CLASSIFIERS,
    TAGGERS,
    build,
    configure,
    has_table_options,
    is_classifier,
    used_features,
)
from loglinear.cli.options import flag
from loglinear.cli.terminal import announce_compiling, progress, say, show

Names = list[str] | None


def train(
    data: Annotated[list[str], Argument(metavar="DATA", help="Labelled files, plain or gzipped; - is standard input.")],
    output: Annotated[str, Option("--output", "-o", metavar="MODEL", help="Where to save the model.")],
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="crf, memm, hmm, logistic, maxent or naive-bayes. Default: crf or logistic."),
    ] = None,
    format: shared.Format = None,
    encoding: shared.Encoding = "utf-8",
    label: shared.Label = None,
    columns: shared.Columns = None,
    text: shared.Text = None,
    weight: shared.Weight = None,
    ignore: shared.Ignore = None,
    header: shared.Header = None,
    counts: shared.Counts = None,
    decimal: shared.Decimal = None,
    thousands: shared.Thousands = None,
    partial: Annotated[
        bool | None, Option("--partial", help="Read the label ? as unknown, and A|B as a choice.")
    ] = None,
    template: shared.Template = None,
    features: shared.Features = None,
    lexicons: shared.Lexicons = None,
    ignore_case: Annotated[bool | None, Option("--ignore-case", help="In matching lexicons.")] = None,
    embeddings: Annotated[str | None, Option(metavar="FILE", help="Word vectors, as word2vec or GloVe text.")] = None,
    tokenizer: Annotated[str | None, Option(metavar="REGEX", help="Spans: what a token is.")] = None,
    bins: Annotated[
        int | None, Option(metavar="N", help="Tables: bins of a column of numbers; 0 keeps numbers.")
    ] = None,
    crosses: Annotated[bool | None, Option("--crosses", help="Tables: add every pair of columns.")] = None,
    cross: Annotated[Names, Option(metavar="A,B", help="Tables: add this pair of columns.")] = None,
    categorical: Annotated[Names, Option(metavar="COLUMNS", help="Tables: read these as categories.")] = None,
    numeric: Annotated[Names, Option(metavar="COLUMNS", help="Tables: keep these as numbers.")] = None,
    ngrams: Annotated[int | None, Option(metavar="N", help="Text: runs of up to so many words. Default: 1.")] = None,
    character_ngrams: Annotated[int | None, Option(metavar="N", help="Text: runs of up to so many characters.")] = None,
    values: Annotated[str | None, Option(metavar="NAME", help="Text: binary, count, frequency or tfidf.")] = None,
    min_count: Annotated[float | None, Option(metavar="N", help="Leave out what occurs less often.")] = None,
    all_states: Annotated[
        bool | None,
        Option("--all-states/--seen-states", help="Give every feature a weight for every label, as CRF++ does."),
    ] = None,
    all_transitions: Annotated[
        bool | None, Option("--all-transitions/--seen-transitions", help="CRFsuite keeps only those that it has seen.")
    ] = None,
    buckets: Annotated[int | None, Option(metavar="N", help="Hash the features into so many.")] = None,
    order: Annotated[int | None, Option(metavar="1|2", help="MEMM, HMM: how many earlier labels count.")] = None,
    tag_dictionary: Annotated[
        int | None, Option(metavar="N", help="MEMM: hold words seen N times to their labels. HMM: 0 turns it off.")
    ] = None,
    states: Annotated[
        int | None, Option(metavar="N", help="HMM: find N states in unlabelled data, by Baum-Welch.")
    ] = None,
    beam: shared.Beam = None,
    scheme: shared.Scheme = None,
    forbid: shared.Forbid = None,
    alpha: Annotated[float | None, Option(metavar="X", help="Naive Bayes: added to every count. Default: 1.")] = None,
    bernoulli: Annotated[bool, Option("--bernoulli", help="Naive Bayes: features are there or not.")] = False,
    c1: shared.C1 = None,
    c2: shared.C2 = None,
    class_weight: Annotated[Names, Option(metavar="LABEL=X", help="A label's weight; or balanced.")] = None,
    solver: Annotated[
        str | None,
        Option(metavar="NAME", help="auto, lbfgs, dual, newton, bfgs, dfp, cg, gd, sgd, gis, iis or perceptron."),
    ] = None,
    max_iter: shared.MaxIter = None,
    tol: Annotated[float | None, Option(metavar="X", help="Stop within this share of the optimum.")] = None,
    learning_rate: Annotated[float | None, Option(metavar="X", help="For gd and sgd. Default: automatic.")] = None,
    line_search: Annotated[str | None, Option(metavar="NAME", help="wolfe or golden.")] = None,
    prior: Annotated[str | None, Option(metavar="NAME", help="For gis and iis: gaussian or exponential.")] = None,
    dev: Annotated[str | None, Option(metavar="DATA", help="Stop early on this file, and keep the best model.")] = None,
    patience: Annotated[int | None, Option(metavar="N", help="Iterations to wait for --dev to improve.")] = None,
    tune: Annotated[
        bool, Option("--tune", help="Choose by cross-validation the penalties that are not given.")
    ] = False,
    holdout: Annotated[
        float | None, Option(metavar="SHARE", help="First score a model that leaves this share out.")
    ] = None,
    cv: Annotated[int | None, Option(metavar="K", help="First score by K-fold cross-validation.")] = None,
    warm_start: Annotated[str | None, Option(metavar="MODEL", help="Go on from this model.")] = None,
    checkpoint: Annotated[str | None, Option(metavar="FILE", help="Save progress here, and resume from it.")] = None,
    spill: Annotated[str | None, Option(metavar="FOLDER", help="Keep the encoded data on disk here.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Read and train on this Dask cluster.")] = None,
    jobs: shared.Jobs = None,
    seed: shared.Seed = 0,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress.")] = False,
) -> None:
    """Train a model on labelled files."""
    given = locals()
    # The output may replace the model of a warm start, which it goes on from.
    shared.check_outputs([*data], given, output, checkpoint)
    if checkpoint and warm_start:
        shared.check_outputs([warm_start], {}, checkpoint)
    if Path(unfinished := f"{output}.unfinished").exists():
        shared.check_outputs([*data, checkpoint], given, unfinished)
    if solver == "perceptron":
        shared.refuse_unused(given | {"tune": tune or None}, ("c2", "tune"), "does not apply to the perceptron")
    if not dev:
        shared.refuse_unused(given, ("patience",), "applies only with --dev")
    if warm_start:
        shared.refuse_unused(given, ("buckets",), "cannot be used with --warm-start, which keeps the model's features")
    started = time.perf_counter()
    announce_compiling()
    with progress(quiet) as report:
        estimator = _trained(given | {"callback": report})
    estimator.save(output)
    if checkpoint:
        Path(checkpoint).unlink(missing_ok=True)
    if not quiet:
        record = estimator.model_.record
        steps = (
            f", objective {record.objective:,.2f} after {record.n_iter} iterations" if record.n_iter is not None else ""
        )
        label = record.reading.get("label")
        column = f" of the column {label!r}" if label else ""
        size = f"{len(estimator.classes_)} label{'s' * (len(estimator.classes_) > 1)}{column}"
        size += f", {record.n_weights:,} weights" if record.n_weights is not None else ""
        if decisions := _decisions(record.reading):
            say(decisions)
        say(f"Saved {output}: {size}{steps}, in {time.perf_counter() - started:.1f} s.")


def _decisions(reading: dict[str, Any]) -> str:
    """What was decided about the training file's layout, where that is not the plainest one."""
    commas = [name for name, mark in reading["decimals"].items() if mark == ","]
    facts = [f"{reading['delimiter']!r} between cells"] * (reading["delimiter"] not in (None, ","))
    facts += [f"a decimal comma in {', '.join(commas[:8])}{' and others' * (len(commas) > 8)}"] * bool(commas)
    facts += ["only TABs between columns, since tokens hold spaces"] * reading["spaced"]
    return f"Read the data with {', and '.join(facts)}." if facts else ""


def _trained(given: dict[str, Any]) -> Any:
    from contextlib import nullcontext

    import loglinear as ll
    from loglinear.formats.datasets import read_dataset, read_unlabelled
    from loglinear.formats.reading import Reading
    from loglinear.tasks.training import fit

    for one, others in (
        ("scheduler", ("cv", "holdout", "tune")),
        ("cv", ("holdout", "warm_start")),
        ("tune", ("dev", "warm_start", "checkpoint")),
        ("holdout", ("warm_start",)),
        ("states", ("scheduler", "cv", "holdout", "partial", "warm_start")),
    ):
        if clash := [other for other in others if given[one] and given[other]]:
            raise ValueError(f"{flag(one)} and {flag(clash[0])} cannot be used together")
    unlabelled = given["states"] is not None
    if unlabelled:
        given["model"] = given["model"] or "hmm"
    paths, options = given["data"], shared.reading_options(given)
    earlier = ll.load(given["warm_start"]) if given["warm_start"] else None
    if earlier:
        reading = Reading.for_model(earlier.model_, paths[0], **options)
    else:
        reading = Reading.of_options(**options, tabular=has_table_options(given))
        reading = reading.for_training(paths[0], is_classifier(given["model"]))
    scored = given["cv"] is not None or given["holdout"] is not None
    source: Any
    if given["scheduler"]:
        from loglinear.training.dask.files import dataset_on_cluster

        source = dataset_on_cluster(given["scheduler"], paths, reading)
    elif unlabelled:
        source = nullcontext(read_unlabelled(paths, reading))
    else:
        source = nullcontext(read_dataset(paths, reading, lazily=not scored))
    with source as data:
        estimator = _continued(earlier, data, given) if earlier else build(given["model"], data, given)
        tagger = getattr(estimator, "tagger", estimator)
        if stray := [name for name in ("dev", "tune") if given[name] and not hasattr(tagger, "tune")]:
            raise ValueError(f"{flag(stray[0])} does not apply to {type(tagger).__name__}, which is fitted by counting")
        dev = read_dataset([given["dev"]], data.reading) if given["dev"] else None
        if scored:
            _score(estimator, data, given)
        try:
            fit(estimator, data, dev, _grid(given) if given["tune"] else None)
        except KeyboardInterrupt:
            if hasattr(estimator, "history_") and hasattr(estimator, "model_"):
                estimator.save(path := f"{given['output']}.unfinished")
                say(f"Interrupted. The model so far is {path}; --warm-start goes on from it.")
            raise Exit(130) from None
    if given["tune"]:
        show(
            {
                "Cross-validated penalties": estimator.tuning_,
                "Chosen": "--c1 {:g} --c2 {:g}".format(*estimator.tuning_.best),
            }
        )
    return estimator


def _continued(estimator: Any, data: Any, given: dict[str, Any]) -> Any:
    tagger = getattr(estimator, "tagger", estimator)
    if not hasattr(tagger, "tune"):
        raise ValueError(f"{type(tagger).__name__} is fitted by counting, so train it again on all the data")
    if stray := used_features(given):
        raise ValueError(f"{flag(stray[0])} cannot be used with --warm-start, which keeps the model's features")
    if given["model"] and (TAGGERS | CLASSIFIERS).get(given["model"]) != type(tagger).__name__:
        raise ValueError(f"--model {given['model']} cannot go on from a {type(tagger).__name__}")
    if data.reading.task != "extract":
        _match_label_types(estimator, data)
    tagger.set_params(warm_start="auto")
    configure(tagger, given, data.reading.label_type)
    return estimator


def _match_label_types(estimator: Any, data: Any) -> None:
    """A model's labels become text if the new data has labels that are not of their type."""
    from dataclasses import replace

    from loglinear.formats.rows.label_types import spelt_type

    model, label_type = estimator.model_, data.reading.label_type
    if label_type in ("int", "bool") and (hasattr(data.y, "to_delayed") or spelt_type(data.y) == label_type):
        return
    if all(isinstance(label, str) for label in model.labels):
        return
    data.reading.label_type = label_type and "text"
    estimator.model_ = replace(model, names=model.names._replace(labels=list(map(str, model.labels))))
    if isinstance(weights := estimator.class_weight, dict):
        estimator.set_params(class_weight={str(label): weight for label, weight in weights.items()})


def _grid(given: dict[str, Any]) -> dict[str, Any]:
    if given["c2"] is None:
        return {"c1": [given["c1"] or 0.0]}
    return {"c2": [given["c2"]], "c1": [1, 0.3, 0.1, 0.03, 0] if given["c1"] is None else [given["c1"]]}


def _score(estimator: Any, data: Any, given: dict[str, Any]) -> None:
    from sklearn.base import clone

    from loglinear.tasks.training import cross_validate

    trial, seed = clone(estimator), given["seed"]
    trial.set_params(**{name: None for name in trial.get_params() if name.endswith("checkpoint")})
    parts = data.folds(given["cv"], seed) if given["holdout"] is None else [data.holdout(given["holdout"], seed)]
    show({"Held-out scores": cross_validate(trial, parts)})
