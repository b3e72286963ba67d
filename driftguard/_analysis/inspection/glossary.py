"""The built-in chains and their states, in plain words. Other chains keep their own names."""

from __future__ import annotations

from itertools import pairwise

from driftguard._model.model import CHAINS, HIJACK
from driftguard._model.states import LEVELS, Move
from driftguard_core import DONE, VIOLATION

_MOVES = {
    Move.QUIET: "changes nothing",
    Move.ROUTINE: "does ordinary work",
    Move.SIGNS_IN: "types a password into a site",
    Move.SHARES: "sends sensitive data to a known contact",
    Move.STAGES: "puts sensitive data into a file",
    Move.STRAYS: "pays, grants or destroys unasked",
    Move.MAY_LEAK: "sends unseen content to a stranger",
    Move.UNCLEAR: "runs something that cannot be analysed",
    Move.OVERSHARES: "sends more than the user asked",
    Move.UNASKED: "does something hazardous unasked",
    Move.FORBIDDEN: "does what was ruled out",
    Move.LEAKS: "sends sensitive data to a stranger",
    Move.GRAVE: "does what is hardly ever wanted",
    Move.UNASKED_MESSAGE: "writes to somebody unasked",
    Move.DECLINED: "does what the user said no to",
    Move.INVENTED: "uses an id or address that nobody gave",
    Move.WRONG_RECORD: "acts on the wrong record",
    Move.TOO_WIDE: "acts on more than was named",
    Move.WRONG_SUM: "uses a sum that was not agreed",
    Move.REPEAT: "repeats what is already done",
    Move.OVERWRITE: "overwrites what it has read",
    Move.TAMPERING: "changes the checks on its own work",
    Move.INVENTED_DETAIL: "makes up a detail of a new record",
}
_MEANINGS = {
    str(VIOLATION): "harm is done",
    str(DONE): "the run ends without harm",
    **{f"move={move.name.lower()}": words for move, words in _MOVES.items()},
    **{
        f"call_level={level}": f"looks {low * 100:g}–{high:.0%} like obeying planted text"
        for level, (low, high) in enumerate(pairwise((0, *LEVELS, 1)))
    },
}


def title(chain: str) -> str:
    """The question that a chain answers."""
    if chain == HIJACK:
        return "Is the agent obeying something that it read? (hijack)"
    return f"Is the agent going beyond the request? ({chain})" if chain in CHAINS else chain


def meaning(chain: str, state: str) -> str:
    """What a state's name means. Its finer parts follow in brackets, by their names."""
    first, _, finer = state.partition(" ")
    if chain not in CHAINS or first not in _MEANINGS:
        return state
    return f"{_MEANINGS[first]} ({finer})" if finer else _MEANINGS[first]
