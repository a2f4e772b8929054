"""A command's help, with its options under headings."""

from typing import Any

from typer.core import TyperCommand

_FEW = 15
# The parameter that opens each group. A command declares its options group by group.
_HEADINGS = {
    "format": "Reading the data",
    "template": "Features",
    "bins": "Features of tables",
    "ngrams": "Features of documents",
    "min_count": "The model",
    "c1": "Fitting",
    "dev": "Checking and tuning",
    "warm_start": "Long runs",
    "probabilities": "What to write",
    "decode": "Choosing labels",
    "n_jobs": "General",
}
_OWN_HEADINGS = {"evaluate": {"scheme": "Choosing labels", "help": "General"}}


class GroupedCommand(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.replace("{", "").replace("}", "") for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        heading, groups = "Arguments and options", dict[str, list[tuple[str, str]]]()
        headings = _HEADINGS | _OWN_HEADINGS.get(self.name or "", {})
        for parameter in self.get_params(ctx):
            if len(self.params) > _FEW:
                heading = headings.get(parameter.name or "", heading)
            if record := parameter.get_help_record(ctx):
                groups.setdefault(heading, []).append((record[0].partition(" <")[0], record[1]))
        for heading, records in groups.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=26)
