"""From a stream of bytes, gzipped or not and in any Unicode encoding, to pieces of text."""

from __future__ import annotations

import codecs
import gzip
import io
import json
from collections.abc import Iterator
from typing import Any

UNDECODABLE = "\udc80"
"""Stands for bytes that are no text. Decoding good bytes never gives it."""
_PIECE = 1 << 16
_GZIP = b"\x1f\x8b"
_OTHER_PACKING = {b"PK\x03\x04": "zip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zX": "xz"}
_ERROR_HANDLER = "driftguard-undecodable"


def _replace_bad_bytes(error: Any) -> tuple[str, int]:
    return UNDECODABLE, error.end


codecs.register_error(_ERROR_HANDLER, _replace_bad_bytes)


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: io.BufferedIOBase) -> None:
        self._head, self._rest = head, rest

    def readinto(self, buffer: Any) -> int:
        data = self._head[: len(buffer)] or self._rest.read1(len(buffer))
        self._head = self._head[len(data) :]
        buffer[: len(data)] = data
        return len(data)


def pieces(stream: io.BufferedIOBase) -> Iterator[str]:
    """Yield a stream's text, with line feeds for line ends. Damage raises once it is reached."""
    head = stream.read(4)
    if packing := _OTHER_PACKING.get(head):
        raise OSError(f"it is packed with {packing}; unpack it, or use gzip")
    if head.startswith(_GZIP):
        stream = gzip.GzipFile(fileobj=_Rewound(head, stream), mode="rb")
        head = stream.read(4)
    letters = codecs.getincrementaldecoder(json.detect_encoding(head))(_ERROR_HANDLER)
    decoder = io.IncrementalNewlineDecoder(letters, translate=True)
    yield decoder.decode(head)
    while data := stream.read1(_PIECE):
        yield decoder.decode(data)
    yield decoder.decode(b"", final=True)
