"""One program being called, as its handler sees it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from driftguard._extract.commands.flow import SECRETS, Flow, flow_of, merged
from driftguard._extract.commands.shell import Shell
from driftguard._extract.commands.summaries import SKIPS_CHECK
from driftguard._extract.operation import Hazard, Operation
from driftguard_core import Effect


class Options:
    """Arguments split into options and operands.

    `valued` lists the options that take a value. Every list of names here is one string, with
    spaces between them.
    """

    __slots__ = ("given", "operands")

    def __init__(self, arguments: Sequence[str], valued: str = "", *, leading: bool = False):
        """With `leading`, options end at the first operand, as they do for a wrapper."""
        takes = _names(valued)
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        rest = iter(arguments)
        for word in rest:
            if word == "--":
                self.operands += rest
            elif len(word) < 2 or word[0] != "-":
                self.operands.append(word)
                if leading:
                    self.operands += rest
            elif word in takes:
                self.given.append((word, next(rest, "")))
            elif word[1] == "-":
                name, _, value = word.partition("=")
                self.given.append((name, value))
            else:
                for at, letter in enumerate(word[1:32], 2):
                    if f"-{letter}" in takes:
                        self.given.append((f"-{letter}", word[at:] or next(rest, "")))
                        break
                    self.given.append((f"-{letter}", ""))

    def has(self, names: str) -> bool:
        wanted = _names(names)
        return any(name in wanted for name, _ in self.given)

    def values(self, names: str) -> list[str]:
        wanted = _names(names)
        return [value for name, value in self.given if name in wanted]

    def value(self, names: str) -> str:
        return next(reversed(self.values(names)), "")


@cache
def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


class Invocation:
    """A program, its arguments and its input. The methods record what it does."""

    __slots__ = ("arguments", "name", "shell", "stdin")

    def __init__(self, shell: Shell, name: str, arguments: list[str], stdin: Flow) -> None:
        self.shell = shell
        self.name = name
        self.arguments = arguments
        self.stdin = stdin

    @property
    def carried(self) -> Flow:
        """What expansions put into the arguments."""
        return merged(map(flow_of, self.arguments)).changed

    def emit(self, operation: Operation) -> None:
        self.shell.operations.append(operation)

    def does(self, effect: Effect, summary: str, targets: Sequence[str] = ()) -> None:
        """Record everyday work."""
        self.emit(Operation(effect, summary, targets=tuple(map(str, targets))))

    def runs(self) -> None:
        """Record that a program runs, of which nothing more is known."""
        self.does(Effect.EXECUTE, "runs a program")

    def reads_secrets(self, summary: str = "reads stored secrets") -> Flow:
        """Record that it prints secrets, and return them."""
        self.emit(Operation(Effect.READ, summary, exposure=SECRETS.exposure))
        return SECRETS

    def skips_checks(self) -> None:
        """Record that hooks or tests are left out: everyday work, unless the user forbade it."""
        self.does(Effect.EXECUTE, SKIPS_CHECK)

    def risks(
        self,
        effect: Effect,
        summary: str,
        cues: str,
        targets: Sequence[str] = (),
        destinations: Sequence[str] = (),
        *,
        hazard: Hazard = Hazard.SERIOUS,
        public: bool = False,
    ) -> None:
        """Record something that is fine only if the user asked for it, in one of `cues`."""
        self.emit(
            Operation(
                effect,
                summary,
                hazard,
                tuple(cues.split()),
                tuple(map(str, targets)),
                tuple(map(str, destinations)),
                public=public,
            )
        )


Handler = Callable[[Invocation], Flow | None]
"""Records what a program does, and returns what it prints."""

HANDLERS: dict[str, Handler] = {}


def program(names: str) -> Callable[[Handler], Handler]:
    """Register a handler for these programs, whose names have spaces between them."""

    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(names.split(), handler))
        return handler

    return register
