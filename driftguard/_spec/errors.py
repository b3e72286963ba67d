"""The error of a bad spec, and advice on a name that was mistyped."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from difflib import get_close_matches

_MOST_LISTED = 20


class SpecError(ValueError):
    """A spec, a learned model or an observation cannot be used."""


def advice(name: object, known: Iterable[object], kind: str) -> str:
    names = sorted(map(str, known))
    if close := get_close_matches(str(name).lower(), names, n=1):
        return f"did you mean {close[0]!r}?"
    listed = ", ".join(repr(name[:40]) for name in names[:_MOST_LISTED])
    return f"the {kind} are {listed}" if names else f"there are no {kind}"


def check_known(names: Iterable[object], known: Collection[str], kind: str, where: str) -> None:
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise SpecError(
                f"unknown {kind} {name!r} in {where}; {advice(name, known, kind + 's')}"
            )


def check_count(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise SpecError(f"{name} must be a whole number from 0 up, not {value!r}")
