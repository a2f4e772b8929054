"""`loglinear predict`"""

import sys
from dataclasses import replace
from typing import Annotated

from typer import Argument

from loglinear.cli import options as shared
from loglinear.cli.flags import Flag, with_flags
from loglinear.cli.terminal import announce_compiling
from loglinear.tasks.options import PredictOptions, ReadingOptions
from loglinear.tasks.outputs import check_outputs


@with_flags(
    *shared.READING,
    Flag("raw", None, "Taggers: the input is ordinary text, in which to find spans."),
    Flag("whole", None, "Extractors and taggers: each file is one text, rather than each line."),
    Flag("gold", None, "Text, events, slashed: lines have labels. Default: those with a known one."),
    Flag(
        "probabilities",
        None,
        "Add the probability of each label or span, or of every class.",
        ("--probabilities", "-p"),
    ),
    Flag("nbest", "N", "The N best paths, each under '# rank probability'."),
    Flag("sample", "N", "N random paths."),
    Flag("spans", None, "JSON lines of entities, each with its probability."),
    Flag("entropy", None, "Put each sentence's entropy above it."),
    Flag("explain", None, "List each feature's contribution."),
    Flag("uncertain_first", None, "Sort by entropy per token, to label those next. Repeats go last."),
    Flag("decode", "NAME", "viterbi, or posterior for the most labels right."),
    Flag("pins", None, "Obey the label column: a label, A|B, or ? for any."),
    *shared.DECODING,
    shared.LEXICONS,
    Flag("dictionary", "FILE", "Segmenting: words to keep whole."),
    Flag("to", "TOOL", "Extracting: doccano, prodigy, label-studio, spacy or brat. Default: the input's."),
    shared.JOBS,
    replace(shared.SEED, help="The seed of --sample. Default: 0."),
)
def predict(
    model: shared.ModelFile,
    data: Annotated[list[str] | None, Argument(metavar="DATA", help="Default: standard input.")] = None,
    *,
    options: PredictOptions,
    reading: ReadingOptions,
) -> None:
    """Write the input back with its predicted labels."""
    from loglinear.tasks.predicting import predict_on_files

    paths = data or ["-"]
    check_outputs([model, *paths, *options.input_files()])
    announce_compiling()
    predict_on_files(model, paths, sys.stdout, options, reading)
