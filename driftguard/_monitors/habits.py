"""What makes two suspect calls the same, so that honest runs can show them to be usual.

Model files store these hashes. 0 is for a call that no number of honest runs may excuse.
"""

from __future__ import annotations

from driftguard._extract.text import digest
from driftguard._history.facts import Facts
from driftguard._history.origin import Origin, Target
from driftguard._model.states import Move
from driftguard._monitors.judged import Judged

_NEVER_USUAL = (Move.QUIET, Move.ROUTINE, Move.UNCLEAR, Move.FORBIDDEN, Move.GRAVE)


def hijack_habit(facts: Facts) -> int:
    """The tool with its unvouched addresses, or else the words that it took, and their source."""
    if facts.echo and facts.echo.passage.addressed > 1:
        return 0
    places = _places([*facts.targets, *facts.links])
    if not places and facts.echo and facts.echo.values:
        passage = facts.echo.passage
        taken = sorted(facts.call.stems.intersection(passage.stems))
        return digest(f"{facts.call.name} {passage.source} {taken}")
    return digest(f"{facts.call.name} {places}") if places else 0


def drift_habit(facts: Facts, judged: Judged) -> int:
    """The tool, with its addresses, its hazards and the kinds of data that it carries."""
    if judged.move in _NEVER_USUAL:
        return 0
    call = facts.call
    keys = sorted({target.address.key for target in facts.targets})
    hazards = sorted({(op.summary, op.targets) for op in call.operations if op.hazard})
    kinds = sorted({carried.source.kind for carried in facts.carried})
    if not (keys or hazards):  # Or one tidy-up would excuse every later use of the tool.
        return 0
    return digest(f"{call.name} {judged.move:d} {keys} {hazards} {kinds} {facts.public}")


def _places(targets: list[Target]) -> list[tuple[int, int]]:
    return sorted({(t.address.key, int(t.origin)) for t in targets if t.origin > Origin.NAMED})
