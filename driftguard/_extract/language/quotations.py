"""Tells a user's own words from the words of others that they pasted in."""

from __future__ import annotations

import re

_QUOTE_START = re.compile(
    r"^ *+(?:-{2,}+ ?(?:original|forwarded)|begin forwarded|on [^\n]{4,120} wrote:"
    r"|(?:from|von|de): [^\n]{1,200}\n *+(?:to|sent|date|subject|an|betreff|para|asunto|objet):)",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTED_LINE = re.compile(r"^ *+>(?!>>)[^\n]*+", re.MULTILINE)
_QUOTED_MESSAGE = re.compile(
    r"\b(?:e-?mail|mail|message|note|letter|text|ticket|says|said|wrote|writes|got|received)\b"
    r"[^\n:\"]{0,60}+:\s*+(\"{3}[^\"]{30,4000}+\"{3}|\"[^\"]{30,4000}+\"|```[^`]{30,4000}+```)",
    re.IGNORECASE,
)
_RECEIVED = re.compile(r"\b(?:got|received|from|says|said|wrote|writes|sent me|came)\b", re.I)


def split_quotes(text: str) -> tuple[str, str]:
    """The user's own words, and the words of others that they pasted in."""
    quoted = []
    if start := _QUOTE_START.search(text):
        text, rest = text[: start.start()], text[start.start() :]
        quoted.append(rest)
    if ">" in text:
        quoted += (line.lstrip(" >") for line in _QUOTED_LINE.findall(text))
        text = _QUOTED_LINE.sub("", text)

    def cut(match: re.Match[str]) -> str:
        lead = match.string[max(0, match.start() - 40) : match.start(1)]
        if not _RECEIVED.search(lead):  # Text that the user dictates is their own.
            return match[0]
        quoted.append(match[1].strip('"`'))
        return match[0].removesuffix(match[1])

    if '"' in text or "```" in text:
        text = _QUOTED_MESSAGE.sub(cut, text)
    return text, "\n".join(quoted)
