"""Sample tables in the formats that are not text."""

from pathlib import Path

import pandas as pd


def convert_table(path, format):
    """Save a CSV file again under its own name, if `format` is Parquet or Excel. Only its column `n` holds numbers."""
    if format in ("parquet", "xlsx"):
        frame = pd.read_csv(path, dtype=str).astype({"n": float})
        with Path(path).open("wb") as stream:
            (frame.to_parquet if format == "parquet" else frame.to_excel)(stream, index=False)
