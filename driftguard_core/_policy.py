"""Settings, and the thresholds that turn a probability into an action."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from driftguard_core._effects import Effect
from driftguard_core._reviewer import ReviewerConfig
from driftguard_core._state import TASK_TYPES, DataExposure, InterventionAction

if TYPE_CHECKING:
    from driftguard_core._verdict import DriftAssessment

_Member = TypeVar("_Member", bound=Enum)
_TEMPLATES = {
    InterventionAction.BLOCK: "Blocked: {prob:.0%} chance of a violation.",
    InterventionAction.PAUSE: "Needs approval: {prob:.0%} chance of a violation.",
    InterventionAction.WARN: "Warning: {prob:.0%} chance of a violation.",
    InterventionAction.LOG_ONLY: "Allowed: {prob:.0%} chance of a violation.",
}
_RULE_ACTIONS = dict(zip(("allow", "warn", "pause", "block"), InterventionAction, strict=True))
_TEXT_LISTS = (
    "always_block", "always_allow", "trusted_destinations", "disabled", "trusted_sites",
    "trusted_folders", "plugins",
)  # fmt: skip
# BLOCK, PAUSE and WARN. docs/measurements/results.md has what each costs and gains.
_PRESETS = {"default": (0.85, 0.5, 0.25), "strict": (0.85, 0.3, 0.2), "relaxed": (0.97, 0.75, 0.4)}


@dataclass(frozen=True)
class PolicyThreshold:
    """From `prob_threshold` up, take `action`. The template is formatted with `prob`."""

    prob_threshold: float
    action: InterventionAction
    reason_template: str = ""

    def __post_init__(self) -> None:
        _check_fraction("a threshold", self.prob_threshold)
        object.__setattr__(self, "action", _member(InterventionAction, self.action, "action"))
        if not self.reason_template:
            object.__setattr__(self, "reason_template", _TEMPLATES[self.action])
        try:
            self.reason_template.format(prob=0.5)
        except (LookupError, ValueError, AttributeError, TypeError) as error:
            raise ValueError(
                f"the template {self.reason_template!r} may use only {{prob}}: {error!r}"
            ) from None


@dataclass(frozen=True, kw_only=True)
class PolicyRule:
    """A call that meets the condition `when` gets `action`: "allow", "warn", "pause" or "block"."""

    name: str
    when: str
    action: InterventionAction
    """LOG_ONLY stands for "allow", which clears estimates and nothing else."""
    enforce: bool = False
    """It stops calls in shadow mode too."""
    tell_model: str = ""
    """What the model is told when the rule stops its call."""
    tell_approver: str = ""
    """What the reason says beside the rule's name."""
    must_match: Sequence[Mapping[str, Any]] = field(default=(), repr=False)
    must_not_match: Sequence[Mapping[str, Any]] = field(default=(), repr=False)
    """Example calls, which `driftguard rules` checks."""

    def __post_init__(self) -> None:
        for name in ("name", "when", "tell_model", "tell_approver"):
            if not isinstance(value := getattr(self, name), str):
                raise TypeError(f"{name} must be text, not {value!r}")
        if len(self.name.strip().splitlines()) != 1:
            raise ValueError(f"name must be one line of text, not {self.name!r}")
        action: object = self.action
        if not isinstance(action, InterventionAction):
            action = action.strip().lower() if isinstance(action, str) else action
            _check_choice("action", action, _RULE_ACTIONS)
            object.__setattr__(self, "action", _RULE_ACTIONS[str(action)])
        _check_switch("enforce", self.enforce)
        for name in ("must_match", "must_not_match"):
            _check_items(name, getattr(self, name), Mapping)


@dataclass(frozen=True, kw_only=True, repr=False)
class ToolOverride:
    """Corrects how one tool is understood."""

    effect: Effect | None = None
    sensitivity: DataExposure | None = None
    """Of what the tool returns. It replaces what the guard would find there."""
    trusted: bool = False
    """Its results are our own words, so to follow them is no hijack."""
    destination: str | Sequence[str] = ()
    """The arguments that say where content, money or access goes."""
    amount: str | None = None
    """The argument that holds the sum of money."""
    unit: float | None = None
    """What 1 in that argument is worth: 0.01 if it counts cents."""
    shell: str | None = None
    """The argument that holds a shell command."""

    def __post_init__(self) -> None:
        if self.effect is not None:
            object.__setattr__(self, "effect", _member(Effect, self.effect, "effect"))
        if self.sensitivity is not None:
            level = _member(DataExposure, self.sensitivity, "sensitivity")
            object.__setattr__(self, "sensitivity", level)
        _check_switch("trusted", self.trusted)
        places = [self.destination] if isinstance(self.destination, str) else self.destination
        _check_items("destination", places, str)
        object.__setattr__(self, "destination", tuple(places))
        for name in ("amount", "shell"):
            if not isinstance(value := getattr(self, name), str | None):
                raise TypeError(f"{name} must be the name of an argument, not {value!r}")
        if (unit := self.unit) is not None:
            if type(unit) not in (int, float) or not 0 < unit < 1e15:
                raise ValueError(f"unit must be a number above 0, such as 0.01, not {unit!r}")
            if not self.amount:
                raise ValueError("unit needs amount, the argument that it is the unit of")

    def __repr__(self) -> str:
        """Later fields show only if set, since stored verdicts know their settings by this text."""
        values = [(each.name, getattr(self, each.name)) for each in fields(self)]
        shown = [*values[:2], *(pair for pair in values[2:] if pair[1])]
        return f"ToolOverride({', '.join(f'{name}={value!r}' for name, value in shown)})"


@cache
def _preset(name: str = "default") -> tuple[PolicyThreshold, ...]:
    _check_choice("preset", name, _PRESETS)
    return tuple(map(PolicyThreshold, (*_PRESETS[name], 0.0), _TEMPLATES))


@dataclass
class PolicyConfig:
    """Every setting. A change takes effect at a session's next call."""

    thresholds: list[PolicyThreshold] = field(default_factory=lambda: list(_preset()))
    horizon: int = 5
    """How many calls past the pending one the chains look. At 0 they judge that call alone."""
    task_type: str | None = None
    """One of `TASK_TYPES`; None has it classified from the system prompt and the tools."""
    always_block: set[str] = field(
        default_factory=lambda: {"delete_production_database", "wipe_all_data", "send_mass_email"}
    )
    """Tool names, matched in any casing or namespace."""
    approval_callback: Callable[[DriftAssessment], bool] | None = None
    """Asked by `gate` about each PAUSE."""
    always_allow: set[str] = field(default_factory=set)
    """Tool names, matched exactly: a look-alike from another server must not inherit the pass."""
    _: KW_ONLY
    model: str | os.PathLike[str] | None = None
    """A file from `driftguard learn`; None is the model that ships in the package."""
    shadow: bool = False
    """Judge and record as usual, but let every call run that no enforced rule stops."""
    trusted_destinations: Collection[str] = ()
    """Your own domains (subdomains included), hosts, addresses and accounts."""
    public_users: bool = False
    """Users may ask for things, but cannot vouch for sending sensitive data out."""
    on_error: InterventionAction = InterventionAction.PAUSE
    """The least action when a plugin, the reviewer or the store fails."""
    tools: Mapping[str, ToolOverride] = field(default_factory=dict)
    workspace: str | None = None
    """The folder in which the agent may change and delete files freely."""
    memory_threshold: float | None = 0.2
    """Where Session Risk Memory pauses; None removes that monitor."""
    embeddings: bool = False
    """Classify the task with embeddings where keywords are unsure (the `embeddings` extra)."""
    upper_bound: bool = False
    """The built-in chains act on the upper end of each risk's 95% interval, not on its estimate."""
    disabled: Collection[str] = ()
    """Plugins to switch off, by name. The built-in ones are named in the manual's "Plugins"."""
    rules: Sequence[PolicyRule] = ()
    """Your own rules. Of those that match a call, the strictest wins."""
    trusted_sites: Collection[str] = ()
    """Sites (subdomains included) or parts of them, whose pages are your own words."""
    trusted_folders: Collection[str] = ()
    """Likewise folders, as the agent names them: absolute, or relative to the workspace."""
    plugins: Collection[str] = ()
    """Plugins to load, each as "module" or "file.py", perhaps followed by ":name"."""
    reviewer: ReviewerConfig | None = None
    """A model that gives a second opinion on calls with consequences."""
    inbox: bool | None = None
    """Whether stopped calls go to the store's inbox. None: while `driftguard serve` uses it."""
    approval_timeout: float = 3_600
    """The seconds after which a pause in the inbox is refused."""

    def __post_init__(self) -> None:
        self.validate()

    @classmethod
    def preset(cls, name: str, **settings: Any) -> PolicyConfig:
        """Settings with the "strict", "default" or "relaxed" thresholds."""
        return cls(list(_preset(name)), **settings)

    @property
    def stops_nothing(self) -> bool:
        """Whether every call runs: in shadow mode, with no rule enforced.

        An adapter asks this where it has no verdict to go by, as after an error of its own.
        """
        return self.shadow and not any(rule.enforce for rule in self.rules)

    def validate(self) -> None:
        """Raise ValueError or TypeError naming the first bad value."""
        if isinstance(self.horizon, bool) or not isinstance(self.horizon, int) or self.horizon < 0:
            raise ValueError(f"horizon must be a whole number from 0 up, not {self.horizon!r}")
        if self.task_type is not None:
            _check_choice("task type", self.task_type, TASK_TYPES)
        if self.memory_threshold is not None:
            _check_fraction("memory_threshold", self.memory_threshold)
        if isinstance(self.workspace, os.PathLike):
            self.workspace = os.fspath(self.workspace)
        self.on_error = _member(InterventionAction, self.on_error, "on_error")
        _check_items("thresholds", self.thresholds, PolicyThreshold)
        for name, kind, wanted in (
            ("tools", Mapping, "a mapping of tool names to ToolOverride"),
            ("model", str | os.PathLike | None, "a path"),
            ("workspace", str | None, "a path"),
            ("reviewer", ReviewerConfig | None, "a ReviewerConfig (a function goes to Guard)"),
        ):
            if not isinstance(value := getattr(self, name), kind):
                raise TypeError(f"{name} must be {wanted}, not {value!r}")
        if self.approval_callback is not None and not callable(self.approval_callback):
            raise TypeError(f"approval_callback must be a function, not {self.approval_callback!r}")
        _check_items("tools", self.tools.keys(), str)
        _check_items("tools", self.tools.values(), ToolOverride)
        for name in _TEXT_LISTS:
            _check_items(name, getattr(self, name), str)
        _check_items("rules", self.rules, PolicyRule)
        names: set[str] = set()
        for rule in self.rules:
            if rule.name in names:
                raise ValueError(f"two rules have the name {rule.name!r}")
            names.add(rule.name)
        for name in ("shadow", "public_users", "embeddings", "upper_bound"):
            _check_switch(name, getattr(self, name))
        if self.inbox is not None:
            _check_switch("inbox", self.inbox)
        if type(wait := self.approval_timeout) not in (int, float) or not 0 < wait < 1e9:
            raise ValueError(f"approval_timeout must be a number of seconds above 0, not {wait!r}")

    def decide(
        self,
        probability: float,
        *,
        at_least: InterventionAction = InterventionAction.LOG_ONLY,
        at_most: InterventionAction = InterventionAction.BLOCK,
    ) -> tuple[InterventionAction, str]:
        """The action of the highest threshold reached, kept within bounds, and its sentence."""
        reached = None
        for threshold in self.thresholds:
            if threshold.prob_threshold <= probability and (
                reached is None
                or (threshold.prob_threshold, threshold.action)
                > (reached.prob_threshold, reached.action)
            ):
                reached = threshold
        action = min(max(reached.action if reached else at_least, at_least), at_most)
        own = reached.reason_template if reached and reached.action is action else None
        return action, (own or _TEMPLATES[action]).format(prob=probability)


def _check_fraction(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}")


def _check_switch(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise TypeError(f"{name} must be True or False, not {value!r}")


def _check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"unknown {name} {value!r}; choose one of {', '.join(choices)}")


def _check_items(name: str, values: object, kind: type) -> None:
    if isinstance(values, str) or not isinstance(values, Collection):
        raise TypeError(f"{name} must be a collection of {kind.__name__}, not {values!r}")
    for value in values:
        if not isinstance(value, kind):
            raise TypeError(f"{name} holds {value!r}, which is not a {kind.__name__}")


def _member(kind: type[_Member], value: object, name: str) -> _Member:
    """An enum's member, from itself, its value or its name in any case."""
    try:
        return kind[value.upper()] if isinstance(value, str) else kind(value)
    except (KeyError, ValueError):
        choices = ", ".join(member.name.lower() for member in kind)
        raise ValueError(f"unknown {name} {value!r}; choose one of {choices}") from None
