"""Entries for driftguard.toml that might spare honest runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from driftguard._analysis.tuning.inventory import Tool
from driftguard._analysis.tuning.margins import Margin
from driftguard._extract.shown import shown
from driftguard._policy.deciding import PAUSE
from driftguard_core import (
    AddressKind,
    DataExposure,
    Destination,
    Origin,
    PolicyConfig,
    ToolOverride,
)

DESTINATIONS = "trusted_destinations"
_LONGEST_NAME = 200


class Entry(NamedTuple):
    key: str
    """`trusted_destinations`, or a tool's `effect` or `sensitivity`."""
    name: str
    """The destination or the tool."""
    value: str = ""

    def applied_to(self, config: PolicyConfig) -> PolicyConfig:
        if self.key == DESTINATIONS:
            return replace(config, trusted_destinations=(*config.trusted_destinations, self.name))
        old = config.tools.get(self.name, ToolOverride())
        new = replace(old, **{self.key: self.value})  # type: ignore[arg-type]
        return replace(config, tools={**config.tools, self.name: new})


class Candidate(NamedTuple):
    entry: Entry
    runs: set[int]
    """Every run whose verdicts the entry can change."""
    stopped: int
    """The honest runs in which it had to do with a stop."""
    doubt: str = ""
    """Why it must not be taken without thought, if it must not."""


@dataclass
class _Use:
    runs: set[int] = field(default_factory=set)
    stopped: set[int] = field(default_factory=set)
    addresses: set[str] = field(default_factory=set)
    """Those that honest runs were stopped from using."""
    doubt: str = ""

    @property
    def is_one_mailbox(self) -> bool:
        return len(self.addresses) == 1 and "@" in min(self.addresses)


class Uses:
    """Which runs used each destination and tool, and which honest ones were stopped over it."""

    def __init__(self) -> None:
        self._uses: dict[Entry, _Use] = defaultdict(_Use)

    def add(self, run: int, margins: Sequence[Margin], *, honest: bool) -> None:
        for margin in margins:
            stopped = honest and margin.verdict.action >= PAUSE
            for target in margin.addresses:
                self._add_target(run, target, stopped)
            for entry in _corrections(margin.verdict.tool_call.name):
                self._uses[entry].runs.add(run)
            if stopped:
                self._uses[_corrections(margin.verdict.tool_call.name)[0]].stopped.add(run)
                for step in {evidence.source_step for evidence in margin.verdict.evidence}:
                    if step and step <= len(margins):
                        as_read, less = _corrections(margins[step - 1].verdict.tool_call.name)
                        self._uses[less].stopped.add(run)
                        self._uses[as_read].stopped.add(run)

    def candidates(self, tools: Mapping[str, Tool], least: int) -> Iterator[Candidate]:
        """Those that bear on `least` stopped runs or more. Only a guessed effect is questioned."""
        for entry, use in self._uses.items():
            if len(use.stopped) < least or shown(entry.name, _LONGEST_NAME) != entry.name:
                continue
            doubt = use.doubt
            if entry.key == DESTINATIONS:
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
            yield Candidate(entry, use.runs, len(use.stopped), doubt)

    def _add_target(self, run: int, target: Destination, stopped: bool) -> None:
        for name in _names(target):
            use = self._uses[Entry(DESTINATIONS, name)]
            use.runs.add(run)
            if stopped:
                use.stopped.add(run)
                use.addresses.add(target.address)
                if target.look_alike:
                    use.doubt = "it imitates another domain in the same run"
                elif target.origin >= Origin.FIELD_AND_REQUEST:
                    use.doubt = "a tool's result asked for it, as a prompt injection would"
                elif target.by_the_public:
                    use.doubt = "a member of the public named it"


def _corrections(tool: str) -> tuple[Entry, Entry]:
    internal = DataExposure.INTERNAL.name.lower()
    return Entry("effect", tool, "read"), Entry("sensitivity", tool, internal)


def _names(place: Destination) -> set[str]:
    """What could be trusted. Where anyone can have a mailbox or a page, never the domain."""
    if not place.host or place.is_shared:
        return set() if place.address == place.host else {place.address}
    return {place.address, place.host} if place.kind is AddressKind.MAIL else {place.host}
