"""`loglinear compare`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import loglinear as ll
from loglinear.cli import options as shared
from loglinear.cli.flags import Flag, comma_separated, with_flags, worded
from loglinear.cli.terminal import announce_compiling, progress
from loglinear.files import replacing
from loglinear.tasks.options import CompareOptions, ReadingOptions, TrainOptions
from loglinear.tasks.outputs import check_outputs


@with_flags(
    Flag("models", "NAMES", "Default: all that suit the data.", ("--models", "--model"), comma_separated),
    Flag("solvers", "NAMES", "Race these.", ("--solvers", "--solver"), comma_separated),
    Flag("test", "DATA", "Score on this file. Default: a fifth, held out."),
    *shared.READING,
    shared.FORCE,
    shared.WEIGHT,
    *shared.TEMPLATES,
    shared.DOCUMENTS,
    *shared.PENALTIES,
    Flag("max_iter", "N", "Stop after N iterations. Default: 500."),
    shared.JOBS,
    shared.SEED,
)
def compare(
    data: Annotated[list[str], Argument(metavar="DATA", help="Labelled files.")],
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Draw the objective against time, as PNG, SVG or PDF.")
    ] = None,
    *,
    entrants: CompareOptions,
    options: TrainOptions,
    reading: ReadingOptions,
) -> None:
    """Race models or solvers on your data."""
    from loglinear.explain.listing import cell_text
    from loglinear.tasks.comparing import compare_on_files

    check_outputs([*data, *entrants.input_files(), *options.input_files()], plot)
    plots = ll.plots if plot else None  # Missing Matplotlib shows now, not after the race.
    announce_compiling()
    with progress() as report:
        scores, fits, failures = compare_on_files(data, entrants, options, reading, progress=report)
    print(scores.text(), *(cell_text(line) for failure in failures for line in worded(failure)), sep="\n")
    if plots and plot:
        with replacing(plot) as stream:
            plots.convergence(fits).figure.savefig(stream, format=Path(plot).suffix[1:] or "png", dpi=150)
