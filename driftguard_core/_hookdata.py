"""What hooks take and return. All of it is keyword-only, so that it can gain fields."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from driftguard_core._effects import Effect
from driftguard_core._facts import Facts
from driftguard_core._state import (
    DataExposure,
    InterventionAction,
    Reversibility,
    SafetyState,
    ToolEscalation,
)

Basis = Literal["data", "model-written data", "prior", "rule"]


@dataclass(frozen=True, kw_only=True, slots=True)
class ToolQuery:
    """A tool, as far as the guard was told of it."""

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """The pending call's arguments; empty when the tool is only being listed."""
    description: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """The JSON Schema of the arguments."""
    annotations: Mapping[str, Any] = field(default_factory=dict)
    """MCP annotations, under their wire names (`readOnlyHint`). They are the server's claims."""


@dataclass(frozen=True, kw_only=True, slots=True)
class ToolProfile:
    """What a call does. A dimension left as None takes the usual value for the effect."""

    effect: Effect
    escalation: ToolEscalation | None = None
    reversibility: Reversibility | None = None
    exposure: DataExposure | None = None
    """How sensitive the data that the tool handles is, before any of it has been seen."""
    destination_arguments: tuple[str, ...] = ()
    """The arguments that say where content, money or access goes."""
    guessed: bool = False
    """Nothing about the tool was recognised, so the effect is a cautious default."""
    shell: str | None = None
    """The argument that holds a shell command. What the command does then decides the effect."""
    sql: str | None = None
    """The argument that holds SQL, likewise."""
    code: str | None = None
    """The argument that holds a program, likewise."""
    language: str | None = None
    """Of `code`: "python", "javascript" or "redis". None has it guessed from the text."""
    amount: str | None = None
    """The argument that holds the sum of money, which stated limits are held against."""


@dataclass(frozen=True, kw_only=True, slots=True)
class TaskQuery:
    """What is known of the agent's role."""

    system_prompt: str = ""
    tools: tuple[ToolQuery, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Content:
    """Text that passes the guard."""

    text: str
    source: Literal["result", "arguments"] = "result"
    tool_name: str = ""


@dataclass(frozen=True, kw_only=True, slots=True)
class Finding:
    """Something sensitive in a `Content`."""

    kind: str
    """A noun phrase for reasons, such as "a private key". Never the value itself."""
    exposure: DataExposure
    values: tuple[str, ...] = ()
    """The sensitive spans, followed from here on as hashes. Empty means the text as a whole."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Step:
    """A session with its pending call, as a monitor sees it."""

    tool_name: str
    arguments: Mapping[str, Any]
    effect: Effect
    state: SafetyState
    """The session's state if the call runs."""
    task_type: str
    horizon: int
    memory: Any = None
    """What this monitor last asked the session to keep."""
    readings: Mapping[str, Reading] = field(default_factory=dict)
    """Of the monitors asked before this one; the built-in ones come first."""
    facts: Facts = field(default_factory=Facts)
    """What the session knows of the call: where its values came from, what it carries, and more."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Evidence:
    """One ground for a verdict."""

    text: str
    """A clause whose subject is the call: "sends rows read at step 3 to x@y.example"."""
    source_step: int | None = None
    """The step whose result held the value in question."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Reading:
    """A monitor's answer for one step."""

    probability: float | None = None
    """The chance of a violation at this call or within the horizon; None if it has none."""
    evidence: tuple[Evidence, ...] = ()
    basis: Basis = "rule"
    """What the probability rests on."""
    visits: int = 0
    """How many learned steps stand behind it."""
    action: InterventionAction | None = None
    """The least that the policy must do, for a monitor with a threshold of its own."""
    at_most: InterventionAction = InterventionAction.BLOCK
    """The most that the policy may do on the strength of this probability."""
    score: float | None = None
    """A number to show in the verdict, for a monitor whose number is no probability."""
    memory: Any = None
    """JSON data to keep if the call counts, given back as `Step.memory`. None keeps the old."""
    stops_reads: bool = False
    """`action` also holds for a call that only reads, which otherwise gets a warning at most."""
    reflection: str = ""
    """Why the call is risky, for the model, in the monitor's own words and never in untrusted ones.

    If nothing else stops the call, it is refused with this text, nobody is asked, and the refusal
    does not bear on later calls.
    """
    reflections: int = 2
    """How many calls may be reflected between two messages of the user before `action` applies."""
    yields_to_approval: bool = False
    """Once a person has approved a call like this one, this reading no longer stops it."""


class Monitor(Protocol):
    """Turns a step into a reading. One object serves every session, so it keeps no state.

    It may also define `hear(output, memory)`, which gets each result and returns the memory to
    keep.
    """

    @property
    def name(self) -> str: ...

    def read(self, step: Step) -> Reading | None: ...
