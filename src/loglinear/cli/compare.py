"""`loglinear compare`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import loglinear as ll
from loglinear.cli import options as shared
from loglinear.cli.building import CLASSIFIERS, TAGGERS, build, is_classifier
from loglinear.cli.terminal import announce_compiling, progress
from loglinear.files import replacing

_BY_COUNTING = ("hmm", "naive-bayes")


def compare(
    data: Annotated[list[str], Argument(metavar="DATA", help="Labelled files.")],
    models: Annotated[
        list[str] | None, Option("--models", "--model", metavar="NAMES", help="Default: all that suit the data.")
    ] = None,
    solvers: Annotated[list[str] | None, Option("--solvers", "--solver", metavar="NAMES", help="Race these.")] = None,
    test: Annotated[str | None, Option(metavar="DATA", help="Score on this file. Default: a fifth, held out.")] = None,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Draw the objective against time, as PNG, SVG or PDF.")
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
    template: shared.Template = None,
    features: shared.Features = None,
    c1: shared.C1 = None,
    c2: shared.C2 = None,
    max_iter: Annotated[int | None, Option(metavar="N", help="Stop after N iterations. Default: 500.")] = None,
    jobs: shared.Jobs = None,
    seed: shared.Seed = 0,
) -> None:
    """Race models or solvers on your data."""
    given = locals()
    from loglinear.formats.datasets import read_dataset
    from loglinear.formats.reading import Reading
    from loglinear.tasks import training

    shared.check_outputs([*data], given, plot)
    plots = ll.plots if plot else None  # Missing Matplotlib shows now, not after the race.
    announce_compiling()
    names, racers = shared.listed(models), shared.listed(solvers)
    reading = Reading.of_options(**shared.reading_options(given)).for_training(
        data[0], is_classifier(names[0] if names else None)
    )
    dataset = read_dataset(data, reading)
    names = names or list(CLASSIFIERS if reading.task == "classify" else TAGGERS)[: 1 if racers else None]
    if set(names) <= set(_BY_COUNTING):
        unused = "solvers", "template", "features", "c1", "c2", "max_iter", "plot"
        shared.refuse_unused(given, unused, f"does not apply to {names[0]}, which is fitted by counting")
    parts = (dataset, read_dataset([test], dataset.reading)) if test else dataset.holdout(0.2, seed)
    with progress() as report:
        estimators = {}
        for name in names:
            for solver in [""] if name in _BY_COUNTING else racers or [""]:
                own = given | {
                    "solver": solver or None,
                    "callback": report,
                    "max_iter": 500 if max_iter is None and solver != "perceptron" else max_iter,
                }
                estimators[f"{name} {solver}".strip()] = build(name, dataset, {} if name in _BY_COUNTING else own)
        print(training.compare(estimators, *parts).text())
    if plots and plot:
        fitted = {name: getattr(each, "tagger_", each) for name, each in estimators.items() if hasattr(each, "model_")}
        with replacing(plot) as stream:
            plots.convergence(fitted).figure.savefig(stream, format=Path(plot).suffix[1:] or "png", dpi=150)
