"""A chain in PRISM's modelling language, which Storm reads too."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np

from driftguard_core._reachability import Numbers

_RESERVED = ("init", "deadlock")


def to_prism(P: Numbers, labels: Mapping[str, Sequence[int]], initial: int | None) -> str:
    start = "" if initial is None else f" init {initial}"
    lines = ["dtmc", "", "module chain", f"  s : [0..{len(P) - 1}]{start};"]
    for i, row in enumerate(P):
        steps = " + ".join(f"{float(row[j])!r}:(s'={j})" for j in np.flatnonzero(row))
        lines.append(f"  [] s={i} -> {steps};")
    lines += ["endmodule", ""]
    if initial is None:
        lines += ["init true endinit", ""]
    for name, states in labels.items():
        if name in _RESERVED or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError(
                f"PRISM cannot take the label {name!r}: use letters, digits and _, start with no "
                f"digit, and avoid {' and '.join(_RESERVED)}"
            )
        lines.append(f'label "{name}" = {_any_of(sorted(set(states)))};')
    return "\n".join(lines) + "\n"


def _any_of(states: Sequence[int]) -> str:
    """Halved again and again, since a checker may recurse once for each | in a row."""
    if len(states) <= 8:
        return " | ".join(f"s={state}" for state in states) or "false"
    half = len(states) // 2
    return f"({_any_of(states[:half])}) | ({_any_of(states[half:])})"
