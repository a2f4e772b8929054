"""`loglinear inspect`"""

import sys
from typing import Annotated

from typer import Option

from loglinear.cli import options as shared
from loglinear.cli.terminal import announce_compiling, show
from loglinear.tasks.outputs import check_outputs


def inspect(
    model: shared.ModelFile,
    top: Annotated[int | None, Option(metavar="N", min=0, help="Features to show for each label. Default: 5.")] = None,
    label: Annotated[
        str | None, Option(metavar="LABEL", help="Show the features, or --weights, of this label alone.")
    ] = None,
    template: Annotated[bool, Option("--template", help="Print just the template, to copy and edit.")] = False,
    weights: Annotated[bool, Option("--weights", help="Print every weight, as CSV.")] = False,
) -> None:
    """Show a model's settings, template, strongest features and, if it has one, statistical summary."""
    from loglinear.interop.opening import open_model
    from loglinear.tasks.describing import describe, template_text, write_weights

    if template and weights:
        raise ValueError("give --template or --weights, not both")
    if top is not None and (template or weights):
        raise ValueError(f"--top does not apply to --{'template' if template else 'weights'}")
    if label is not None and template:
        raise ValueError("--label does not apply to --template")
    check_outputs([model])
    announce_compiling()
    fitted = open_model(model)
    if template:
        if not (text := template_text(fitted)):
            raise ValueError(f"{model} has no template")
        print(text.rstrip("\n"))
    elif weights:
        write_weights(fitted, sys.stdout, label)
    else:
        show(describe(fitted, top, label))
