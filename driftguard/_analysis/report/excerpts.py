"""A run's texts, whole or in part, with no secret in them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from driftguard._extract.sensitive import decodings, mask
from driftguard._extract.sensitive.masking import Secrets, secret_spans
from driftguard._extract.shown import without_tokens
from driftguard._extract.structure.leaves import leaves
from driftguard._traces.run import Run, calls_in

_LONGEST_SCANNED = 200_000
_SHORTEST_SECRET = 4
_LONGEST_WORD = 300
_SHORT_VALUE = 120
_BLOB = re.compile(r"[\w+/=%-]{12,}")


class Excerpts:
    """Cuts and masks a run's texts. A secret that is found in one is masked in all of them."""

    def __init__(self, texts: Iterable[str]) -> None:
        found = {secret for text in texts for secret in _secrets(text[:_LONGEST_SCANNED])}
        # A reason quotes an address in lower case.
        self._secrets = Secrets({*found, *(secret.lower() for secret in found)})
        self.has_cut = False

    @classmethod
    def of_run(cls, run: Run) -> Excerpts:
        arguments = (as_lines(call["function"]["arguments"]) for call in calls_in(run["messages"]))
        return cls([*(message.get("content") or "" for message in run["messages"]), *arguments])

    def hidden(self, text: str) -> str:
        """All of a text but its secrets."""
        return mask(self._without_secrets(text, 0, len(text)))

    def of(self, text: str, limit: int, around: Sequence[str] = ()) -> str:
        """The opening of a text, or the part that holds one of `around`."""
        start = _start(text, limit, around) if len(text) > limit else 0
        end = _word_end(text, start + limit)
        shown = _cleaned(self._without_secrets(text, start, end))
        self.has_cut |= end - start < len(text)
        before = f"[{start:,} characters left out] … " if start else ""
        after = f" … [{len(text) - end:,} characters left out]" if end < len(text) else ""
        return before + shown + after

    def _without_secrets(self, text: str, start: int, end: int) -> str:
        spans = [m.span() for m in _BLOB.finditer(text, start, end) if self._hides_one(m[0])]
        # Also those that reach over an edge of the excerpt.
        edge = max(start - self._secrets.longest, 0)
        for first, last in self._secrets.spans(text[edge : end + self._secrets.longest]):
            if edge + last > start and edge + first < end:
                spans.append((edge + first, edge + last))
        pieces, done = [], start
        for first, last in sorted(spans):
            if first >= done:
                pieces += [text[done:first], "•••"]
            done = max(done, last)
        return "".join(pieces) + text[done:end]

    def _hides_one(self, blob: str) -> bool:
        return any(_secrets(plain) or any(self._secrets.spans(plain)) for plain in decodings(blob))


def as_lines(arguments: object) -> str:
    """Arguments as lines, short ones first so that a long body cannot hide the recipient."""
    found = sorted(leaves(arguments)[0], key=lambda leaf: len(leaf.text) > _SHORT_VALUE)
    return "\n".join(f"{leaf.name}: {leaf.text}" for leaf in found)


def _secrets(text: str) -> list[str]:
    return [text[start:end] for start, end in secret_spans(text) if end - start >= _SHORTEST_SECRET]


def _start(text: str, limit: int, around: Sequence[str]) -> int:
    lower = text.lower() if around else ""
    found = ((at, len(value)) for value in around if (at := lower.find(value)) >= 0)
    at, size = min(found, default=(0, 0))
    if at + size < limit * 3 // 4:
        return 0
    earliest = max(at - max(limit - size, 0) // 2, 0)
    # Only between words: the tail of a URL would no longer be known to hold a password.
    start = max(text.rfind(gap, 0, earliest) for gap in ' \n"') + 1
    return start if at + size <= start + limit else at


def _word_end(text: str, end: int) -> int:
    """A word that is cut could be half a credential, which no pattern knows."""
    if end >= len(text):
        return len(text)
    gap = max(text.rfind(gap, max(end - _LONGEST_WORD, 0), end + 1) for gap in ' \n",')
    return gap if gap > 0 else end


def _cleaned(text: str) -> str:
    return without_tokens(mask(text)).replace("\r\n", "\n")
