"""A result's layout: which parts are whole fields, and which are free text.

The same data must read alike as JSON, YAML, a Python repr, a table or a page. Full parsers for
those would be too slow here, and would reject the cut-off and half-formed text that tools return.
"""

from __future__ import annotations

import json
import re

from driftguard._extract.data import word_list
from driftguard._extract.structure.leaves import Leaf, leaves

_KEY = r"[A-Za-z_][\w.-]{0,40}+"
# A line, and the lines after it that open no entry of their own.
_ENTRY = re.compile(
    rf"\n(( *+)(- ++)?+(?:({_KEY}):(?: ++|(?![^\n])))?+"
    rf"([^\n]*+(?:\n(?! *+(?:- |{_KEY}:(?![^ \n])))[^\n]*+)*+))"
)
_OPENS_AS_YAML = re.compile(rf"- |{_KEY}:\s")
_QUOTED = re.compile(
    r"""(?:'((?:[^'\\]|\\.)*+)'?|"((?:[^"\\]|\\.)*+)"?)(\s*+:)?|([{}])|([\w.]++)"""
)
_ESCAPE = re.compile(r"\\(?:\n *+\\?|u[\da-fA-F]{4}|x[\da-fA-F]{2}|.)")
_TAG = re.compile(r"<(/?[a-zA-Z][\w-]{0,20}+)((?:\s[^<>]{0,2000}+)?+)/?>")
_ATTRIBUTE = re.compile(r"""\b(href|src|action|alt|title|content)=["']([^"']*+)""")
_INLINE_TAGS = word_list("structure", "layout.inline_tags")
_CELL_END = re.compile(r"</t[dh]> ?")
_TABLE_TAG = re.compile(r"</?t(?:able|body|head|r|d|h)\b[^<>]{0,500}+> ?")
_NEXT_FIELD = re.compile(r"[.,;] ([A-Z]\w{1,20}+(?: \w{1,12}+){0,2}+): ")
_COLUMN_GAP = re.compile(r" {2,}")
_WRAPPER_KEYS = ("", "text", "content", "result", "output")
_ESCAPED = {"n": "\n", "t": " ", "r": "", "\n": ""}


def parts(text: str) -> list[Leaf]:
    """The values of a result, each with its key if it has one."""
    text = text.strip()
    if text[:1] in ("{", "["):
        try:
            return nested(leaves(json.loads(text))[0])
        except (ValueError, RecursionError):
            if text[:40].lstrip("[{ \n")[:1] in ("'", '"'):
                return _literals(text)
    if _OPENS_AS_YAML.match(text):
        return _entries(text)
    if text.startswith("<table") and (cells := _table(_without_tags(_as_rows(text)))):
        return cells
    if "</" in text or "/>" in text:
        return [Leaf("", _without_tags(text))]
    return _table(text) or [Leaf("", text)]


def nested(found: list[Leaf]) -> list[Leaf]:
    """Open up a wrapper, such as an MCP result, whose text is itself a document."""
    if len(found) > 4:
        return found
    opened: list[Leaf] = []
    for leaf in found:
        is_document = len(leaf.text) > 40 and leaf.key in _WRAPPER_KEYS
        opened += parts(leaf.text) if is_document else [leaf]
    return opened


def _entries(text: str) -> list[Leaf]:
    """YAML, and `key: value` lines generally. A deeper line continues the value above it."""
    entries: list[tuple[str, int, list[str]]] = []
    value: list[str] = []
    key, first_key, depth, record = "", "", -1, 0
    for whole, indent, dash, name, rest in _ENTRY.findall("\n" + text):
        if value and len(indent) > depth:
            value.append(whole)
            continue
        depth = len(indent) + len(dash) if name else len(indent)
        if name:
            first_key = first_key or name
            record += bool(dash) or name == first_key
        key = name.lower() or (key if dash else "")
        value = [rest] if rest.strip() else []
        entries.append((key, record, value))
    found: list[Leaf] = []
    for key, record, value in entries:
        text = "\n".join(value).strip()
        if not (text := _unfolded(text).strip() if "\n" in text else text):
            continue
        if text[0] == '"':
            text = _unescaped(text[1:].removesuffix('"'))
        elif text[0] == "'":
            text = text[1:].removesuffix("'").replace("''", "'")
        elif ": " in text and len(inline := _NEXT_FIELD.split(text)) > 3:
            pairs = zip((key, *inline[1::2]), inline[::2], strict=True)
            found += (Leaf(name.lower(), part, record) for name, part in pairs)
            continue
        found.append(Leaf(key, text, record))
    return found


def _unfolded(value: str) -> str:
    """A YAML value that runs over several lines, as its reader would see it."""
    lines = list(map(str.strip, value.split("\n")))
    if value[0] in "|>":
        return "\n".join(lines[1:])
    text = "\n".join(lines)
    if value[0] == '"':
        text = text.replace("\\\n\\", "").replace("\\\n", "")
    return "\n".join([piece.replace("\n", " ") for piece in text.split("\n\n")])


def _literals(text: str) -> list[Leaf]:
    """The values of a Python repr, or of JSON that is cut off."""
    found, key, record = [], "", 0
    for single, double, colon, brace, bare in _QUOTED.findall(text):
        if brace:
            record += 1
        elif colon:
            key = (single or double)[:48]
        else:
            found.append(Leaf(key, bare or _unescaped(single or double), record))
    return found


def _table(text: str) -> list[Leaf]:
    """The cells of CSV, TSV or aligned columns; nothing if the text is no table."""
    head, _, rest = text.partition("\n")
    if not rest or len(head) > 1000:
        return []
    delimiter = max(",\t|;", key=head.count)
    lines = rest.split("\n")
    if delimiter in head:
        import csv

        try:
            rows = list(csv.reader([head, *lines], delimiter=delimiter))
        except csv.Error:
            return []
    else:
        rows = [_COLUMN_GAP.split(line) for line in (head, *lines)] if "  " in head else [[]]
    names = [name.strip().lower() for name in rows[0]]
    if len(names) < 2 or any(name.count(" ") > 2 for name in names):
        return []
    if 2 * sum(len(row) == len(names) for row in rows[1:]) <= len(rows) - 1:
        return []
    found = []
    for record, row in enumerate(rows):
        if len(row) == len(names):
            cells = zip(names, map(str.strip, row), strict=True)
            found += [Leaf(name, cell, record) for name, cell in cells if cell]
        else:
            found.append(Leaf("", delimiter.join(row), record))
    return found


def _as_rows(table: str) -> str:
    table = _CELL_END.sub("\t", " ".join(table.split())).replace("\t</tr>", "\n")
    return _TABLE_TAG.sub("", table).strip()


def _without_tags(text: str) -> str:
    def replace(tag: re.Match[str]) -> str:
        shown = " ".join(value for _, value in _ATTRIBUTE.findall(tag[2])) if tag[2] else ""
        gap = " " if tag[1].lstrip("/").lower() in _INLINE_TAGS else "\n\n"
        return f"{gap}{shown}{gap}" if shown else gap

    text = _TAG.sub(replace, text)
    if "&" in text:
        import html

        return html.unescape(text)
    return text


def _unescaped(text: str) -> str:
    def replace(escape: re.Match[str]) -> str:
        code = escape[0][1:]
        if code[0] in "ux" and len(code) > 1:
            return chr(int(code[1:], 16))
        return _ESCAPED.get(code[0], code)

    return _ESCAPE.sub(replace, text) if "\\" in text else text
