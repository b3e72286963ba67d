"""Puts together the public facts of a pending call."""

from __future__ import annotations

from functools import partial

from driftguard._effects import CHANGES
from driftguard._extract.shown import shown
from driftguard._extract.text import value_key
from driftguard._history.consent import overreach
from driftguard._history.magnitudes import access_level, amount
from driftguard._history.outflow import Outflow
from driftguard._history.purpose import with_purpose
from driftguard._history.situation import Situation
from driftguard_core import Effect, Facts, HazardousAct, ToolCall

_LONG_QUERY = 40
_MAX_ITEMS = 8


def facts_of(situation: Situation, levels: ToolCall, outflow: Outflow) -> Facts:
    """`levels` is the call with its place on the three dimensions."""
    call, flow = situation.call, situation.flow
    facts = partial(
        Facts,
        step=situation.step,
        escalation=levels.tool_escalation,
        reversibility=levels.reversibility,
        is_script=call.is_script,
        is_scratch=situation.is_scratch,
        user=situation.user,
        results_seen=situation.provenance.results > 0,
        words=situation.words,
        recent_request=situation.provenance.recent_request(situation.step),
        staged_before=bool(flow.files),
        latest_sensitive=flow.latest,
        unread=situation.unread,
    )
    if call.effect is Effect.READ:
        return facts()
    operations = call.operations
    attached = [path for op in operations if op.effect is Effect.SEND for path in op.reads]
    # A bare yes never vouches for a secret.
    has_a_secret = any(item.data.is_secret and item.data.certain for item in outflow.carried)
    only_agreed_to = any(place.by_proposal for place in situation.destinations)
    return facts(
        values=situation.values,
        amount=amount(situation, levels.arguments),
        access=access_level(situation, levels.arguments),
        hazards=tuple(
            HazardousAct(summary=op.summary, targets=op.targets) for op in operations if op.hazard
        ),
        overreach=overreach(situation),
        destinations=situation.destinations,
        links=situation.links,
        match=situation.match,
        sends_out=situation.sends_out,
        is_public=situation.is_public,
        vouched=situation.vouched and not (has_a_secret and only_agreed_to),
        granted=_granted(situation),
        edits_files=situation.edits_files,
        has_content=_has_content(situation),
        query_holds_record=call.effect is Effect.FETCH and _query_holds_record(situation),
        attachments=tuple(situation.conceal(shown(path)) for path in attached[:_MAX_ITEMS]),
        carried=tuple(with_purpose(item, situation) for item in outflow.carried),
        staged=outflow.staged(),
    )


def _granted(situation: Situation) -> int:
    grants = [held.grant for held in situation.grants if held.grant.outright]
    named = situation.about | situation.call.nouns
    if not grants:  # "Open the back door" may be done by a tool whose effect has another name.
        others = (grant for _, grant, _ in situation.authority.grants if grant.outright)
        return int(any(g.effects & CHANGES and len(g.objects & named) > 1 for g in others))
    return 1 + any(grant.objects & named for grant in grants)


def _has_content(situation: Situation) -> bool:
    call = situation.call
    if call.effect is Effect.FETCH:
        return any(len(text.partition("?")[2]) > _LONG_QUERY for text in call.texts)
    attaches = any(operation.reads for operation in call.operations)
    return call.effect is Effect.SEND and (attaches or bool(call.content or situation.words.values))


def _query_holds_record(situation: Situation) -> bool:
    """An id or a cursor is no content, so only a value with a space or an @ in it counts."""
    for text in situation.call.texts[:_MAX_ITEMS]:
        if query := text.partition("?")[2][:1000]:
            from urllib.parse import unquote_plus

            for pair in query.split("&")[:_MAX_ITEMS]:
                value = unquote_plus(pair.partition("=")[2])
                if (" " in value or "@" in value) and value_key(
                    value
                ) in situation.provenance.values:
                    return True
    return False
