"""`loglinear evaluate`"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from loglinear.cli import options as shared
from loglinear.cli.flags import Flag, with_flags
from loglinear.cli.terminal import announce_compiling, show
from loglinear.tasks.options import EvaluateOptions, ReadingOptions
from loglinear.tasks.outputs import check_outputs


def _is_model(path: str) -> bool:
    from loglinear.models.file import MAGIC

    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC


@with_flags(
    Flag("positive", "LABEL", "The class of the ROC and PR areas. Default: the rarer of two."),
    Flag("by_threshold", None, "Also score the spans that reach each of several probabilities."),
    *shared.READING,
    shared.WEIGHT,
    *shared.DECODING,
    shared.LEXICONS,
)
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
    mistakes: Annotated[
        str | None, Option(metavar="FILE", help="Also write every mistake as a table, in CSV or in .tsv.")
    ] = None,
    *,
    options: EvaluateOptions,
    reading: ReadingOptions,
) -> None:
    """Score a model, or a file of predictions, on labelled data."""
    from loglinear.tasks.evaluating import evaluate_on_files, score_predictions
    from loglinear.tasks.score_tables import score_tables, threshold_table

    check_outputs([*files, predictions, *options.input_files()], report, mistakes)
    if len(files) == 1:
        options.refuse(options.given(), "needs a model")
        if report:
            raise ValueError("--report needs a model, for its probabilities")
        if not predictions and _is_model(files[0]):
            raise ValueError(f"give labelled data after the model: loglinear evaluate {files[0]} DATA")
        evaluation = score_predictions(files[0], predictions, reading)
    elif predictions:
        raise ValueError("--predictions takes the place of a model; give it with the gold file alone")
    else:
        announce_compiling()
        evaluation = evaluate_on_files(files[0], files[1:], options, reading)
    if report:
        from loglinear.reports.page import write_page

        write_page(report, evaluation, f"{files[0]} on {', '.join(files[1:])}")
    if mistakes:
        from loglinear.reports.mistakes import write_mistakes

        write_mistakes(mistakes, evaluation)
    figures, tables = evaluation.scores.as_dict(), score_tables(evaluation.scores)
    if rows := evaluation.by_threshold:
        figures["by_threshold"] = [{"threshold": threshold} | each.as_dict() for threshold, each in rows.items()]
        tables["By threshold"] = threshold_table(rows)
    if as_json:
        print(json.dumps(figures, ensure_ascii=False))
    else:
        show(tables)
