"""Writing a model in another format."""

import os

import numpy as np

from loglinear.features.dicts import Items
from loglinear.features.template.ready_made import SETS
from loglinear.features.template.template import Template
from loglinear.features.union import parts_of
from loglinear.files import FilePath, replacing
from loglinear.interop import crfsuite_model
from loglinear.interop.opening import open_model
from loglinear.kernels.strings import Strings
from loglinear.models.base import FittedModel
from loglinear.models.taggers.crf import CRFModel
from loglinear.weights.table import WeightTable

_RULED_OUT = -100.0  # CRFsuite has no constraints, but no path survives this weight.
_OTHER_TABLES = {
    "edges": "weights of label pairs that depend on the input (B lines with macros)",
    "first": "weights for the first label of a sequence",
    "last": "weights for the last label of a sequence",
}


def convert(model: object, path: FilePath, to: str = "crfsuite") -> list[str]:
    """Write a fitted model, or the one in a file, for `"crfsuite"` or `"loglinear"`.

    Parameters
    ----------
    model : fitted estimator, fitted model or path
        The model. One that the format cannot hold is refused.
    path : path
        Where to write.
    to : {"crfsuite", "loglinear"}
        The format.

    Returns
    -------
    list of str
        A sentence for each thing that the format leaves behind.

    Examples
    --------
    >>> import loglinear as ll
    >>> crf = ll.CRF().fit([[{"word": "two"}, {"word": "eggs"}]], [["QTY", "NAME"]])
    >>> ll.convert(crf, "recipes.crfsuite")
    []
    >>> ll.load("recipes.crfsuite").predict([[{"word": "two"}, {"word": "figs"}]])
    [['QTY', 'NAME']]
    """
    if to not in ("crfsuite", "loglinear"):
        raise ValueError(f"a model can be converted to 'crfsuite' or 'loglinear', not {to!r}")
    if isinstance(model, str | os.PathLike):
        model = open_model(model)
    elif hasattr(model, "to_model"):
        model = model.to_model()
    if not isinstance(model, FittedModel):
        raise ValueError(f"expected a fitted model of loglinear or a path, not {model!r:.60}")
    if to == "loglinear":
        model.save(path)
        return []
    try:
        data = crfsuite_bytes(model)
    except ValueError as error:
        raise ValueError(f"CRFsuite's format cannot hold this model: {error}") from None
    with replacing(path) as stream:
        stream.write(data)
    assert isinstance(model, CRFModel)
    return _left_behind(model)


def crfsuite_bytes(model: FittedModel) -> bytes:
    """A CRF as the bytes of a CRFsuite model. A model that the format cannot hold is refused."""
    if not isinstance(model, CRFModel):
        raise ValueError(f"it is of the kind {model.kind!r}, and the format holds first-order CRFs only")
    for name in sorted(model.tables.keys() - {"nodes", "pairs", "matrix"}):
        if model.tables[name].values.any():
            raise ValueError(f"it has {_OTHER_TABLES.get(name, f'the weights {name!r}')}")
    if model.names.nodes.buckets:
        raise ValueError("its features are hashed into buckets, and have no names")
    count = len(model.states)
    attributes = model.names.nodes.strings
    nodes = model.tables.get("nodes") or WeightTable.full(np.zeros(attributes.size, bool), count)
    if model.features.column_count:
        names = [*model.names.nodes.names(), *model.features.column_names()]
        if len(set(names)) < len(names):
            raise ValueError("a dense column has the name of another feature")
        dense = WeightTable.of_dense(model.dense("matrix"))
        starts = np.append(nodes.starts[:-1], nodes.size + dense.starts)
        attributes = Strings.of(names)
        nodes = WeightTable(starts, np.append(nodes.cells, dense.cells), np.append(nodes.values, dense.values), count)
    pairs = model.dense("pairs")
    if model.recoding:  # Training relied on these constraints, so the weights alone would not keep to them.
        first, legal, last = model.recoding.masks()
        pairs = np.where(legal, pairs, _RULED_OUT)
        for attribute, mask in zip(_attributes_of_ends(model), (first, last), strict=False):
            cells = np.flatnonzero(~mask)
            rows = np.append(nodes.attributes(), np.full(len(cells), attribute))
            values = np.append(nodes.values, np.full(len(cells), _RULED_OUT))
            nodes = WeightTable.of_entries(rows, np.append(nodes.cells, cells), values, nodes.shape)
    return crfsuite_model.written(Strings.of(map(str, model.states)), attributes, nodes, WeightTable.of_dense(pairs))


def _attributes_of_ends(model: CRFModel) -> list[int]:
    """An attribute that just the first token of any sequence has, and one for the last, if the features have both."""
    found = (model.names.nodes.ids(Strings.of(each.attributes_of_ends)) for each in SETS.values())
    return next((ids.tolist() for ids in found if model.features.is_ready_made and ids.min() >= 0), [])


def _left_behind(model: CRFModel) -> list[str]:
    notes = []
    for part in parts_of(model.features):
        if isinstance(part, Template):
            notes.append(
                "The template is left behind: give CRFsuite each token's expanded U lines, "
                "as Template.attributes spells them."
            )
        elif part.column_count:
            notes.append(f"Dense features become attributes with values, named {part.column_names()[0]!r} and so on.")
        elif not isinstance(part, Items):
            notes.append(
                f"The features of the kind {part.kind!r} are left behind: give CRFsuite the attributes "
                "that they produce, as `loglinear inspect` names them."
            )
    if model.states != model.labels:
        notes.append("CRFsuite answers in the model's IOBES states. To keep your own labels, train without those.")
    if model.scheme is not None and not (model.recoding and _attributes_of_ends(model)):
        notes.append(f"The {model.scheme} constraint is left behind: CRFsuite may predict labels that break it.")
    if model.forbidden:
        notes.append("The forbidden pairs of labels are left behind: CRFsuite may predict them.")
    if not all(isinstance(label, str) for label in model.labels):
        notes.append("The labels become strings.")
    return list(dict.fromkeys(notes))
