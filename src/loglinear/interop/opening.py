"""Opening a model file, whichever tool wrote it."""

import importlib
from codecs import BOM_UTF8, BOM_UTF16_LE
from pathlib import Path
from typing import Any

from loglinear.errors import InputError
from loglinear.files import FilePath
from loglinear.models.base import FittedModel
from loglinear.models.file import MAGIC
from loglinear.models.loading import model_from_bytes

_HEAD_BYTES = 64

# How each tool's files start, and the module that reads them, which is imported when it is needed.
_FOREIGN = {
    b"lCRF": ("CRFsuite", "crfsuite_model"),
    b"version: ": ("CRF++", "crfpp_model"),
    b"#mdl#": ("Wapiti", "wapiti_model"),
    b"solver_type": ("LIBLINEAR", "liblinear_model"),
}
_REFUSED = {
    b"d\0\0\0": "it is a binary CRF++ model; open the MODEL.txt that `crf_learn -t` writes beside it, "
    "or train again from the same template with `loglinear train`",
    b"svm_type": "it is a LIBSVM model, an SVM; train again as a logistic regression",
    b"#txt,maxent": "it is a model of the maxent toolkit; train again as a maximum entropy classifier",
    MAGIC.rstrip(): "it is damaged: its line ends were changed, as by Git or FTP in text mode; copy it again as binary",
    b"version https://git-lfs": "it is a pointer of Git LFS; fetch the model with `git lfs pull`",
    BOM_UTF16_LE: "it is UTF-16 text; save it as UTF-8",
    b"\x1f\x8b": "it is compressed; unpack it with gunzip first",
    b"\x80": "it looks like a pickle, which can run code and so is never opened; if it holds a CRF of "
    "sklearn-crfsuite, unpickle it yourself and open the file `crf.modelfile.name`",
}


def open_model(path: FilePath, features: Any = None, tokenizer: Any = None) -> FittedModel:
    """The fitted model in a file, without scikit-learn. `features` and `tokenizer` give back its Python code.

    The file may be ours, or a model of CRFsuite, CRF++ (as text), Wapiti or LIBLINEAR.

    >>> header = "solver_type L2R_LR\\nnr_class 2\\nlabel 1 -1\\nnr_feature 1\\nbias -1\\n"
    >>> _ = Path("m").write_text(header + "w\\n0.5\\n")
    >>> open_model("m").predict([[2.0], [-2.0]])
    [1, -1]
    """
    data = read_if_it_starts(path, MAGIC, *_FOREIGN)
    try:
        return parse_model(data, features, tokenizer)
    except ValueError as error:
        raise InputError(f"cannot open {path}: ", error) from None


def read_if_it_starts(path: FilePath, *starts: bytes) -> bytes:
    """All of a file that starts in one of these ways. Of any other, which may be huge, just the first bytes."""
    with Path(path).open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
        if not head.removeprefix(BOM_UTF8).startswith(starts):
            return head
        # Joining would copy the whole file, so only a pipe, which cannot be read again, pays for that.
        return Path(path).read_bytes() if Path(path).is_file() else head + stream.read()


def parse_model(data: bytes, features: Any = None, tokenizer: Any = None) -> FittedModel:
    if data.startswith(MAGIC):
        return model_from_bytes(data, features, tokenizer)
    if not (data := data.removeprefix(BOM_UTF8)):  # An editor may have added the mark to a text model.
        raise ValueError("it is empty")
    for start, (tool, module) in _FOREIGN.items():
        if data.startswith(start):
            if features is not None or tokenizer is not None:
                raise ValueError(f"it is a {tool} model, which takes no features= or tokenizer=")
            try:
                return importlib.import_module(f"loglinear.interop.{module}").read(data)
            except ValueError as error:
                raise InputError(f"as a {tool} model, ", error) from None
    others = ", ".join(tool for tool, _ in _FOREIGN.values())
    reasons = (reason for start, reason in _REFUSED.items() if data.startswith(start))
    raise ValueError(next(reasons, f"it is not a loglinear model, nor one of {others}"))
