"""`loglinear predict`"""

import sys
from dataclasses import fields
from typing import Annotated, Any

from typer import Argument, Option

from loglinear.cli import options as shared


def predict(
    model: shared.ModelFile,
    data: Annotated[list[str] | None, Argument(metavar="DATA", help="Default: standard input.")] = None,
    format: shared.Format = None,
    encoding: shared.Encoding = "utf-8",
    label: shared.Label = None,
    text: shared.Text = None,
    ignore: shared.Ignore = None,
    header: shared.Header = None,
    counts: shared.Counts = None,
    decimal: shared.Decimal = None,
    thousands: shared.Thousands = None,
    gold: Annotated[
        bool | None,
        Option("--gold/--no-gold", help="Text, events, slashed: lines have labels. Default: those with a known one."),
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", "-p", help="Add that of each label, or of every class.")
    ] = False,
    nbest: Annotated[int, Option(metavar="N", help="The N best paths, each under '# rank probability'.")] = 0,
    sample: Annotated[int, Option(metavar="N", help="N random paths.")] = 0,
    spans: Annotated[bool, Option("--spans", help="JSON lines of entities, each with its probability.")] = False,
    entropy: Annotated[bool, Option("--entropy", help="Put each sentence's entropy above it.")] = False,
    explain: Annotated[bool, Option("--explain", help="List each feature's contribution.")] = False,
    uncertain_first: Annotated[bool, Option("--uncertain-first", help="Sort by entropy, to label those next.")] = False,
    decode: Annotated[str, Option(metavar="NAME", help="viterbi, or posterior for the most labels right.")] = "viterbi",
    pins: Annotated[bool, Option("--pins", help="Obey the label column: a label, A|B, or ? for any.")] = False,
    scheme: shared.Scheme = None,
    forbid: shared.Forbid = None,
    beam: shared.Beam = None,
    lexicons: shared.Lexicons = None,
    dictionary: Annotated[str | None, Option(metavar="FILE", help="Segmenting: words to keep whole.")] = None,
    to: Annotated[str, Option(metavar="TOOL", help="Extracting: doccano, prodigy or label-studio.")] = "doccano",
    jobs: shared.Jobs = None,
    seed: Annotated[int | None, Option(metavar="N", help="For --sample. Default: 0.")] = None,
) -> None:
    """Write the input back with its predicted labels."""
    given: dict[str, Any] = locals() | {"pins": pins or None}
    from loglinear.features.table.averages import one_warning_of_unseen_cells
    from loglinear.formats.reading import Reading
    from loglinear.tasks.predicting import Asked, write_predictions

    shared.check_outputs([model, *(data or ["-"])], given)
    fitted = shared.opened(model, given)
    asked = Asked(**{each.name: given[each.name] for each in fields(Asked)})
    asked.pins, asked.jobs = pins, -1 if jobs is None else jobs
    if dictionary:
        from loglinear.features.lexicon import Lexicon
        from loglinear.formats.word_lists import read_word_list

        asked.dictionary = Lexicon(read_word_list(dictionary, encoding))
    for path in data or ["-"]:
        reading = Reading.for_model(fitted, path, **shared.reading_options(given))
        with one_warning_of_unseen_cells():
            write_predictions(fitted, path, reading, asked, sys.stdout)
