"""Programs that run another command."""

from __future__ import annotations

from driftguard._extract.commands.flow import (
    EMPTY,
    UNKNOWN,
    ExpandedWord,
    Flow,
    expanded,
    flow_of,
    merged,
)
from driftguard._extract.commands.invocation import Invocation, Options, program
from driftguard._extract.commands.programs.readers import dump_environment
from driftguard._extract.data import entry, word_list
from driftguard_core import Effect

_VALUED: dict[str, str] = entry("commands_shell", "wrappers.value_options")
_WITH_OPERAND = word_list("commands_shell", "wrappers.with_operand")


@program(entry("commands_shell", "wrappers.programs"))
def _wrapper(call: Invocation) -> Flow:
    options = Options(call.arguments, _VALUED.get(call.name, ""), leading=True)
    words = options.operands[call.name in _WITH_OPERAND :]
    while words and "=" in words[0] and words[0].partition("=")[0].isidentifier():
        name, _, call.shell.variables[name] = words.pop(0).partition("=")
    if call.name == "command" and options.has("-v -V"):
        return Flow("".join(words[:1]))
    if call.name == "env" and options.has("-S"):
        return call.shell.script(" ".join([options.value("-S"), *words]), call.stdin)
    if call.name == "env" and not words:
        return dump_environment(call)
    if call.name == "watch" or words[:1] == ["-c"]:
        return run_text(call, words[words[:1] == ["-c"] :])
    return call.shell.run(words, call.stdin)


def run_text(call: Invocation, words: list[str], language: str = "shell") -> Flow:
    """Follow words that are joined and then read as code, as by `eval` or `sh -c`."""
    flow = merged(map(flow_of, words))
    text = " ".join(words)
    if any(isinstance(w, ExpandedWord) and not w.known for w in words) and _is_placeholder(text):
        return call.shell.execute(flow.changed, language, call.stdin)
    if flow.downloads and not text.startswith(UNKNOWN):
        flow = flow._replace(downloads=())  # A fetched value inside code that can be read.
    return call.shell.execute(flow._replace(text=text), language, call.stdin) | flow.changed


def _is_placeholder(text: str) -> bool:
    return text == UNKNOWN or (text[:1] == "$" and text[1:].isidentifier())


@program("eval")
def _eval(call: Invocation) -> Flow:
    return run_text(call, call.arguments)


@program("trap alias")
def _deferred(call: Invocation) -> None:
    for word in Options(call.arguments).operands[: 1 if call.name == "trap" else None]:
        call.shell.script(word if call.name == "trap" else word.partition("=")[2])


@program(entry("commands_shell", "wrappers.setup_programs"))
def _shell_setup(call: Invocation) -> Flow:
    """These print settings that are meant for `eval`."""
    call.does(Effect.EXECUTE, "sets up a tool")
    return Flow("")


@program("su runuser script")
def _as_user(call: Invocation) -> Flow:
    commands = Options(call.arguments, "-c --command -s -u").values("-c --command")
    call.does(Effect.EXECUTE, "starts a shell")
    return run_text(call, commands) if commands else EMPTY


@program("tmux screen")
def _terminal(call: Invocation) -> None:
    words = Options(call.arguments, "-s -t -n -S", leading=call.name == "screen").operands
    call.does(Effect.EXECUTE, "starts a terminal")
    if call.name == "screen":
        call.shell.run(words)
    elif words[1:]:
        run_text(call, words[1:])


@program("xargs parallel")
def _xargs(call: Invocation) -> Flow:
    options = Options(call.arguments, "-I -n -P -d -L -a -s -E -j", leading=True)
    source = call.stdin | call.shell.read(options.values("-a"))
    marker = options.value("-I") or "{}"
    words = options.operands or ["echo"]

    def filled(word: str, item: str) -> str:
        call.shell.spend_text(100 + word.count(marker) * len(item) + source.size)
        flow = source.changed | flow_of(word)
        return expanded(word.replace(marker, item), flow, known=item != UNKNOWN)

    items = source.names or (source.text or "").split() or [UNKNOWN]
    source = source._replace(names=())
    if not any(marker in word for word in words):
        return call.shell.run([*words, *(filled(marker, item) for item in items)])
    return merged(
        call.shell.run([filled(w, item) if marker in w else w for w in words]) for item in items
    )
