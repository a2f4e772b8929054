"""`loglinear inspect`"""

import itertools
import sys
from typing import Annotated

from typer import Option

from loglinear.cli import options as shared
from loglinear.cli.terminal import show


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
    from loglinear.explain.weight_lists import weight_list
    from loglinear.formats.rows.examples import write_csv
    from loglinear.reports.description import describe, template_text

    if template and weights:
        raise ValueError("give --template or --weights, not both")
    if template or weights:
        unused = {"top": top, "label": label if template else None}
        shared.refuse_unused(unused, tuple(unused), f"does not apply to --{'template' if template else 'weights'}")
    shared.check_outputs([model], {})
    opened = shared.opened(model, {})
    fitted = getattr(opened, "tagger", opened)
    chosen = None if label is None else {str(each): each for each in fitted.labels}.get(label, label)
    if chosen is not None:
        fitted.label_id(chosen)  # This refuses one that the model lacks.
    if template:
        if not (text := template_text(fitted)):
            raise ValueError(f"{model} has no template")
        print(text.rstrip("\n"))
    elif weights:
        listing = weight_list(fitted)
        write_csv(sys.stdout, [list(listing)])
        write_csv(sys.stdout, itertools.compress(listing.rows(), (chosen in (None, each) for each in listing["label"])))
    else:
        show(describe(fitted, top, chosen))
