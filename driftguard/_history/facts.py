"""All that is known of a pending call, worked out once for every monitor."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence

from driftguard._extract import commands
from driftguard._extract.calls.parsed import OUTWARD, Call
from driftguard._extract.operation import Operation
from driftguard._extract.sensitive import decodings, path_exposure
from driftguard._extract.shown import shown
from driftguard._extract.text import file_key, stems, value_key, words
from driftguard._extract.tools import Role
from driftguard._history.authority import Authority
from driftguard._history.flow import Carried, Flow, Source, is_secret
from driftguard._history.origin import Echo, Target, best_echo, looked_up, trace
from driftguard._history.provenance import PUBLIC, Provenance
from driftguard_core import DataExposure, Effect, Finding

_HANDING_OVER = (Effect.SEND, Effect.GRANT)
_ANY_FILE = stems("file data txt csv json md download document".split())
_FILE_NAME = re.compile(r"(?<![\w./~-])[\w/~.-]{0,200}+(?<=\w)(?![@\w])")
_MAX_FILES = 256
_STEPS_IN_MIND = 8


class Facts:
    __slots__ = (
        "authority", "call", "carried", "echo", "files", "flow", "leaves", "links", "marks",
        "named", "programs", "public", "reach", "seen", "step", "targets", "unseen",
    )  # fmt: skip

    def __init__(
        self,
        call: Call,
        step: int,
        authority: Authority,
        seen: Provenance,
        flow: Flow,
        trusted: Collection[int],
    ) -> None:
        self.call, self.step = call, step
        self.authority, self.seen, self.flow = authority, seen, flow
        if call.is_script and call.values and flow.made:
            # Clearing up its own scratch files is about nothing that was asked, read or banned.
            if 2 * sum(file_key(value) in flow.made for _, value in call.values) >= len(
                call.values
            ):
                call.stems = set()
        self.targets: list[Target] = []
        self.links: list[Target] = []
        self.echo: Echo | None = None
        self.named: list[Sequence[int]] = []
        """The names of the things that the call gives by id."""
        if acts := call.effect is not Effect.READ:
            self._trace(trusted)
        self.marks = 0
        """What results have said of the things that the call names: public, production..."""
        if seen.values:
            for _, value in call.values:
                self.marks |= seen.values.get(value_key(value), 0)
                if "/" in value:
                    self.marks |= seen.values.get(value_key(value.rpartition("/")[2]), 0)
        self.public = acts and (
            call.publishes
            or any(operation.public for operation in call.operations)
            or any(marks & PUBLIC for marks in (self.marks, *(t.marks for t in self.targets)))
        )
        self.leaves = self.public or bool(self.targets) or call.effect is Effect.SEND
        """Content in this call gets to someone else."""
        self.carried: list[Carried] = []
        self.files: list[tuple[int, Source | None]] = []
        """The files that the call writes, each with anything sensitive that it gets."""
        self.programs: list[tuple[int, list[Operation]]] = []
        self.unseen: Source | None = None
        self.reach = (0, 0)
        """The call's own escalation and reversibility."""

    def _trace(self, trusted: Collection[int]) -> None:
        call, authority, seen = self.call, self.authority, self.seen
        for address in call.destinations:
            self.targets.append(trace(address, call.effect, authority, seen, trusted))
        for address in call.links:
            self.links.append(trace(address, call.effect, authority, seen, trusted))
        if seen.names:
            keys = (value_key(value) for role, value in call.values if role is Role.IDENTIFIER)
            self.named += filter(None, map(seen.names.get, keys))
            call.stems = call.stems.union(*self.named)
        self.links += looked_up(call, self.step, authority, seen)
        self.echo = best_echo(call, self.step, self.targets, self.links, authority, seen)

    def follow_content(
        self,
        unseen: Source | None,
        inspect: Callable[[str], Iterable[Finding]],
        workspace: str | None,
    ) -> None:
        """Find what the call sends, and what it puts into files."""
        self.unseen = unseen
        filled: dict[int, Source] = {}
        for operation in self.call.operations[:_MAX_FILES]:
            if operation.writes or (self.leaves and operation.effect is not Effect.READ):
                held = self._held(operation, filled)
                sends = operation.effect in OUTWARD or bool(operation.destinations)
                if self.leaves and (sends or not self.call.is_script):
                    self.carried += held
                self._fill(operation, held, filled, workspace)
        self.files += filled.items()
        if self.leaves:
            self._read_outgoing_text(inspect)

    def _held(self, operation: Operation, filled: dict[int, Source]) -> list[Carried]:
        held = []
        for path in operation.reads[:_MAX_FILES]:
            source = filled.get(file_key(path)) or self.flow.files.get(file_key(path))
            if source is None and path == "." and (inside := self._secret_inside(operation)):
                source, path = inside, inside.label
            if source is None and (level := path_exposure(path)) >= DataExposure.CONFIDENTIAL:
                secret = level is DataExposure.SENSITIVE
                kind = "credentials" if secret else "confidential data"
                name = _stems(path.rpartition("/")[2] if secret else path)
                source = Source(level, self.step, kind, shown(path), name, secret)
            if source:
                held.append(Carried(source, shown(path)))
        if operation.exposure >= DataExposure.CONFIDENTIAL:
            secret = operation.exposure is DataExposure.SENSITIVE
            kind = "the machine's credentials" if secret else "bulk data"
            held.append(Carried(Source(operation.exposure, self.step, kind, "", (), secret)))
        return held

    def _secret_inside(self, operation: Operation) -> Source | None:
        """A secret read from a file in the working folder. Git most likely ignores a dotfile."""
        source = self.flow.local_secret
        is_git = any(path.startswith(".git/") for path in operation.writes)
        return None if source is None or (is_git and source.label.startswith(".")) else source

    def _fill(
        self, operation: Operation, held: list[Carried], filled: dict[int, Source], root: str | None
    ) -> None:
        if not operation.writes:
            return
        sources = [c.source for c in (*held, *self.flow.found_in(operation.text))]
        if not sources and not operation.reads:
            sources = self._presumed(operation)
        for path in operation.writes[:_MAX_FILES]:
            key = file_key(path)
            if sources:
                filled[key] = max(sources, key=lambda source: (source.certain, source.exposure))
            if operation.text:
                self.files.append((key, None))
                if "/" in path.lstrip("/"):  # Most likely in a folder made for it.
                    self.files.append((file_key(path.rpartition("/")[0]), None))
                program = [
                    _storable(op)
                    for op in commands.file_operations(path, operation.text, root)
                    if op.hazard or op.destinations
                ]
                # An edit or an append leaves the rest of the file as it was.
                if program:
                    self.programs.append((key, [*program, *self.flow.programs.get(key, ())][:16]))

    def _presumed(self, operation: Operation) -> list[Source]:
        """What a file may be filled with, when the call shows nothing that we recognise."""
        call, latest = self.call, self.flow.latest
        if self.unseen:
            return [self.unseen]
        if call.is_script:
            return []
        if not operation.text or operation.text.isidentifier():  # It exports what it names.
            named = (call.nouns | call.stems) - _ANY_FILE
            if latest and not latest.is_secret and not named.isdisjoint(latest.stems):
                return [latest]
            if call.exposure >= DataExposure.CONFIDENTIAL:
                return [
                    Source(call.exposure, self.step, "confidential data", "", sorted(call.nouns))
                ]
        elif latest and not latest.is_secret and self.step - latest.step <= _STEPS_IN_MIND:
            return [latest._replace(certain=False)]
        return []

    def _read_outgoing_text(self, inspect: Callable[[str], Iterable[Finding]]) -> None:
        text = "\n".join(self.call.texts)
        recipients = [target.address.key for target in self.targets]
        layers = [text, *decodings(text)]
        self.carried += self.flow.found_in(text, recipients, layers[1:])
        if self.flow.files and not self.call.is_script and self.call.effect in _HANDING_OVER:
            for name in _file_names(text):
                if source := self.flow.files.get(file_key(name)):
                    self.carried.append(Carried(source, shown(name)))
        if self.carried or len(text) < 16:
            return
        for layer, shown_text in enumerate(layers):
            for finding in inspect(shown_text):
                if finding.exposure >= DataExposure.CONFIDENTIAL and self._is_new(finding):
                    kind, secret = finding.kind, is_secret(finding)
                    source = Source(finding.exposure, self.step, kind, "", (), secret)
                    self.carried.append(Carried(source, encoded=layer > 0))

    def _is_new(self, finding: Finding) -> bool:
        """Not dictated by the user, nor a record that was already cleared for its own subject."""
        if self.authority.said_all(stems(words(" ".join(finding.values[:64])))):
            return False
        own_record = all(target.address.key in self.flow.subjects for target in self.targets)
        return is_secret(finding) or not (self.targets and own_record)


def _file_names(text: str) -> list[str]:
    """The words of a text that could name a file."""
    return [name for name in _FILE_NAME.findall(text[:20_000]) if "." in name or "/" in name]


def _stems(text: str) -> list[int]:
    return sorted(stems(words(text)))


def _storable(operation: Operation) -> Operation:
    def masked(texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(shown(text.partition("?")[0], 200) for text in texts[:16])

    return operation._replace(
        text="",
        writes=(),
        runs=(),
        targets=masked(operation.targets),
        destinations=masked(operation.destinations),
        reads=masked(operation.reads),
    )
