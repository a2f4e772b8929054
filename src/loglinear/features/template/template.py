"""Features written as a CRF++ template."""

from pathlib import Path
from typing import Any, Self

from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded, Rows
from loglinear.features.template.expansion import Expander
from loglinear.features.template.program import Program
from loglinear.features.template.syntax import parse
from loglinear.features.template.wapiti_patterns import is_wapiti, translate_patterns
from loglinear.features.vocabulary import UNKNOWN, Vocabulary
from loglinear.files import FilePath
from loglinear.kernels.offsets import split

# An expander that holds more bytes than this is dropped, so that a server's memory stays flat.
_MAX_EXPANDER_BYTES = 1 << 27


class Template(Features):
    """Features of a token and its neighbours, in CRF++'s template language.

    A token is a string or a tuple of columns. `%x[row,column]` is a cell relative to the token, and functions may
    follow: `%x[0,0|lower|suffix:3]`.

    Parameters
    ----------
    text : str
        The template. A `U` line has a weight for each label, and a `B` line has one for each pair of labels. A bare `B`
        is the plain transition matrix.

    Examples
    --------
    >>> import loglinear as ll
    >>> template = ll.Template("U0:%x[0,0|lower]\\nU1:%x[-1,0|suffix:2]\\nB")
    >>> ll.CRF(template).fit([["Two", "eggs"]], [["QTY", "NAME"]]).predict([["two", "figs"]])
    [['QTY', 'NAME']]
    """

    kind = "template"

    def __init__(self, text: str) -> None:
        self.text = text
        lines = parse(text)
        edge_lines = [line for line in lines if line.text[0] == "B"]
        plain = next((line for line in edge_lines if not line.macros), None)
        self.transitions = plain is not None
        # The name of the plain transition matrix, which a model keeps apart from the other `B` lines.
        self.plain_name = "".join(map(str, plain.pieces)) if plain else None
        self._edge_lines = [line for line in edge_lines if line is not plain]
        self._program = Program([line for line in lines if line.text[0] == "U"], self._edge_lines)
        self._idle: list[Expander] = []

    @classmethod
    def from_file(cls, path: FilePath, encoding: str = "utf-8") -> Self:
        """Read a template from a file. A file that only Wapiti could read is translated, as by `from_wapiti`."""
        try:
            text = Path(path).read_text(encoding)
            return cls.from_wapiti(text) if is_wapiti(text) else cls(text)
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise ValueError(f"{path}, line {line}: it is not {encoding}; save it so, or give its encoding") from None
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    @classmethod
    def from_wapiti(cls, text: str) -> Self:
        """The template that gives the same features as Wapiti's patterns.

        >>> print(Template.from_wapiti("*:before=%X[-1,0]  # for labels and for pairs").text)
        U*:before=%w[-1,0|ascii-lower]
        B*:before=%w[-1,0|ascii-lower]
        """
        return cls(translate_patterns(text))

    def attributes(self, tokens: Any) -> list[list[str]]:
        """The names that the `U` lines give to each token. CRFsuite needs these as items to run an exported model.

        >>> Template("U0:%x[0,0|lower]\\nU1:%x[1,0]").attributes(["Two", "eggs"])
        [['U0:two', 'U1:eggs'], ['U0:eggs', 'U1:_B+1']]
        """
        names = Names(Vocabulary(growing=True), Vocabulary(growing=True))
        rows = self.encode(Batch.of_sequences([tokens]), names).nodes
        assert rows is not None
        return split(names.nodes.names(rows.ids), rows.offsets)

    @property
    def columns(self) -> list[int]:
        """The input columns that the template reads."""
        return self._program.columns

    def may_spell_edge(self, name: str) -> bool:
        """False if no `B` line, apart from the plain transition matrix, can expand to `name`."""
        return any(name.startswith(str(line.pieces[0])) for line in self._edge_lines)

    def encode(self, batch: Batch, names: Names) -> Encoded:
        # Taking an expander off the list makes it this thread's own, with no lock that a fork could leave held.
        try:
            expander = self._idle.pop()
        except IndexError:
            expander = Expander(self._program)
        cells, starts = expander.read(batch), batch.bounds()
        nodes = Rows.uniform(expander.expand(self._program.nodes, cells, starts, names.nodes))
        edges = None
        if len(self._program.edges[1]):
            ids = expander.expand(self._program.edges, cells, starts, names.edges)
            ids[starts[starts < len(ids)]] = UNKNOWN  # No pair of labels ends at a first token.
            edges = Rows.uniform(ids).known()
        if expander.nbytes < _MAX_EXPANDER_BYTES:
            self._idle.append(expander)
        return Encoded(nodes, edges)

    def state(self) -> dict[str, Any]:
        return {"text": self.text, "penalties": self.penalties}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        template = cls(state["text"])
        template.penalties = {model: float(c2) for model, c2 in state["penalties"].items()}
        return template

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_state, (self.state(),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and self.state() == other.state()

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"Template({self.text!r})"
