"""Bringing the state of a model that an earlier release saved up to the present format version."""

from typing import Any


def migrate(state: dict[str, Any]) -> None:
    """Fill in, in place, what format version 1 left out and the rest of the file implies."""
    for part in state.get("features", ()):
        if part["kind"] == "template" and "penalties" not in part["state"]:
            # Only a ready-made template suggested a penalty other than 1, and the record has the one that it chose.
            record = state["settings"].get("record", {})
            suggested = record.get("parameters", {}).get("c2") == "auto" and record.get("c2") not in (None, 0, 1)
            part["state"]["penalties"] = {state["kind"]: record["c2"]} if suggested else {}
