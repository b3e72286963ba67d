"""Splits text into JSON records, however they are laid out, and finds its way past broken ones."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

from driftguard._traces.decoding import UNDECODABLE
from driftguard_core import TraceProblem, TraceRecord

MAX_RECORD = 32_000_000
MAX_NESTING = 200
TOO_LONG = f"the record is longer than the limit of {MAX_RECORD:,} characters"
TOO_DEEP = f"the record is nested deeper than the limit of {MAX_NESTING} levels"
_LEAST_WINDOW = 2048
# An error this near the end of the text may be a literal or an escape that is cut in two.
_LONGEST_TOKEN = 16
# Joined files have byte-order marks in the middle, and JSON text sequences have separators.
_GAP = re.compile(r"[\s\ufeff\x1a\x1e]*")
_INDENT = re.compile(r"[ \t\ufeff]*")
_OPENS_ARRAY = re.compile(r"\[\s*(?:[{\[\]]|$)")
_decode = json.JSONDecoder().raw_decode


class _Broken(NamedTuple):
    why: str
    lines_in: int = 0


class _Cursor:
    """A place in a text that is read as it is needed and forgotten once it is passed."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self._text, self._at = "", 0
        self.line, self.indent = 1, 0
        self.failure: Exception | None = None

    def peek(self, size: int, *, or_line: bool = False) -> str:
        """`size` characters unless the text ends, or with `or_line`, unless a line is at hand."""
        have = len(self._text) - self._at
        if have < size and not (or_line and self._text.find("\n", self._at) >= 0):
            parts = [self._text[self._at :]]
            try:
                for piece in self._pieces:
                    parts.append(piece)
                    have += len(piece)
                    if have >= size or (or_line and "\n" in piece):
                        break
            except (OSError, EOFError, zlib.error) as error:
                self.failure = error
            self._text, self._at = "".join(parts), 0
        return self._text[self._at : self._at + size]

    def advance(self, size: int) -> None:
        start, self._at = self._at, self._at + size
        if lines := self._text.count("\n", start, self._at):
            self.line += lines
            begin = self._text.rfind("\n", start, self._at) + 1
            self.indent = _length(_INDENT, self._text, begin)

    def skip_gap(self) -> str:
        """Move to the next character that counts, and return it; "" at the end."""
        while self.peek(1) and (size := _length(_GAP, self._text, self._at)):
            line = self.line
            self.advance(size)
            if self.line > line and self._at == len(self._text):  # The indent may go on.
                self.indent += _length(_INDENT, self.peek(_LEAST_WINDOW, or_line=True), 0)
        return self.peek(1)

    def take_line(self, most: int) -> str | None:
        """Move to the end of the line, and return what was passed unless it is over `most`."""
        parts, size = [], 0
        while self.peek(1):
            end = self._text.find("\n", self._at)
            length = (len(self._text) if end < 0 else end) - self._at
            if (size := size + length) <= most:
                parts.append(self._text[self._at : self._at + length])
            self._at += length
            if end >= 0:
                break
        return "".join(parts) if size <= most else None


class _Splitter:
    def __init__(self, pieces: Iterator[str]) -> None:
        self._cursor = _Cursor(pieces)
        self._window = _LEAST_WINDOW

    def __iter__(self) -> Iterator[TraceRecord | TraceProblem]:
        cursor, arrays = self._cursor, count(1)
        while first := cursor.skip_gap():
            line = cursor.line
            if first == ",":
                cursor.advance(1)
            elif _OPENS_ARRAY.match(cursor.peek(80, or_line=True)):
                yield from self._elements(next(arrays))
            elif first == "{":
                yield from self._record(None)
            elif (text := cursor.take_line(MAX_RECORD)) is None:
                yield TraceProblem(message=TOO_LONG, line=line)
            else:
                yield TraceRecord(value=text.replace(UNDECODABLE, "\ufffd"), line=line)
        if failure := cursor.failure:
            yield TraceProblem(message=f"cannot read on from here: {failure}", line=cursor.line)

    def _elements(self, array: int) -> Iterator[TraceRecord | TraceProblem]:
        cursor = self._cursor
        opened, indent, expected = cursor.line, cursor.indent, True
        cursor.advance(1)
        while first := cursor.skip_gap():
            if first in ",]":
                cursor.advance(1)
                if first == "]":
                    return
                expected = True
            elif not expected and cursor.line > opened and cursor.indent <= indent:
                break
            else:
                line, broken = cursor.line, False
                for item in self._record(array):
                    broken = isinstance(item, TraceProblem)
                    yield item
                if broken and (line == opened or not cursor.peek(1)):
                    return
                expected = broken
        yield TraceProblem(message="the array that begins here is cut off", line=opened)

    def _record(self, array: int | None) -> Iterator[TraceRecord | TraceProblem]:
        cursor = self._cursor
        line, indent = cursor.line, cursor.indent
        parsed = self._parse()
        if isinstance(parsed, _Broken):
            last = self._skip_broken(indent)
            span = f"; lines {line} to {last} were not read" if last > line else ""
            at = line + parsed.lines_in
            yield TraceProblem(message=parsed.why + span, line=at if at <= last else line)
            return
        value, text = parsed
        cursor.advance(len(text))
        if UNDECODABLE in text:
            at = line + text.count("\n", 0, text.index(UNDECODABLE))
            why = "some bytes are not valid text and were replaced; save the file as UTF-8"
            yield TraceProblem(message=why, line=at)
            value = _decode(text.replace(UNDECODABLE, "\ufffd"))[0]
        if text.count("{") + text.count("[") > MAX_NESTING and _too_deep(value):
            yield TraceProblem(message=TOO_DEEP, line=line)
        else:
            yield TraceRecord(value=value, line=line, array=array)

    def _parse(self) -> tuple[Any, str] | _Broken:
        """The window grows by a factor, so the work stays linear in the record's length."""
        window, self._window = self._window, _LEAST_WINDOW
        text, whole = self._cursor.peek(window, or_line=True), False
        while True:
            try:
                value, end = _decode(text)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos + _LONGEST_TOKEN > len(text)
                if whole or not cut:
                    what = error.msg.removesuffix(" at").removesuffix(" starting").lower()
                    return _Broken(f"the JSON is broken or cut off ({what})", error.lineno - 1)
            except RecursionError:
                return _Broken(TOO_DEEP)
            except ValueError:
                return _Broken("the record holds a number with too many digits")
            else:
                self._window = min(max(2 * end, _LEAST_WINDOW), MAX_RECORD)
                return value, text[:end]
            if len(text) >= MAX_RECORD:
                return _Broken(TOO_LONG)
            window = min(max(4 * len(text), _LEAST_WINDOW), MAX_RECORD)
            text = self._cursor.peek(window)
            whole = len(text) < window

    def _skip_broken(self, indent: int) -> int:
        """Move to the next line that can begin a record, and return the last line passed."""
        cursor = self._cursor
        while True:
            last = cursor.line
            cursor.take_line(0)
            first = cursor.skip_gap()
            if not first or cursor.indent < indent:
                return last
            if cursor.indent == indent and first not in '}]"':
                return last


def read_records(pieces: Iterator[str]) -> Iterator[TraceRecord | TraceProblem]:
    """Yield each record of a text that comes in pieces, or a problem for one that is broken."""
    return iter(_Splitter(pieces))


def _length(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() - start if match else 0


def _too_deep(value: object) -> bool:
    level: list[Any] = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
        if not level:
            return False
    return True
