"""`loglinear convert`"""

from typing import Annotated

from typer import Argument, Option

import loglinear as ll
from loglinear.cli import options as shared
from loglinear.cli.terminal import announce_compiling, say
from loglinear.tasks.outputs import check_outputs


def convert(
    model: shared.ModelFile,
    output: Annotated[str, Argument(metavar="OUT", help="The model file to write.")],
    to: Annotated[str, Option(metavar="FORMAT", help="crfsuite or loglinear.")] = "crfsuite",
) -> None:
    """Write a model for CRFsuite, or another tool's model as ours."""
    from loglinear.interop.opening import open_model

    check_outputs([model], output)
    announce_compiling()
    for note in ll.convert(open_model(model), output, to):
        say(note)
