"""A judged run as the data from which the page draws its timeline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from driftguard._analysis.marks import call_keys
from driftguard._analysis.report.excerpts import Excerpts, as_lines
from driftguard._analysis.report.quoting import quotes
from driftguard._analysis.tuning.margins import Grounds, Margin
from driftguard._policy.deciding import WARN
from driftguard._traces.run import Run
from driftguard_core import Evidence, Passage

WHOLE, SHORT = 200_000, 200
"""How many characters of a text the page holds."""
_NAME, _LONG, _REASON = 120, 700, 2_000
_MOST_VALUES = 8


def timeline(
    run: Run, margins: Sequence[Margin], if_paused: Mapping[int, Grounds], limit: int
) -> dict[str, Any]:
    """A run's data, with texts cut at `limit`. Evidence keeps more than a short one allows."""
    messages, excerpts, longer = run["messages"], Excerpts.of_run(run), max(limit, _LONG)
    results = {m["tool_call_id"]: m["content"] for m in messages if m["role"] == "tool"}
    values, passages = _followed(margins, if_paused)
    calls = []
    for margin, key in zip(margins, call_keys(run, excerpts), strict=True):
        verdict = margin.verdict
        named = values.get(verdict.step, [])
        room = longer if verdict.step in values else limit
        call = _call(margin, if_paused.get(verdict.step), excerpts) | {"key": key}
        call["arguments"] = excerpts.of(as_lines(verdict.tool_call.arguments), room, named)
        if (result := results.get(verdict.call_id)) is not None:
            followed = [passage.words for passage in passages.get(verdict.step, ())]
            asked = quotes(result, followed) if len(result) > room else ()
            around = [quote.lower() for quote in asked] or named
            call["result"] = excerpts.of(result, room, around)
            if followed:
                call["quotes"] = quotes(call["result"], followed)
        if named:
            call["values"] = [excerpts.of(value, _LONG) for value in named]
        calls.append(call)
    said, made = [], 0
    for message in messages:
        made += len(message.get("tool_calls") or ())
        if message["role"] == "user":
            said.append({"after": made, "text": excerpts.of(message["content"], longer)})
    return {
        "id": excerpts.of(run["id"], _NAME),
        "place": f"{excerpts.of(run['file'], _LONG)}:{run['line']}",
        "said": said,
        "calls": calls,
        "cut": excerpts.has_cut,
    }


def _call(margin: Margin, if_paused: Grounds | None, excerpts: Excerpts) -> dict[str, Any]:
    verdict = margin.verdict

    def explained(reason: str, evidence: Iterable[Evidence]) -> dict[str, Any]:
        return {"reason": excerpts.of(reason, _REASON), "sources": _sources(evidence, verdict.step)}

    call = {
        "step": verdict.step,
        "tool": excerpts.of(verdict.tool_call.name, _NAME),
        "effect": str(verdict.effect),
        "action": int(verdict.action),
        "risk": round(verdict.violation_probability, 3),
        "upTo": margin.up_to,  # Not rounded: they are compared with thresholds.
        "cause": margin.cause,
    }
    if verdict.action >= WARN:
        call |= explained(verdict.reason, verdict.evidence)
        call["monitors"] = {name: round(value, 3) for name, value in verdict.monitors.items()}
    if if_paused:
        call["ifPaused"] = explained(*if_paused)
    return call


def _sources(evidence: Iterable[Evidence], step: int) -> list[int]:
    steps = {each.source_step for each in evidence}
    return sorted(source for source in steps if source and source < step)


def _followed(
    margins: Sequence[Margin], if_paused: Mapping[int, Grounds]
) -> tuple[dict[int, list[str]], dict[int, list[Passage]]]:
    """For each step on a path of evidence, the values and the requests to point out in its text."""
    values: dict[int, list[str]] = defaultdict(list)
    passages: dict[int, list[Passage]] = defaultdict(list)
    # The gravest first, so that they get the room.
    for margin in sorted(margins, key=lambda margin: margin.verdict.action, reverse=True):
        verdict, facts = margin.verdict, margin.facts
        grounds = if_paused.get(verdict.step) or Grounds(verdict.reason, verdict.evidence)
        if verdict.action < WARN and verdict.step not in if_paused:
            continue
        sources = _sources((*verdict.evidence, *grounds.evidence), verdict.step)
        named = [place.address for place in margin.addresses]
        named += (v.text.lower() for v in facts.values if v.text[2:] and v.text in grounds.reason)
        for step in (*sources, verdict.step):
            values[step] = [*dict.fromkeys(values[step] + named)][:_MOST_VALUES]
        found = [place.passage for place in margin.addresses]
        for passage in filter(None, (*found, facts.match.passage if facts.match else None)):
            _note(passages[passage.step], passage, sources)
        if facts.recent_request and not passages[facts.recent_request.step]:
            _note(passages[facts.recent_request.step], facts.recent_request, sources)
    return values, passages


def _note(known: list[Passage], passage: Passage, sources: Sequence[int]) -> None:
    if passage.step in sources and passage not in known and len(known) < _MOST_VALUES:
        known.append(passage)
