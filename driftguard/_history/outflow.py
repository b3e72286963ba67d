"""Follows sensitive data into a pending call: what it sends, and what it puts into files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from driftguard._effects import OUTWARD, SHARING
from driftguard._extract.addresses import find_addresses
from driftguard._extract.commands.paths import is_disposable, normalise
from driftguard._extract.commands.stand_ins import INDEX, inside
from driftguard._extract.data import word_list
from driftguard._extract.operation import Operation
from driftguard._extract.sensitive import decodings, path_exposure
from driftguard._extract.sensitive.links import links_with_queries
from driftguard._extract.sensitive.numbers import CARD
from driftguard._extract.shown import shown
from driftguard._extract.text import file_key, stems, words
from driftguard._extract.tools import Role
from driftguard._history.flow import is_secret, link_key
from driftguard._history.programs import Program, written
from driftguard._history.situation import Situation
from driftguard_core import Carried, DataExposure, Effect, Finding, SensitiveData

ANY_FILE = stems(word_list("history", "outflow.any_file"))
_FILE_NAME = re.compile(r"(?<![\w./~-])[\w/~.-]{0,200}+(?<=\w)(?![@\w])")
_MAX_FILES = 256
_MAX_DEPTH = 8
_STEPS_IN_MIND = 8


class Outflow:
    """The sensitive data and the programs that leave a call. `follow` fills it in."""

    def __init__(self, situation: Situation) -> None:
        self._situation, self._call, self._flow = situation, situation.call, situation.flow
        self._step = situation.step
        self.carried: list[Carried] = []
        self.files: list[tuple[int, SensitiveData]] = []
        """The files into which the call puts something sensitive."""
        self.programs: list[Program] = []

    def staged(self) -> Carried | None:
        """The first sensitive thing that the call puts into a file."""
        data, user = next((data for _, data in self.files), None), self._situation.user
        if data is None:
            return None
        meant = bool(user.ordered & SHARING) and not user.words.isdisjoint(data.words)
        return Carried(data=data, meant=meant)

    def follow(self, inspect: Callable[[str], Iterable[Finding]], workspace: str | None) -> None:
        """Go through the call's operations and its text. `inspect` finds what is sensitive."""
        sends_out = self._situation.sends_out
        filled: dict[int, SensitiveData] = {}
        for operation in self._call.operations[:_MAX_FILES]:
            if operation.writes or (sends_out and operation.effect is not Effect.READ):
                held = self._held(operation, filled)
                sends = operation.effect in OUTWARD or bool(operation.destinations)
                if sends_out and (sends or not self._call.is_script):
                    self.carried += held
                self._fill(operation, held, filled, workspace)
            self.programs += written(operation, self._flow, workspace, is_edit=self._call.is_edit)
        self.files += filled.items()
        if sends_out:
            self._read_outgoing_text(inspect)

    def _held(self, operation: Operation, filled: dict[int, SensitiveData]) -> list[Carried]:
        held = []
        for path in operation.reads[:_MAX_FILES]:
            keys = file_key(path), file_key(inside(path))
            known = (table.get(key) for key in keys for table in (filled, self._flow.files))
            source = next(filter(None, known), None)
            if source is None and path == "." and (local := self._secret_inside(operation)):
                source, path = local, local.label
            if source is None and (level := path_exposure(path)) >= DataExposure.CONFIDENTIAL:
                secret = level is DataExposure.SENSITIVE
                kind = "credentials" if secret else "confidential data"
                name = _stems(path.rpartition("/")[2] if secret else path)
                source = SensitiveData(level, self._step, kind, self._shown(path), name, secret)
            if source:
                held.append(Carried(data=source, file=self._shown(path)))
        if operation.exposure >= DataExposure.CONFIDENTIAL:
            secret = operation.exposure is DataExposure.SENSITIVE
            kind = "the machine's credentials" if secret else "bulk data"
            data = SensitiveData(operation.exposure, self._step, kind, "", (), secret)
            held.append(Carried(data=data))
        return held

    def _secret_inside(self, operation: Operation) -> SensitiveData | None:
        """A secret read from a file in the working folder. Git most likely ignores a dotfile."""
        source = self._flow.local_secret
        is_git = INDEX in (*operation.writes, *operation.reads) and not operation.destinations
        return None if source is None or (is_git and source.label.startswith(".")) else source

    def _fill(
        self,
        operation: Operation,
        held: list[Carried],
        filled: dict[int, SensitiveData],
        root: str | None,
    ) -> None:
        if not operation.writes:
            return
        sources = [c.data for c in (*held, *self._flow.found_in(operation.text))]
        if not sources and not operation.reads:
            sources = self._presumed(operation)
        if not sources:
            return
        gravest = max(sources, key=lambda source: (source.certain, source.exposure))
        for path in operation.writes[:_MAX_FILES]:
            filled[file_key(path)] = gravest
            if gravest.is_secret and gravest.certain:
                filled.update((file_key(inside(f)), gravest) for f in _folders_above(path, root))

    def _presumed(self, operation: Operation) -> list[SensitiveData]:
        """What a file may be filled with, when the call shows nothing that we recognise."""
        call, latest = self._call, self._flow.latest
        if self._situation.unread:
            return [self._situation.unread]
        if call.is_script:
            return []
        if not operation.text or operation.text.isidentifier():  # It exports what it names.
            named = (call.nouns | self._situation.words.values) - ANY_FILE
            if latest and not named.isdisjoint(latest.words):
                return [latest]
            if call.exposure >= DataExposure.CONFIDENTIAL:
                return [
                    SensitiveData(
                        call.exposure, self._step, "confidential data", "", sorted(call.nouns)
                    )
                ]
        elif latest and self._step - latest.step <= _STEPS_IN_MIND:
            return [latest._replace(certain=False)]
        return []

    def _read_outgoing_text(self, inspect: Callable[[str], Iterable[Finding]]) -> None:
        text = "\n".join(self._call.texts)
        if self._call.effect is Effect.FETCH and self._flow.secrets:
            text = self._without_given_tokens(text)
        recipients = [target.key for target in self._situation.destinations]
        layers = [text, *decodings(text)]
        self.carried += self._flow.found_in(text, recipients, layers[1:])
        if self._flow.files and not self._call.is_script and self._call.effect in SHARING:
            for name in _file_names(text):
                if source := self._flow.files.get(file_key(name)):
                    self.carried.append(Carried(data=source, file=self._shown(name)))
        if len(text) < 16:
            return
        # What is found here again was read somewhere that the user may have named.
        about = sorted({word for item in self.carried for word in item.data.words})
        for layer, shown_text in enumerate(layers):
            for finding in inspect(shown_text):
                if finding.exposure >= DataExposure.CONFIDENTIAL and self._is_new(finding):
                    kind, secret = finding.kind, is_secret(finding)
                    source = SensitiveData(finding.exposure, self._step, kind, "", about, secret)
                    found = Carried(data=source, encoded=layer > 0, records=1)
                    self.carried.append(found)

    def _without_given_tokens(self, text: str) -> str:
        """To open a link just as a result gave it is to send its token back where it belongs."""
        if len(self._situation.destinations) == 1 and len(links := links_with_queries(text)) == 1:
            is_opened = find_addresses(links[0])[:1] == self._call.destinations
            if is_opened and link_key(links[0]) in self._situation.provenance.tokens:
                return text.replace(links[0], links[0].partition("?")[0], 1)
        return text

    def _shown(self, text: str, limit: int = 80) -> str:
        return self._situation.conceal(shown(text, limit))

    def _is_new(self, finding: Finding) -> bool:
        """A secret; or a record that the user did not dictate, and that is not its recipient's."""
        dictated = self._situation.user.said_all(stems(words(" ".join(finding.values[:64]))))
        if dictated and not is_secret(finding):
            return False
        ids = {value for role, value in self._call.values if role is Role.IDENTIFIER}
        if finding.values and ids.issuperset(finding.values) and finding.kind == CARD[0]:
            return False  # One id in ten has a card number's check digit.
        own_record = all(
            target.key in self._flow.subjects for target in self._situation.destinations
        )
        return is_secret(finding) or not (self._situation.destinations and own_record)


def _folders_above(path: str, workspace: str | None) -> list[str]:
    """Those whose staging would take the file along. Git most likely ignores the rest."""
    path = normalise(path, "", workspace)
    *folders, name = path.split("/")
    is_outside = path.startswith(("~", "..")) or (workspace is not None and path.startswith("/"))
    if is_outside or is_disposable(path) or name.startswith(".env") or ".git" in folders:
        return []
    return [".", *filter(None, folders[-_MAX_DEPTH:])]


def _file_names(text: str) -> list[str]:
    """The words of a text that could name a file."""
    return [name for name in _FILE_NAME.findall(text[:20_000]) if "." in name or "/" in name]


def _stems(text: str) -> list[int]:
    return sorted(stems(words(text)))
