"""Which options of reading each format takes. Any other is refused, since it would have no effect."""

from collections.abc import Iterable

from loglinear.errors import InputError, Setting

FORMAT_OPTIONS = {
    "columns": ("label", "columns", "ignore", "header", "partial", "pins"),
    "conllu": ("label", "columns", "partial", "pins"),
    "token-lists": ("label", "columns", "label_names", "partial", "pins"),
    "token-rows": ("label", "columns", "sentence", "label_names", "header", "partial", "pins"),
    "parallel": ("partial", "pins"),
    "segmented": (),
    "slashed": ("partial", "pins", "gold"),
    "slashed-characters": ("gold",),
    "crfsuite": ("partial", "pins"),
    "spans": ("text", "offsets"),
    "csv": ("label", "text", "weight", "ignore", "header", "decimal", "thousands"),
    "parquet": ("label", "text", "weight", "ignore"),
    "xlsx": ("label", "text", "weight", "ignore", "header"),
    "jsonl": ("label", "text", "weight", "ignore"),
    "libsvm": (),
    "text": ("gold",),
    "fasttext": (),
    "folders": (),
    "events": ("counts", "gold"),
}
READING_OPTIONS = tuple(dict.fromkeys(name for names in FORMAT_OPTIONS.values() for name in names))


def check_format_options(format: str, given: Iterable[str]) -> None:
    """Refuse any of the options named in `given` that other formats take and this one does not."""
    for name in given:
        if name in READING_OPTIONS and name not in FORMAT_OPTIONS[format]:
            takers = ", ".join(each for each, names in FORMAT_OPTIONS.items() if name in names)
            raise InputError(Setting(name), f" does not apply to the {format} format, only to {takers}")
