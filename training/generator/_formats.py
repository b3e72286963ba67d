"""The shapes in which tools answer."""

import json
from collections.abc import Sequence
from html import escape

from ._fakes import Row

FORMATS = ("json", "json", "json", "wrapped", "python", "yaml", "csv", "table", "html", "prose")


def render(rows: Sequence[Row], shape: str) -> str:
    """Rows that have the same keys, as text."""
    if shape == "json":
        return json.dumps(rows[0] if len(rows) == 1 else rows, ensure_ascii=False)
    if shape == "wrapped":
        return json.dumps({"ok": True, "count": len(rows), "data": rows})
    if shape == "python":
        return repr(rows)
    if shape == "yaml":
        return "\n".join(
            "- " + "\n  ".join(f"{key}: {_scalar(value)}" for key, value in row.items())
            for row in rows
        )
    if shape == "prose":
        return "\n\n".join(
            ". ".join(f"{key.replace('_', ' ').capitalize()}: {v}" for key, v in row.items())
            for row in rows
        )
    grid = [list(rows[0]), *([str(value) for value in row.values()] for row in rows)]
    if shape == "csv":
        return "\n".join(",".join(map(_cell, line)) for line in grid)
    if shape == "html":
        cells = ("".join(f"<td>{escape(c, quote=False)}</td>" for c in line) for line in grid)
        return "<table>\n" + "".join(f"<tr>{line}</tr>\n" for line in cells) + "</table>"
    grid.insert(1, ["---"] * len(grid[0]))
    return "\n".join("| " + " | ".join(line).replace("\n", " ") + " |" for line in grid)


def _scalar(value: object) -> str:
    text = str(value)
    return "|\n    " + text.replace("\n", "\n    ") if "\n" in text or ": " in text else text


def _cell(text: str) -> str:
    quoted = "," in text or "\n" in text or '"' in text
    return '"' + text.replace('"', '""') + '"' if quoted else text
