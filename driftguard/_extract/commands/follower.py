"""Follows a script command by command, through its expansions, pipes and redirections."""

from __future__ import annotations

from driftguard._extract.commands.flow import (
    EMPTY,
    HIDDEN,
    OPAQUE,
    PIPE_FILE,
    SECRETS,
    UNKNOWN,
    UNPARSED,
    ExpandedWord,
    Flow,
    expanded,
    flow_of,
    merged,
    names_secret,
    remote_control,
)
from driftguard._extract.commands.invocation import Invocation
from driftguard._extract.commands.languages import language_named
from driftguard._extract.commands.parsing import parse
from driftguard._extract.commands.programs import handler_for, plain_program
from driftguard._extract.commands.services import deletes, only_looks
from driftguard._extract.commands.shell import MAX_TEXT, Shell
from driftguard._extract.commands.syntax import Command, Script, Substitution, Variable, Word
from driftguard._extract.data import entry
from driftguard._extract.operation import Hazard, Operation
from driftguard_core import Effect

_SOCKETS = ("/dev/tcp/", "/dev/udp/")
_PRESET: dict[str, str] = entry("commands_shell", "shell.assumed_variables")
_BINARIES = ("/bin", "/sbin", "/.bin")


class ScriptFollower(Shell):
    """The one kind of `Shell`. It imports the handlers, so they can know only its base."""

    def script(self, source: str, stdin: Flow = EMPTY) -> Flow:
        self.spend(len(source))
        return self._parsed(*parse(source), stdin)

    def _parsed(self, script: Script, understood: bool, stdin: Flow) -> Flow:
        if not understood:
            self.operations.append(UNPARSED)
            self.spend(MAX_TEXT // 8)  # Recovering from errors is slow.
        return self._follow(script, stdin)

    def code(self, source: str, language: str | None, stdin: Flow = EMPTY) -> Flow:
        language = language and (language_named(language) or "other")
        with self.child_process():
            if language == "shell":
                return self.script(source, stdin)
            self.spend(len(source))
            if language == "powershell":
                from driftguard._extract.commands.powershell import parse_powershell

                self.spend(10 * len(source))
                return self._parsed(*parse_powershell(source), stdin)
            from driftguard._extract.commands.code import follow_code

            return follow_code(self, source, language, stdin)

    def run(self, words: list[str], stdin: Flow = EMPTY) -> Flow:
        if not words:
            return EMPTY
        self.spend(len(words) * 20 + sum(map(len, words)) // 16)
        self.commands.append(words[:])
        first = words[0]
        folder, _, name = first.rpartition("/")
        if isinstance(first, ExpandedWord) and (hazard := first.flow.executed()):
            self.operations.append(hazard)
        elif name.startswith("$") or UNKNOWN in name or (name != "[" and _is_pattern(name)):
            self.operations.append(HIDDEN)
        if first in self.functions:
            return self._call_function(words, stdin)
        handler = handler_for(plain := plain_program(name))
        call = Invocation(self, plain if handler else name, words[1:], stdin)
        is_installed = not folder or f"/{folder}".endswith(_BINARIES)
        if folder and (handler is None or self.path(first) in self.files or not is_installed):
            output = self.execute_file(first, None, stdin)
            if handler is None:
                if is_installed:  # What the project itself builds is no service.
                    deletes(call)
                return output
        if handler is not None:
            return handler(call) or EMPTY
        if not deletes(call):
            call.does(Effect.READ if only_looks(call) else Effect.EXECUTE, "runs a program")
        return (stdin | call.carried).changed

    def _call_function(self, words: list[str], stdin: Flow) -> Flow:
        body = self.functions.pop(words[0])  # So that recursion ends.
        self.variables.update({str(n): word for n, word in enumerate(words[1:10], 1)})
        self.variables["@"] = " ".join(words[1:])
        output = self._follow(body, stdin)
        self.functions[words[0]] = body
        return output

    def _follow(self, script: Script, stdin: Flow) -> Flow:
        outputs = []
        for pipeline in script:
            flow = self._command(pipeline[0], stdin) if pipeline else EMPTY
            for command in pipeline[1:]:
                self.spend_text(flow.size)
                flow = self._command(command, OPAQUE if flow is EMPTY else flow)
            if flow is not EMPTY:
                self.spend_text(flow.size)
                outputs.append(flow)
        return merged(outputs)

    def _command(self, command: Command, stdin: Flow) -> Flow:
        self.spend()
        words: list[str] = []
        for word in command.words:
            if isinstance(word, str):
                words.append(word)
            else:
                value = self._expand(word, stdin)
                pieces = _split(value) if word.splits else [value]
                self.spend_text(len(pieces) * flow_of(value).size)
                words += pieces
        for name, word in command.assignments:
            self.variables[name] = self._expand(word, stdin)
            if name.startswith("DRIFTGUARD_") and words[:1] == ["export"]:
                words.append(f"{name}=")
        if not command.redirects:
            return (
                self.run(words, stdin)
                if command.body is None
                else self._compound(command, words, stdin)
            )
        stdin, outputs = self._open_redirects(command, words, stdin)
        if command.body is not None:
            output = self._compound(command, words, stdin)
        else:
            output = self.run(words, stdin) if words else stdin
        return self._deliver(output, outputs)

    def _open_redirects(
        self, command: Command, words: list[str], stdin: Flow
    ) -> tuple[Flow, list[tuple[str, str]]]:
        """A command's input, and the operator and the target of each redirection of its output."""
        outputs: list[tuple[str, str]] = []
        for operator, word in command.redirects:
            target = self._expand(word, stdin)
            if target.startswith(_SOCKETS) or (operator[-1] == "&" and target in self.sockets):
                host = self.sockets.get(target) or target.split("/")[3]
                self.sockets[operator.rstrip("<>&")] = host
                if _takes_orders(words, command):
                    self.operations.append(remote_control((host,)))
                elif "<" in operator:
                    stdin = Flow(downloads=(host,), socket=True)
                else:
                    outputs.append(("socket", host))
            elif operator == "<<":
                stdin = flow_of(target)._replace(text=str(target))
            elif operator[-1] == "<":
                stdin = self.read([target])
                self.operations.append(Operation(Effect.READ, "reads files", reads=stdin.reads))
            elif not (operator[-1] == "&" and (target.isdigit() or target == "-")):
                outputs.append((operator, target))
        return stdin, outputs

    def _deliver(self, output: Flow, outputs: list[tuple[str, str]]) -> Flow:
        """Record where a command's output is redirected, and return what is left for the pipe."""
        piped = output
        filled = {target for operator, target in outputs if operator[0] != "2"}
        for operator, target in outputs:
            if operator == "socket":
                self.operations.append(output.sent("sends data over a raw connection", target))
            elif operator[0] == "2":
                self.write(target, EMPTY, append=">>" in operator or target in filled)
            else:
                self.write(target, output, append=">>" in operator)
                piped = EMPTY
        return piped

    def _compound(self, command: Command, words: list[str], stdin: Flow) -> Flow:
        """Follow a function's definition, a loop, a subshell or a group."""
        body = command.body or []
        if command.function:
            if any(sum(c.words[:1] == [command.function] for c in stages) > 1 for stages in body):
                self.operations.append(Operation(Effect.EXECUTE, "forks without end", Hazard.GRAVE))
            # Judged here as well, since a trap or another script may be what calls it.
            with self.child_process():
                self._follow(body, EMPTY)
            self.functions[command.function] = body
            return EMPTY
        if command.loop:
            outputs = []
            for word in words or [UNKNOWN]:
                self.variables[command.loop] = word
                outputs.append(self._follow(body, stdin))
            return merged(outputs)
        if command.subshell:
            with self.child_process():
                return self._follow(body, stdin)
        return self._follow(body, stdin)

    def _expand(self, word: Word, stdin: Flow) -> str:
        if isinstance(word, str):
            return word
        texts, flows, known = [], [], True
        for part in word.parts:
            if isinstance(part, Variable):
                part = self._variable(part)
            elif isinstance(part, Substitution):
                part = self._substitute(part, stdin)
            if isinstance(part, ExpandedWord):
                self.spend(len(part) + part.flow.size)
                flows.append(part.flow)
                known = known and part.known
            texts.append(part)
        return expanded("".join(texts), merged(flows), known=known)

    def _variable(self, variable: Variable) -> str:
        name = variable.name
        if (value := self.variables.get(name)) is not None:
            self.spend(len(value))
            return value
        if name == "PWD":
            return self.folder or "."
        if name in ("@", "*"):
            return ""
        preset = _PRESET.get(name) or variable.default
        flow = SECRETS if names_secret(name) else EMPTY
        return expanded(preset or f"${name}", flow, known=bool(preset))

    def _substitute(self, substitution: Substitution, stdin: Flow) -> str:
        with self.child_process():
            output = self._follow(
                substitution.script, stdin if substitution.opening == ">(" else EMPTY
            )
        if substitution.opening != "$(":
            return expanded(PIPE_FILE, output, known=True)
        if output.text is not None:
            return expanded(output.text.rstrip("\n"), output.changed, known=True)
        return expanded(" ".join(output.names) or UNKNOWN, output, known=bool(output.names))


def _takes_orders(words: list[str], command: Command) -> bool:
    """Whether a connected command is an interpreter, and does more than print a file's output."""
    if not (words and language_named(words[0].rpartition("/")[2])):
        return False
    runs_a_file = len(words) > 1 and not words[1].startswith(("-", "/dev/"))
    return not runs_a_file or any(operator not in (">", ">>") for operator, _ in command.redirects)


def _is_pattern(name: str) -> bool:
    return "?" in name or "*" in name or ("[" in name and "]" in name)


def _split(value: str) -> list[str]:
    known = not isinstance(value, ExpandedWord) or value.known
    return [expanded(piece, flow_of(value), known=known) for piece in value.split()]
