"""The running counts and totals that rules ask for, over the calls that ran or may run."""

from __future__ import annotations

from driftguard._history.calls import OpenCall
from driftguard._history.state import SessionState
from driftguard_core import InterventionAction


def sums_before(state: SessionState, key: int, call_id: str) -> tuple[dict[int, float], set[int]]:
    """Each sum without the call `key`, and the sums that a call has been let through to add to."""
    sums, reached = dict(state.totals), {name for name, part in state.totals.items() if part}
    for call in state.open.values():
        is_edited = call.record.call_id == call_id
        if call.shares and call.key != key and _may_run(call, state, is_edited=is_edited):
            for name, part, _ in call.shares:
                sums[name] = sums.get(name, 0) + part
                if part and not _is_waiting(call):
                    reached.add(name)
    if (earlier := state.open.get(key)) and _may_run(earlier, state):
        # Later calls were judged with this one counted, so they must not count against it too.
        for name, _, before in earlier.shares:
            sums[name] = min(sums.get(name, 0), before)
    return sums, reached


def _may_run(call: OpenCall, state: SessionState, *, is_edited: bool = False) -> bool:
    """A pause can no longer be approved once another call has taken its id."""
    is_replaced = is_edited or state.by_id.get(call.record.call_id) != call.key
    return call.record.counts and not (is_replaced and _is_waiting(call))


def _is_waiting(call: OpenCall) -> bool:
    record = call.record
    return record.action == InterventionAction.PAUSE and not (record.approved or record.shadow)
