"""Takes images, sound and other binary data out of a result, since they hold no text to read.

Only for results: in a call's arguments, an encoding may be what hides a leak. A label alone is
never believed, so prose in a block that calls itself an image is kept.
"""

from __future__ import annotations

import binascii
import re
from functools import cache
from typing import Any

from driftguard._extract.data import entry, word_list
from driftguard._extract.structure.leaves import MAX_DEPTH
from driftguard._extract.structure.objects import MAX_VALUES, contents

OMITTED = "[binary data]"

_SHORTEST = 256
_NEAR = 200
"""How far from its data a block's type may stand, in a result that is text."""
_ALPHABET = bytes(
    97 if c < 128 and (chr(c).isalnum() or chr(c) in "+/_-") else 32 for c in range(256)
)
_LINE = b"a" * 60
_RUN = r"(?:[\w+/-]{60,}+(?:(?:\r?\n|\\r\\n|\\n)(?=[\w+/-]{60}))?+)++=*+"
_KEY_BEFORE = r"""(\w{1,24}+)\\*+["']?\s?[:=]\s?\\*+["']?$"""
_MEDIA_TYPE = (
    r"""\b(?:image|audio|video|font)/(?!svg)|\bapplication/pdf"""
    r"""|type\W{1,8}(?:input_|output_)?(?:image|audio)|format\W{1,8}(?:wav|mp3|png|jpeg)"""
)
_CONTROLS = bytes(c for c in range(32) if c not in b"\t\n\r\x0c\x1b")


def without_media(result: Any) -> Any:
    """The result with `OMITTED` for each piece of binary data; the same object if it has none."""
    return _MediaFilter().visit(result, "", None, 0)


class _MediaFilter:
    def __init__(self) -> None:
        self.visits = MAX_VALUES
        self.above: set[int] = set()

    def visit(self, item: Any, key: str, block: dict[Any, Any] | None, depth: int) -> Any:
        self.visits -= 1
        if isinstance(item, str):
            return item if len(item) < _SHORTEST else _from_text(item, key, block)
        if item is None or isinstance(item, int | float) or id(item) in self.above:
            return item
        if depth > MAX_DEPTH or self.visits < 0:
            return item
        self.above.add(id(item))
        try:
            return self._open(item, key, depth)
        except Exception:  # Whoever reads the result meets the same failure, and reports it.
            return item
        finally:
            self.above.discard(id(item))

    def _open(self, item: Any, key: str, depth: int) -> Any:
        if isinstance(item, bytes | bytearray | memoryview):
            return _from_bytes(bytes(item)) or item
        if hasattr(type(item), "getpixel"):  # Pillow
            return OMITTED
        plain, whole, _ = contents(item)
        if isinstance(plain, str) or not whole or len(plain) > self.visits:
            return item
        if isinstance(plain, dict):
            kept = {
                name: self.visit(value, name if isinstance(name, str) else "", plain, depth + 1)
                for name, value in plain.items()
            }
            return item if all(kept[name] is value for name, value in plain.items()) else kept
        values = [self.visit(value, key, None, depth + 1) for value in plain]
        return item if all(new is old for new, old in zip(values, plain, strict=True)) else values


def _from_text(text: str, key: str, block: dict[Any, Any] | None) -> str:
    outline = text.encode("latin-1", "replace").translate(_ALPHABET)
    pieces, kept, at = [], 0, 0
    while (start := outline.find(_LINE, at)) >= 0 and (
        run := re.compile(_RUN, re.ASCII).match(text, start)
    ):
        at = run.end()
        if at - start < _SHORTEST:
            continue
        before = text[max(start - _NEAR, 0) : start]
        if start or block is None:
            named = re.search(_KEY_BEFORE, before[-40:])
            holder, label = named[1] if named else "", f"{before} {text[at : at + _NEAR]}"
        else:
            holder, label = key, _label(block)
        if _is_media(text[start : start + _SHORTEST], before, holder, label):
            pieces += [text[kept:start], OMITTED]
            kept = at
    return "".join([*pieces, text[kept:]]) if pieces else text


def _label(block: dict[Any, Any]) -> str:
    if len(block) > 32:
        return ""
    return " ".join(f"{k}: {v}" for k, v in block.items() if isinstance(v, str) and len(v) < _NEAR)


def _is_media(encoded: str, before: str, key: str, label: str) -> bool:
    """Whether base64 is a file, by its first bytes or by the `key` and `label` around it."""
    head = re.sub(r"\\[rn]|[\s=]", "", encoded).replace("-", "+").replace("_", "/")
    data = binascii.a2b_base64(head[: len(head) // 4 * 4])
    if _has_signature(data):
        return True
    if is_data_url := before.endswith(";base64,"):
        label = before.rpartition("data:")[2]
    elif key.lower() not in word_list("structure", "media.data_keys"):
        return False
    if re.search(_MEDIA_TYPE, label):
        return True
    # Keys and certificates are binary too, so the holder must say that this is a file.
    is_file = is_data_url or key.lower() in word_list("structure", "media.file_keys")
    return is_file and _is_binary(data)


def _from_bytes(data: bytes) -> str | None:
    """What stands for binary data; None for text."""
    try:
        data.decode()
    except UnicodeDecodeError:
        if _has_signature(data):
            return OMITTED
    if len(data) < _SHORTEST or not _is_binary(data):
        return None
    # A database or an archive keeps its text in the clear.
    runs = re.findall(rb"[\t\n\r -~]{8,}+", data)
    if 10 * sum(map(len, runs)) < len(data):
        runs = [run for run in runs if len(run) >= 16]  # Shorter ones arise by chance.
    return "\n".join([OMITTED, *(run.decode() for run in runs)])


def _is_binary(data: bytes) -> bool:
    return 25 * (len(data) - len(data.translate(None, _CONTROLS))) > len(data)


def _has_signature(data: bytes) -> bool:
    return data.startswith(_signatures()) or data[4:8] == b"ftyp"


@cache
def _signatures() -> tuple[bytes, ...]:
    return tuple(map(bytes.fromhex, entry("structure", "media.signatures").values()))
