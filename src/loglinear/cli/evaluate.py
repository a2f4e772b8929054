"""`loglinear evaluate`"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from loglinear.cli import options as shared
from loglinear.cli.terminal import say, show


def _is_model(path: str) -> bool:
    from loglinear.models.file import MAGIC

    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC


def evaluate(
    files: Annotated[
        list[str], Argument(metavar="[MODEL] DATA", help="With no model, DATA ends in gold and predicted columns.")
    ],
    predictions: Annotated[
        str | None, Option(metavar="FILE", help="Score this file against DATA, with no model.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Write JSON, with scores as fractions.")] = False,
    report: Annotated[
        str | None, Option(metavar="FILE", help="Also write an HTML page, with calibration and mistakes.")
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The class of the ROC and PR areas. Default: the rarer of two.")
    ] = None,
    format: shared.Format = None,
    encoding: shared.Encoding = "utf-8",
    label: shared.Label = None,
    text: shared.Text = None,
    ignore: shared.Ignore = None,
    weight: shared.Weight = None,
    header: shared.Header = None,
    counts: shared.Counts = None,
    decimal: shared.Decimal = None,
    thousands: shared.Thousands = None,
    scheme: shared.Scheme = None,
    forbid: shared.Forbid = None,
    beam: shared.Beam = None,
    lexicons: shared.Lexicons = None,
) -> None:
    """Score a model, or a file of predictions, on labelled data."""
    given = locals()
    from loglinear.formats.datasets import read_dataset
    from loglinear.formats.reading import Reading
    from loglinear.tasks import evaluating as evaluation

    options = shared.reading_options(given)
    shared.check_outputs([*files], given, report)
    if len(files) == 1:
        shared.refuse_unused(given, ("positive", "scheme", "forbid", "beam", "lexicons"), "needs a model")
        if report:
            raise ValueError("--report needs a model, for its probabilities")
        if not predictions and _is_model(files[0]):
            raise ValueError(f"give labelled data after the model: loglinear evaluate {files[0]} DATA")
        outcome = evaluation.score_file(files[0], Reading.of_options(**options).for_training(files[0]), predictions)
    else:
        if predictions:
            raise ValueError("--predictions takes the place of a model; give it with the gold file alone")
        model = shared.opened(files[0], given)
        data = read_dataset(files[1:], Reading.for_model(model, files[1], **options))
        outcome = evaluation.evaluate(model, data, positive)
        if unknown := evaluation.unknown_labels(model, outcome.data):
            say(f"warning: the model has no label {unknown}, so it is always wrong there")
        if report:
            from loglinear.reports.page import write_page

            write_page(report, model, outcome, f"{files[0]} on {', '.join(files[1:])}")
    if as_json:
        print(json.dumps(outcome.scores.as_dict(), ensure_ascii=False))
    else:
        show(evaluation.score_tables(outcome.scores))
