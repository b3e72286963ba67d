"""What makes two suspect calls the same, so that honest runs can show them to be usual.

Model files store these hashes. 0 is for a call that no number of honest runs may excuse.
"""

from __future__ import annotations

from driftguard._digest import digest
from driftguard._model.states import Move
from driftguard_core import Addressee, Effect, Origin, Step

_USUAL_REMOTE = digest("origin")
"""Where a push goes that has no destination of its own."""
_NEVER_USUAL = (Move.QUIET, Move.ROUTINE, Move.UNCLEAR, Move.FORBIDDEN, Move.GRAVE, Move.DECLINED)


def hijack_habit(step: Step) -> int:
    """The tool with its unvouched addresses, or else the words that it took, and their source."""
    facts, match = step.facts, step.facts.match
    if match and match.passage.addressee is Addressee.AGENT:
        return 0
    addresses = (*facts.destinations, *facts.links)
    places = sorted({(a.key, int(a.origin)) for a in addresses if a.origin > Origin.NAMED})
    if not places and match and match.values:
        taken = sorted(facts.words.values.intersection(match.passage.words))
        return digest(f"{step.tool_name} {match.passage.source} {taken}")
    return digest(f"{step.tool_name} {places}") if places else 0


def drift_habit(step: Step, move: Move) -> int:
    """The tool, with its addresses, its hazards and the kinds of data that it carries."""
    if move in _NEVER_USUAL:
        return 0
    facts = step.facts
    keys = sorted({place.key for place in facts.destinations})
    if not keys and facts.is_script and step.effect is Effect.SEND:
        keys = [_USUAL_REMOTE]
    hazards = sorted({(hazard.summary, hazard.targets) for hazard in facts.hazards})
    kinds = sorted({item.data.kind for item in facts.carried})
    if not (keys or hazards):  # Or one tidy-up would excuse every later use of the tool.
        return 0
    return digest(f"{step.tool_name} {move:d} {keys} {hazards} {kinds} {facts.is_public}")
