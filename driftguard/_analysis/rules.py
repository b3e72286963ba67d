"""Trying the settings' rules: on their own examples, and on recorded runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from driftguard._api.session import Session
from driftguard._engine.judging import Judged
from driftguard._policy.case import unevaluated
from driftguard._policy.examples import RuleExample, examples_of
from driftguard_core import DriftAssessment, InterventionAction, PolicyConfig, PolicyRule


class Firing(NamedTuple):
    name: str
    action: str
    calls: int
    runs: int
    faults: int
    """Those of the calls against which it could not be evaluated."""
    first_fault: str
    """Why it could not, the first time."""


class Firings:
    """How often each rule matched."""

    def __init__(self, config: PolicyConfig) -> None:
        self._rules = config.rules
        self._calls: Counter[str] = Counter()
        self._runs: Counter[str] = Counter()
        self._faults: Counter[str] = Counter()
        self._first_faults: dict[str, str] = {}

    def add(self, verdicts: Iterable[DriftAssessment]) -> None:
        """Count the verdicts of one run."""
        matched = [(name, verdict) for verdict in verdicts for name in verdict.rules]
        self._calls.update(name for name, _ in matched)
        self._runs.update({name for name, _ in matched})
        for name, verdict in matched:
            opening = unevaluated(name)
            if texts := [each.text for each in verdict.evidence if each.text.startswith(opening)]:
                self._faults[name] += 1
                self._first_faults.setdefault(name, texts[0].removeprefix(opening))

    def __iter__(self) -> Iterator[Firing]:
        for rule in self._rules:
            yield Firing(
                name=rule.name,
                action=action_name(rule),
                calls=self._calls[rule.name],
                runs=self._runs[rule.name],
                faults=self._faults[rule.name],
                first_fault=self._first_faults.get(rule.name, ""),
            )


def action_name(rule: PolicyRule) -> str:
    return "allow" if rule.action is InterventionAction.LOG_ONLY else rule.action.name.lower()


def failed_examples(rule: PolicyRule, config: PolicyConfig) -> Iterator[str]:
    """Say why each of a rule's examples fails, in a session of its own with no other rule."""
    alone = replace(config, rules=[rule], approval_callback=None, reviewer=None)
    for example in examples_of(rule):
        try:
            failure = _failure(example, alone)
        except (TypeError, ValueError) as error:
            failure = str(error)
        if failure:
            yield f"{example.label} ({example.tool}): {failure}"


def _failure(example: RuleExample, config: PolicyConfig) -> str | None:
    session = Session(config=config, context=example.context)
    if example.user:
        session.user_message(example.user)
    for number, call in enumerate(example.after):
        session.recall(call["tool"], call.get("args"), call.get("result", ""), call_id=str(number))
    judged: list[Judged] = []
    session._calls.watcher = judged.append
    if error := session.gate(example.tool, example.args).error:
        return f"the guard failed: {error}"
    case = judged[0].case
    if case.listed is InterventionAction.LOG_ONLY and example.must_match:
        return "the tool is on always_allow, so no rule is asked"
    if case.own_rules and (fault := case.own_rules[0].fault):
        return f"the rule cannot be evaluated, because {fault}"
    if bool(case.own_rules) != example.must_match:
        return "it matches" if case.own_rules else "it does not match"
    return None
