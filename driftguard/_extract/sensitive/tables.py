"""Reads cells out of CSV, TSV, Markdown and SQL-client tables, and out of lists of rows."""

from __future__ import annotations

from driftguard._extract.sensitive.fields import field_of, fits
from driftguard._extract.sensitive.scan import Scan, Span, lazy

Cells = dict[str, list[Span]]
"""Where the values of each field stand."""

_LONGEST_HEADER = 1000
_DELIMITERS = "|│\t;,"
_CELLS = {
    delimiter: lazy(
        rf"""(?:^|{escaped}) *+[\[(]{{0,2}}"""
        rf"""(?:"([^"]{{0,512}})"|'([^']{{0,512}})'|([^{escaped}]*))"""
    )
    for delimiter, escaped in zip(_DELIMITERS, (r"\|", "│", r"\t", ";", ","), strict=True)
}
_ALIGNED_CELL = lazy(r"(\S+(?: \S+)*)")
_HEADING = lazy(r"(?:[^\W\d][\w .()/#$€£%'-]{0,40})?")
_STRING_OPENS = lazy(r""".*: ?["']""")
_RULE = lazy(r"[-+=|:─┼├┤ \r]{3,}")


def _split(text: str, start: int, end: int, delimiter: str) -> list[Span]:
    line = text[start:end]
    pattern = _CELLS.get(delimiter, _ALIGNED_CELL)()
    spans = []
    for match in pattern.finditer(line):
        group = match.lastindex or 0
        first = start + match.start(group)
        cell = match[group].rstrip(" \r*]}\"'") if group == 3 else match[group]
        spans.append((first + len(cell) - len(cell.lstrip("*")), first + len(cell)))
    return spans


def header(scan: Scan, at: int) -> tuple[list[str | None], str, int]:
    """The fields and delimiter of the line at `at`, and its end. No fields if it is no header."""
    text = scan.text
    start, end = scan.line(at, _LONGEST_HEADER)
    first, last = start, end
    # Inside JSON, the header is only the list or the string that holds the word.
    if (bracket := text.rfind("[", start, at)) >= 0 and text[bracket + 1] in "\"'":
        first, last = bracket, text.find("]", at, end) + 1 or end
    elif text.startswith("INSERT INTO", start):
        first, last = text.find("(", start, at) + 1 or start, max(text.find(")", at, end), at)
    elif opening := _STRING_OPENS().match(text, start, at):
        first = opening.end()
    line = text[first:last].strip()
    delimiter = next((sign for sign in _DELIMITERS if sign in line), "  ")
    if delimiter not in line or "=" in line:
        return [], "", end
    names = [text[a:b].strip("`") for a, b in _split(text, first, last, delimiter)]
    if 2 * sum(1 for name in names if _HEADING().fullmatch(name)) <= len(names):
        return [], "", end
    if any(name.replace(",", "").strip().isdigit() for name in names):
        # A phrase beside a number is a row of counts, whichever words it holds.
        names = [name if len(name.split()) < 3 else "" for name in names]
    fields = [field_of(name) if _HEADING().fullmatch(name) else None for name in names]
    return (fields if any(fields) else []), delimiter, end


def rows(scan: Scan, fields: list[str | None], delimiter: str, at: int) -> tuple[Cells, int]:
    """The cells that fit their columns in the rows after `at`, and where the table ends."""
    text = scan.text
    cells: Cells = {}
    while at < len(text):
        end = text.find("\n", at + 1)
        end = len(text) if end < 0 else end
        if not _RULE().fullmatch(text, at + 1, end):
            spans = _split(text, at + 1, end, delimiter)
            if len(spans) < max(len(fields) - 1, 2):
                return cells, at if end - at < _LONGEST_HEADER else end
            for field, (first, last) in zip(fields, spans, strict=False):
                if field and last - first <= 256 and fits(field, text[first:last]):
                    cells.setdefault(field, []).append((first, last))
        at = end
    return cells, at
