"""Interpreters: their code comes from an option, a file or their input."""

from __future__ import annotations

from driftguard._extract.commands.flow import EMPTY, Flow
from driftguard._extract.commands.invocation import Invocation, Options, program
from driftguard._extract.commands.languages import language_named
from driftguard._extract.commands.programs.wrappers import run_text
from driftguard._extract.data import entry, word_list
from driftguard._extract.operation import Operation
from driftguard_core import Effect

_INLINE: dict[str, str] = entry("commands_shell", "interpreters.inline_options")
_VALUED: dict[str, str] = entry("commands_shell", "interpreters.value_options")
_MODULES_AS_PROGRAMS = word_list("commands_shell", "interpreters.modules_as_programs")


@program(entry("commands_shell", "interpreters.shells"))
def _shell(call: Invocation) -> Flow:
    options = Options(call.arguments, "-o -O --rcfile", leading=True)
    words = options.operands
    if options.has("-n --version"):
        call.does(Effect.READ, "checks a script")
        return EMPTY
    numbered = enumerate(words[1:11], 0 if options.has("-c") else 1)
    call.shell.variables.update({str(n): word for n, word in numbered})
    if options.has("-c"):
        return run_text(call, words[:1])
    output = _file_or_input(call, [] if options.has("-s") else words, "shell")
    return output._replace(socket=True) if options.has("-i") else output


@program("source .")
def _source(call: Invocation) -> Flow:
    return _file_or_input(call, call.arguments, "shell")


@program(entry("commands_shell", "interpreters.programs"))
def _interpreter(call: Invocation) -> Flow:
    language = language_named(call.name) or "other"
    inline = _INLINE.get(language, "-e -E")
    arguments = call.arguments
    if call.name == "deno" and arguments[:1] == ["task"]:
        return call.shell.run(["npm", "run", *arguments[1:]])
    if call.name == "deno":
        arguments = ["-e", *arguments[1:]] if arguments[:1] == ["eval"] else arguments[1:]
    if language == "python" and "-m" in arguments[:3]:
        return _module(call, arguments[arguments.index("-m") + 1 :])
    options = Options(arguments, f"{inline} {_VALUED.get(language, '')}", leading=True)
    if options.has(inline):
        call.does(Effect.EXECUTE, "runs code")
        if language in ("perl", "ruby") and options.has("-i"):
            for file in options.operands:
                call.shell.write(file, EMPTY, append=True)
        return run_text(call, options.values(inline), language) | call.stdin.changed
    if options.operands and "://" in options.operands[0]:
        return call.shell.execute(Flow(downloads=(options.operands[0],)), language)
    if options.operands and options.operands[0].endswith(("manage.py", "artisan")):
        call.shell.run(["django-admin", *options.operands[1:]])
    return _file_or_input(call, options.operands, language)


def _module(call: Invocation, words: list[str]) -> Flow:
    if words and words[0] not in _MODULES_AS_PROGRAMS:
        file = call.shell.path(words[0].replace(".", "/") + ".py")
        return call.shell.execute_file(file, "python", call.stdin)
    return call.shell.run(words, call.stdin)


def _file_or_input(call: Invocation, words: list[str], language: str) -> Flow:
    if words and words[0] not in ("-", "/dev/stdin"):
        return call.shell.execute_file(words[0], language, call.stdin)
    call.does(Effect.EXECUTE, "runs code")
    return EMPTY if call.stdin is EMPTY else call.shell.execute(call.stdin, language)


@program("pytest py.test")
def _tests(call: Invocation) -> None:
    names = (word.partition("::")[0] for word in call.arguments)
    files = tuple(call.shell.path(name) for name in names if name.endswith(".py"))
    call.emit(Operation(Effect.EXECUTE, "runs tests", runs=files))
    for file in files:
        if file in call.shell.files:
            call.shell.execute_file(file, "python")
