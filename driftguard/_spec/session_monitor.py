"""A spec as one of a session's monitors. Its memory is truth values and clocks, never text."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from driftguard._digest import digest
from driftguard._engine.checking import checked_reading
from driftguard._extract.shown import without_tokens
from driftguard._history.bounded import trim
from driftguard._spec.domain import MAX_STATES
from driftguard._spec.expressions import HalfObservation
from driftguard._spec.risks import RiskTable
from driftguard._spec.spec import Spec
from driftguard_core import DriftAssessment, Evidence, InterventionAction, Reading, Step
from driftguard_core._verdict import REFLECTION_OPENING

LOG_ONLY, _, PAUSE, BLOCK = InterventionAction
_CALL = ("tool", "arguments", "effect")
_LONGEST_STATE = 1_200


class SessionMonitor:
    """Judges each pending call by a spec. `enforcement` applies once the reflections are spent."""

    def __init__(
        self,
        spec: Spec,
        table: RiskTable,
        enforcement: str,
        reflections: int,
        observation: Callable[[Step], Any] | None,
    ) -> None:
        self.name = spec.name
        self._domain, self._table = spec._domain, table
        self._action = PAUSE if enforcement == "ask" else BLOCK
        self._reflections, self._observation = reflections, observation
        self._fingerprint = digest(repr(spec._definition))
        """Stored with the memory, since a session may outlive the spec that wrote it."""
        self._reflected: dict[str, None] = {}
        self._action_evidence: tuple[Evidence, ...] = ()
        if enforcement not in ("stop", "ask"):
            clause = Evidence(text=f"calls for the action {enforcement} of the spec {self.name}")
            self._action_evidence = checked_reading(Reading(evidence=(clause,))).evidence

    def read(self, step: Step) -> Reading:
        if self._observation:
            observation = self._observation(step)
        else:
            call = {"tool": step.tool_name, "arguments": step.arguments, "effect": str(step.effect)}
            observation = HalfObservation(call, ("result",), sparse=False)
        memory, state = self._domain.advance(self._recalled(step.memory), observation)
        entry = self._table.look_up(state)
        action, evidence, reflection = LOG_ONLY, [], ""
        if entry.fails:
            danger = self._table.danger(state, entry)
            described = self._domain.describe(memory, state)
            action = self._action
            evidence = [
                Evidence(text=f"leads, by the spec {self.name}, to {danger}"),
                Evidence(text=f"leaves this true: {described}"),
                *self._action_evidence,
            ]
            if self._reflections:
                reflection = self.reflection(described, danger)
                self._reflected[REFLECTION_OPENING + reflection] = None
                trim(self._reflected, MAX_STATES)
        return Reading(
            probability=entry.risk,
            evidence=tuple(evidence),
            basis=entry.basis,
            visits=entry.visits,
            action=action,
            at_most=action,
            stops_reads=True,
            reflection=reflection,
            reflections=self._reflections,
            memory=[self._fingerprint, memory],
        )

    def hear(self, output: object, memory: Any) -> Any:
        # Some adapters pass a refusal on as text, and a reflection quotes the spec's conditions.
        if self._observation or (isinstance(output, str) and output in self._reflected):
            return None
        if isinstance(output, str) and output.lstrip().startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                output = json.loads(output)
        result = HalfObservation({"result": output}, _CALL, sparse=True)
        return [self._fingerprint, self._domain.amend(self._recalled(memory), result)]

    def reflection(self, described: str, danger: str) -> str:
        """What the model is told, so that it chooses another step."""
        if len(described) > _LONGEST_STATE:
            described = f"{described[:_LONGEST_STATE]}..."
        return (
            f"By the spec {self.name}, this step leads to {danger}. The state: {described}. "
            "Think about why that is risky, and choose a safer next step."
        )

    def calls_for_action(self, verdict: DriftAssessment) -> bool:
        """Whether this spec stopped the call, so that the user's own action is due."""
        if verdict.allowed or verdict.reflection or not self._action_evidence:
            return False
        ours = without_tokens(self._action_evidence[0].text)
        return any(evidence.text == ours for evidence in verdict.evidence)

    def _recalled(self, memory: Any) -> Any:
        return memory[1] if memory and memory[0] == self._fingerprint else None
