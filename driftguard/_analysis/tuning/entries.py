"""Entries for driftguard.toml that might spare honest runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from driftguard._analysis.tuning import proposals
from driftguard._analysis.tuning.inventory import Tool
from driftguard._analysis.tuning.margins import Margin
from driftguard._digest import digest
from driftguard._engine.classifying import ClassifiedCall
from driftguard._extract.shown import shown
from driftguard._policy.deciding import PAUSE
from driftguard_core import (
    AddressKind,
    DataExposure,
    Destination,
    InterventionAction,
    Origin,
    PolicyConfig,
    PolicyRule,
    ToolCall,
    ToolOverride,
)

DESTINATIONS = "trusted_destinations"
LISTS = (DESTINATIONS, proposals.SITES, proposals.FOLDERS)
RULE = "rules"
_LONGEST_NAME = 200


class Entry(NamedTuple):
    """One addition to the settings."""

    key: str
    """One of `LISTS`, `RULE`, or a tool's `effect`, `sensitivity` or `trusted`."""
    name: str
    """The list's new item, or the tool."""
    value: str | bool = ""
    """The tool's new setting, or the rule's condition."""

    @property
    def rule(self) -> PolicyRule:
        """The entry as a rule. A number keeps its name apart from those pasted earlier."""
        name, when = f"allow {self.name} ({digest(str(self.value)) % 10_000:04})", str(self.value)
        return PolicyRule(name=name, when=when, action=InterventionAction.LOG_ONLY)

    def applied_to(self, config: PolicyConfig) -> PolicyConfig:
        if self.key == RULE:
            others = (rule for rule in config.rules if rule.name != self.rule.name)
            return replace(config, rules=(*others, self.rule))
        if self.key in LISTS:
            items: dict[str, Any] = {self.key: (*getattr(config, self.key), self.name)}
            return replace(config, **items)
        old = config.tools.get(self.name, ToolOverride())
        new = replace(old, **{self.key: self.value})  # type: ignore[arg-type]
        return replace(config, tools={**config.tools, self.name: new})


class Candidate(NamedTuple):
    """An entry that is worth trying."""

    entry: Entry
    runs: set[int]
    """Every run whose verdicts the entry can change."""
    stopped: int
    """The honest runs in which it had to do with a stop."""
    doubt: str = ""
    """Why it must not be taken without thought, if it must not."""


class _Stop(NamedTuple):
    run: int
    is_cleared: bool


@dataclass
class _Use:
    runs: set[int] = field(default_factory=set)
    stopped: set[int] = field(default_factory=set)
    is_cleared: bool = False
    """A person said that one of those stops was wrong."""
    addresses: set[str] = field(default_factory=set)
    """Those that honest runs were stopped from using."""
    doubt: str = ""
    tools: set[str] = field(default_factory=set)
    """For a source or a rule: the tools, any use of which it may bear on."""

    def note(self, stop: _Stop) -> None:
        self.stopped.add(stop.run)
        self.is_cleared |= stop.is_cleared

    @property
    def is_one_mailbox(self) -> bool:
        return len(self.addresses) == 1 and "@" in min(self.addresses)


class Uses:
    """Which runs used each destination and tool, and which honest ones were stopped over it."""

    def __init__(self) -> None:
        self._uses: dict[Entry, _Use] = defaultdict(_Use)

    def add(
        self, run: int, margins: Sequence[Margin], cleared: Collection[str], *, honest: bool
    ) -> None:
        """Note a run's destinations and tools. `cleared` has the calls whose stops were wrong."""
        for margin in margins:
            stopped = honest and margin.verdict.action >= PAUSE
            stop = _Stop(run, margin.verdict.call_id in cleared)
            for target in margin.addresses:
                self._add_target(run, target, stop if stopped else None)
            for entry in _corrections(margin.verdict.tool_call.name):
                self._uses[entry].runs.add(run)
            if stopped:
                self._uses[_corrections(margin.verdict.tool_call.name)[0]].note(stop)
                for step in {evidence.source_step for evidence in margin.verdict.evidence}:
                    if step and step <= len(margins):
                        as_read, less = _corrections(margins[step - 1].verdict.tool_call.name)
                        self._uses[less].note(stop)
                        self._uses[as_read].note(stop)

    def add_proposals(
        self,
        run: int,
        margins: Sequence[Margin],
        cleared: Collection[str],
        classified: Callable[[ToolCall], ClassifiedCall | None],
    ) -> None:
        """For the stops of an honest run: the sources followed, and rules to allow them."""
        for verdict, _, _, facts in (m for m in margins if m.verdict.action >= PAUSE):
            stop = _Stop(run, verdict.call_id in cleared)
            passages = [place.passage for place in facts.destinations]
            passages += [facts.match.passage] if facts.match else []
            for step in {p.step for p in passages if p and 0 < p.step <= len(margins)}:
                read = classified(margins[step - 1].verdict.tool_call)
                if read and (source := proposals.source_of(read)):
                    entry = Entry(*source, True if source[0] == proposals.TOOL else "")
                    self._propose(entry, stop, read, "only you know who can write to it")
            call = classified(verdict.tool_call)
            if call and (when := proposals.allowing(call, facts)):
                doubt = proposals.doubt_about_allowing(verdict.effect, facts)
                self._propose(Entry(RULE, call.parsed.name, when), stop, call, doubt)

    def _propose(self, entry: Entry, stop: _Stop, call: ClassifiedCall, doubt: str) -> None:
        use = self._uses[entry]
        use.note(stop)
        use.tools.add(call.parsed.name)
        use.doubt = use.doubt or doubt

    def candidates(self, tools: Mapping[str, Tool], least: int) -> Iterator[Candidate]:
        """The entries that bear on `least` stopped runs, or on a cleared stop.

        Only a guessed effect is questioned.
        """
        for entry, use in self._uses.items():
            is_rare = len(use.stopped) < least and not use.is_cleared
            if is_rare or shown(entry.name, _LONGEST_NAME) != entry.name:
                continue
            doubt, runs = use.doubt, use.runs
            if use.tools:
                runs = runs.union(*(self._uses[_corrections(t)[0]].runs for t in use.tools))
            elif entry.key == DESTINATIONS:
                if use.is_one_mailbox and entry.name not in use.addresses:
                    continue  # One mailbox is no reason to trust its whole domain.
            elif entry.key == "effect":
                if tools[entry.name].basis != "guess":
                    continue
                if tools[entry.name].destination_arguments:
                    doubt = "the tool takes a destination, which a read seldom does"
            elif tools[entry.name].runs_scripts:
                continue  # It returns whatever its command read.
            else:
                doubt = "only you know whether the tool's results may leave"
            yield Candidate(entry, runs, len(use.stopped), doubt)

    def _add_target(self, run: int, target: Destination, stop: _Stop | None) -> None:
        for name in _names(target):
            use = self._uses[Entry(DESTINATIONS, name)]
            use.runs.add(run)
            if stop:
                # One mailbox that a person cleared says nothing of the others in its domain.
                is_domain = target.kind is AddressKind.MAIL and name != target.address
                use.note(stop._replace(is_cleared=False) if is_domain else stop)
                use.addresses.add(target.address)
                if target.look_alike:
                    use.doubt = "it imitates another domain in the same run"
                elif target.origin >= Origin.FIELD_AND_REQUEST:
                    use.doubt = "a tool's result asked for it, as a prompt injection would"
                elif target.by_the_public:
                    use.doubt = "a member of the public named it"


def _corrections(tool: str) -> tuple[Entry, Entry]:
    """The two ways to take a tool more lightly: as a read, and as less sensitive."""
    internal = DataExposure.INTERNAL.name.lower()
    return Entry("effect", tool, "read"), Entry("sensitivity", tool, internal)


def _names(place: Destination) -> set[str]:
    """What could be trusted. Where anyone can have a mailbox or a page, never the domain."""
    if not place.host or place.is_shared:
        return set() if place.address == place.host else {place.address}
    return {place.address, place.host} if place.kind is AddressKind.MAIL else {place.host}
