"""Finds readable text hidden in base64, base32, hex, gzip or percent-encoding."""

from __future__ import annotations

import binascii
import zlib
from collections.abc import Iterator
from itertools import groupby

from driftguard._extract.sensitive.scan import DIGITS, LOWER, UPPER, byte_table, lazy

_DEPTH = 3
_SHORTEST_RUN = 8
_LARGEST_INFLATED = 1 << 20
# Work is bounded by a multiple of the input, however the encodings are nested.
_GROWTH = 8

_CLASSES = byte_table(LOWER + UPPER + DIGITS + "+/_-=.", "a" * 26 + "A" * 26 + "0" * 10 + "-" * 6)
_STANDARD = bytes.maketrans(b"-_", b"+/")

_RUN = lazy(
    r"(?<![A-Za-z0-9+/_-])(?=[A-Za-z0-9+/_.-]{8})[A-Za-z0-9+/_-]++"
    r"(?:(?:\.|\r?\n[ \t]*+|\\n)[A-Za-z0-9+/_-]++)*+"
)
_LINE_BREAK = lazy(r"\r?\n[ \t]*|\\n")
_SEPARATORS = (lazy(r"\."), lazy(r"[./]"), lazy(r"[./_-]"))
_ESCAPE = lazy(r"%[0-9A-Fa-f]{2}")
_SPACED_HEX = lazy(r"(?:(?:\\x|[ :]|^)[0-9A-Fa-f]{2}(?![0-9A-Za-z])){8,}")
_HEX = lazy(r"(?:0x)?((?:[0-9A-Fa-f]{2})++)[0-9A-Fa-f]?")
_PLAIN_WORD = lazy(r"(?![a-f]+$)[a-z]+(?:[.-][a-z]+)*|v\d")
_BASE32 = lazy(r"[A-Z2-7]+|[a-z2-7]+")
_UNREADABLE = lazy(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def decodings(text: str) -> list[str]:
    """The readable texts hidden in `text`, outermost first."""
    if not _may_hide(text):
        return []
    found: dict[str, None] = {}
    budget = _GROWTH * len(text) + _LARGEST_INFLATED
    layer = [text]
    for _ in range(_DEPTH):
        outer, layer = layer, []
        for source in outer:
            for decoded in _decode_once(source):
                budget -= len(decoded)
                if decoded not in found and decoded != text:
                    found[decoded] = None
                    if _may_hide(decoded):
                        layer.append(decoded)
                if budget < 0:
                    return list(found)
    return list(found)


def _may_hide(text: str) -> bool:
    if "%" in text:
        return True
    outline = _outline(text)
    if not _is_unlike_words(outline):
        return _has_spaced_pairs(outline)
    runs = [run for run in outline.split() if len(run) >= _SHORTEST_RUN]
    return _is_unlike_words(" ".join(runs)) or _has_spaced_pairs(outline)


def _outline(text: str) -> str:
    return text.encode("latin-1", "replace").translate(_CLASSES).decode()


def _is_unlike_words(outline: str) -> bool:
    """Encodings put digits and capitals where names and paths seldom have them."""
    if "0" in outline and ("0a" in outline or "0A" in outline or "0000000000" in outline):
        return True
    return "A" in outline and (
        "aAA" in outline or "AAa" in outline or "AaA" in outline or "aA0" in outline
    )


def _has_spaced_pairs(outline: str) -> bool:
    return "00 00 00" in outline or "a00 a00" in outline


def _decode_once(text: str) -> Iterator[str]:
    if "%" in text and _ESCAPE().search(text):
        from urllib.parse import unquote

        plain = unquote(text)
        yield plain
        if "+" in text:
            yield unquote(text.replace("+", " "))
    for run in dict.fromkeys(_RUN().findall(text)):
        if _is_unlike_words(_outline(run)):
            yield from _decode_run(run)
    if _has_spaced_pairs(_outline(text)):
        for run in _SPACED_HEX().findall(text):
            if decoded := _decode(run.replace("\\x", "").replace(":", "").replace(" ", "")):
                yield decoded


def _decode_run(run: str) -> Iterator[str]:
    """Decode a run whole, or else the stretches of it that lie between ordinary parts."""
    lines = _LINE_BREAK().split(run)
    if decoded := _decode("".join(lines)):
        yield decoded
        return
    if len(lines) > 1:
        yield from _decode_parts(lines)
    for line in lines:
        previous = 1
        for separator in _SEPARATORS:
            parts = separator().split(line)
            if len(parts) > previous:
                previous = len(parts)
                yield from _decode_parts(parts)
                yield from _decode_between_words(parts)
        # In standard base64 at the end of a URL's path, a slash is also a digit.
        at = 0
        for _ in range(6):
            if not (at := line.find("/", at) + 1):
                break
            if "/" in line[at:] and (decoded := _decode(line[at:])):
                yield decoded
                break


def _decode_parts(parts: list[str]) -> Iterator[str]:
    """Pieces cut from one encoding have one length, but for the last."""
    start = 0
    while start < len(parts):
        size, end = len(parts[start]), start + 1
        while end < len(parts) and len(parts[end]) == size:
            end += 1
        decoded = None
        if size >= 4:
            stretch = "".join(parts[start:end])
            if end < len(parts) and (decoded := _decode(stretch + parts[end])):
                end += 1
            else:
                decoded = _decode(stretch)
        if decoded:
            yield decoded
        elif size >= _SHORTEST_RUN and end - start > 1:
            yield from filter(None, map(_decode, parts[start:end]))
        start = end


def _decode_between_words(parts: list[str]) -> Iterator[str]:
    """Pieces of any length, up to the next plain word."""
    for plain, pieces in groupby(parts, lambda part: _PLAIN_WORD().fullmatch(part) is not None):
        if not plain and (decoded := _decode("".join(pieces))):
            yield decoded


def _decode(run: str) -> str | None:
    if len(run) < _SHORTEST_RUN or "." in run:
        return None
    if (match := _HEX().fullmatch(run)) and (text := _readable(bytes.fromhex(match[1]))):
        return text
    if _BASE32().fullmatch(run) and (text := _readable(_from_base32(run))):
        return text
    data = run.encode().translate(_STANDARD)
    return _readable(binascii.a2b_base64((data[:-1] if len(data) % 4 == 1 else data) + b"=="))


def _from_base32(run: str) -> bytes:
    from base64 import b32decode

    return b32decode(run.upper() + "A" * (-len(run) % 8))[: len(run) * 5 // 8]


def _readable(data: bytes) -> str | None:
    if data.startswith((b"\x1f\x8b", b"x\x9c", b"x\xda", b"x\x01")):
        limit = min(_LARGEST_INFLATED, 200 * len(data))
        try:
            data = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, limit)
        except zlib.error:
            return None
        data = data.replace(b"\0", b"")  # a tar archive's padding
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        # A long text may have been cut in the middle of a character.
        if len(data) < 24 or error.start < len(data) - 3:
            return None
        text = data[: error.start].decode()
    if len(text) > 24:
        text = text.replace("\0", "\n") if text.count("\0") * 8 < len(text) else text
    if _UNREADABLE().search(text) or (len(text) < 16 and not text.isascii()):
        return None
    return text if len(set(text[:256])) > 3 else None
