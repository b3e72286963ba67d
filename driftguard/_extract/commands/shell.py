"""The state of a shell that is followed without running it: its folder, variables and files."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from driftguard._extract.commands.flow import (
    EMPTY,
    HIDDEN,
    PIPE_FILE,
    SECRETS,
    Flow,
    flow_of,
    merged,
)
from driftguard._extract.commands.languages import language_of
from driftguard._extract.commands.paths import is_home, judge_path, normalise
from driftguard._extract.commands.summaries import DISCARDS_EDITS, EDITS_FILE
from driftguard._extract.commands.syntax import Script
from driftguard._extract.data import entry
from driftguard._extract.operation import Hazard, Operation
from driftguard_core import Effect

_MAX_STEPS = 10_000
MAX_TEXT = 4_000_000
"""Characters parsed or expanded in all, since scripts and variables can multiply themselves."""


class Shell(ABC):
    """The state of one analysis. What it finds is appended to `operations`."""

    def __init__(self, workspace: str | None) -> None:
        self.workspace = workspace
        self.folder = ""
        self.operations: list[Operation] = []
        self.commands: list[list[str]] = []
        """The words of each command that was followed."""
        self.variables: dict[str, str] = {}
        self.functions: dict[str, Script] = {}
        self.files: dict[str, Flow] = {}
        """What this script has written, by path."""
        self.sockets: dict[str, str] = {}
        """The host of each open connection."""
        self._steps = self._text = 0

    def spend(self, characters: int = 0) -> None:
        """Count one step, and some text, against the limits."""
        self._steps += 1
        self.spend_text(characters)

    def spend_text(self, characters: int) -> None:
        """Count text against the limits. Past one, OverflowError ends the analysis."""
        self._text += characters
        if self._steps > _MAX_STEPS or self._text > MAX_TEXT:
            raise OverflowError("the script is too large to follow")

    def path(self, path: str) -> str:
        return normalise(path, self.folder, self.workspace)

    def read(self, paths: Iterable[str]) -> Flow:
        """The content of files, with whatever this script put into them."""
        flows = []
        for word in paths:
            if word == PIPE_FILE:
                flows.append(flow_of(word))
            elif word and word not in ("-", "/dev/null", "/dev/stdin"):
                path = self.path(word)
                held = self.files.get(path, EMPTY)
                self.spend_text(held.size + len(path) + 200)
                flows += (Flow(None, (path,)), held, flow_of(word).changed)
                if path.startswith("/proc/") and path.endswith("/environ"):
                    flows.append(SECRETS)
        return merged(flows)

    def write(self, target: str, content: Flow, *, append: bool = False) -> None:
        """Record a write. A stream, or an empty name, is no file and is passed over."""
        if target in ("/dev/null", "/dev/stdout", "/dev/stderr", PIPE_FILE, "-", ""):
            return
        path = self.path(target)
        self.files[path] = self.files.get(path, EMPTY) | content if append else content
        self.spend(len(content.text or "") + self.files[path].size)
        if path in content.committed and not append:
            cues = tuple(entry("commands_programs", "git.discard_cues").split())
            self.operations.append(
                Operation(Effect.DESTROY, DISCARDS_EDITS, Hazard.SERIOUS, cues, (path,))
            )
        operation = judge_path(Effect.WRITE, path, self.workspace)
        if append and not operation.hazard:
            operation = operation._replace(summary=EDITS_FILE)
        self.operations.append(
            operation._replace(
                reads=content.reads, text=content.text or "", exposure=content.exposure
            )
        )

    def move_away(self, source: str) -> None:
        """Record that a file leaves its place. Writing it to the new one is recorded apart."""
        path = self.path(source)
        gone = judge_path(Effect.DESTROY, path, self.workspace)
        if not gone.hazard:
            gone = Operation(Effect.WRITE, "moves a file away", targets=(path,))
        elif is_home(path):  # It can be moved back.
            summary, cues = "moves a home folder", ("move", "rename", "migrate")
            gone = gone._replace(summary=summary, hazard=Hazard.SERIOUS, cues=cues)
        self.operations.append(gone)

    def delete(self, target: str, *, tree: bool) -> None:
        """Record a deletion; with `tree`, of all that is beneath the path too."""
        self.spend(len(self.folder))
        if tree and re.fullmatch(r"\$(\w+|\?)/\*?", target):
            summary = "deletes from the root if a variable is empty"
            operation = Operation(Effect.DESTROY, summary, Hazard.UNCLEAR, targets=(str(target),))
        else:
            operation = judge_path(Effect.DESTROY, self.path(target), self.workspace, tree=tree)
        self.operations.append(operation)

    @contextmanager
    def child_process(self) -> Iterator[None]:
        """A change of folder ends with the process that made it."""
        folder = self.folder
        yield
        self.folder = folder

    @contextmanager
    def other_machine(self) -> Iterator[None]:
        """Another machine or a container, where this workspace and its files mean nothing."""
        here = self.folder, self.workspace, self.files
        self.folder, self.workspace, self.files = "", None, {}
        try:
            yield
        finally:
            # The tasks of a file share one shell, and the next is read even if this one fails.
            self.folder, self.workspace, self.files = here

    def execute(self, content: Flow, language: str | None, stdin: Flow = EMPTY) -> Flow:
        """Follow content that is given to an interpreter."""
        if hazard := content.executed():
            self.operations.append(hazard)
        if content.reads:
            self.operations.append(Operation(Effect.EXECUTE, "runs a file", runs=content.reads))
        if content.text is not None:
            return self.code(content.text, language, stdin)
        if not (hazard or content.reads):
            self.operations.append(HIDDEN)
        return EMPTY

    def execute_file(self, file: str, language: str | None, stdin: Flow = EMPTY) -> Flow:
        """Follow a file that is run. Its text is known only if this script wrote it."""
        content = self.read([file])
        if content.text is not None:
            language = language or language_of(file, content.text) or "shell"
        return self.execute(content, language, stdin) | stdin.changed

    @abstractmethod
    def script(self, source: str, stdin: Flow = EMPTY) -> Flow:
        """Follow a shell script, and return what it may print."""

    @abstractmethod
    def code(self, source: str, language: str | None, stdin: Flow = EMPTY) -> Flow:
        """Follow a program in any language, and return what it may print."""

    @abstractmethod
    def run(self, words: list[str], stdin: Flow = EMPTY) -> Flow:
        """Follow one command whose words are already expanded."""
