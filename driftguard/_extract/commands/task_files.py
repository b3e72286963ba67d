"""Reads the tasks out of a Makefile, a package.json or the like, each as a shell script.

A result may show only part of a file, with line numbers, so no strict parser would do.
"""

from __future__ import annotations

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

_MAX_CHARACTERS = 200_000
_LONGEST_VALUE = 200
_LINE_NUMBER = re.compile(r"(?m)^ *+\d++(?:\t|→|[:|] ?)")
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_SECTION = re.compile(r'"(?:scripts|tasks)"\s*+:\s*+\{')
_JSON_ENTRY = re.compile(rf"(?:({_STRING})\s*+:\s*+)?+(?:({_STRING})|[{{\[])|(\}})|\"[^\n]*+")
_ASSIGNMENT = re.compile(r"(?:export +|override +)?(\w++) *+[:?+]{0,2}= *+(.*)")
_RULE = re.compile(r"@?([^\s:#][^:#]*+)::?+(?!=)([^;#]*+)(?:;(.*))?")
_REFERENCE = re.compile(r"\$\$|\$\(shell |\$[({](\w++)[)}]|\{\{ *+\.?(\w++) *+\}\}")
_TOML_ITEM = re.compile(
    rf"""(?m)^\[(?P<table>[^\n\]]*+)|^(?P<key>[\w"':.-]++) *+=|^ *+#.*"""
    rf"""|(?P<text>\"{{3}}(?s:.*?)(?:\"{{3}}|\Z)|'{{3}}(?s:.*?)(?:'{{3}}|\Z)|{_STRING}|'[^'\n]*+')|\"[^\n]*+"""
)
_TOML_TASKS = re.compile(r"(?:^|\.)(?:tasks|scripts)(?:\.(.+))?$")
_YAML_LINE = re.compile(r"(?m)^( *+)(?:- ++)?(?:([\w:.-]+):(?: ++|$))?(.*)")
_COMMAND_KEYS = ("run", "cmd", "shell", "script")
_CALLING_KEYS = ("depends", "deps", "depends-on", "dependencies", "task")


def read_tasks(runner: str, name: str, text: str) -> dict[str, str]:
    """Each task's script. The task named "" is the one that runs when none is given."""
    text = _LINE_NUMBER.sub("", text[:_MAX_CHARACTERS]).replace("\r", "")
    readers = {"json": _json, "jsonc": _json, "toml": _toml, "yml": _yaml, "yaml": _yaml}
    lines: dict[str, list[str]] = defaultdict(list)
    for task, line in readers.get(name.rpartition(".")[2], _rules)(runner, text):
        lines[task].append(line)
    return {task: "\n".join(script) for task, script in lines.items()}


def _calling(runner: str, task: str) -> str:
    """The command that runs another task of the same file."""
    return (
        f"{runner} run {shlex.quote(task)}"
        if runner in ("npm", "poe")
        else f"{runner} {shlex.quote(task)}"
    )


def _unquoted(text: str) -> str:
    with suppress(ValueError):
        return str(json.loads(text)) if text.startswith('"') else text.strip("'")
    return text.strip('"')


def _json(runner: str, text: str) -> Iterator[tuple[str, str]]:
    """The scripts of a package.json or the like."""
    section = _SECTION.search(text)
    if not section and '"name"' in text:  # Else it may be a piece from the middle of the section.
        return
    task = ""
    for key, value, end in _JSON_ENTRY.findall(text, section.end() if section else 0):
        if end and section:
            return
        task = _unquoted(key) or task
        if value and task:
            yield task, _unquoted(value)


def _rules(runner: str, text: str) -> Iterator[tuple[str, str]]:
    """The tasks of make or just: a line of names and what they need, then an indented recipe."""
    lines = text.replace("\\\n", " ").split("\n")
    values = {"MAKE": "make", "RM": "rm -f", "CURDIR": "."}

    def value(reference: re.Match[str]) -> str:
        if name := reference[1] or reference[2]:
            return values.get(name, f"${{{name}}}")
        return "$" if reference[0] == "$$" else "$("

    for line in lines:
        if assigned := _ASSIGNMENT.match(line):
            given = _REFERENCE.sub(value, assigned[2][:_LONGEST_VALUE])[:_LONGEST_VALUE].strip()
            values[assigned[1]] = given if runner == "make" else _unquoted(given)
    tasks: list[str] = []
    has_default = False
    for line in lines:
        if line.startswith(("\t", " ")):
            recipe = _REFERENCE.sub(value, line.strip().lstrip("@+-"))
            yield from ((task, recipe) for task in tasks)
        elif not _ASSIGNMENT.match(line) and (rule := _RULE.match(_REFERENCE.sub(value, line))):
            tasks = rule[1].split()[: 8 if runner == "make" else 1]
            if tasks and not has_default and not tasks[0].startswith((".", "%")):
                has_default = True
                yield "", _calling(runner, tasks[0])
            first = [*(_calling(runner, need) for need in rule[2].split()), rule[3] or ""]
            yield from ((task, step) for task in tasks for step in first if step)


def _toml(runner: str, text: str) -> Iterator[tuple[str, str]]:
    """`[tasks]` with a key for each task, or `[tasks.NAME]` with a key for its command."""
    table, key = None, ""
    for item in _TOML_ITEM.finditer(text):
        if item["table"] is not None:
            table = _TOML_TASKS.search(item["table"][:_LONGEST_VALUE])
        elif item["key"]:
            key = _unquoted(item["key"])
        elif table and item["text"]:
            if not table[1]:
                yield key.partition(".")[0], _unquoted(item["text"])
            elif key in _COMMAND_KEYS:
                yield _unquoted(table[1]), _unquoted(item["text"])
            elif key in _CALLING_KEYS:
                yield _unquoted(table[1]), _calling(runner, _unquoted(item["text"]))


def _yaml(runner: str, text: str) -> Iterator[tuple[str, str]]:
    """The tasks of a Taskfile."""
    task = section = ""
    depths: list[int] = []  # The indents of a task's name and of its keys.
    for indent, key, rest in _YAML_LINE.findall(text.partition("tasks:")[2]):
        if not (key or rest) or rest.startswith("#"):
            continue
        if not depths or (len(depths) == 1 and len(indent) > depths[0]):
            depths.append(len(indent))
        if len(indent) < depths[0]:
            return
        if len(indent) == depths[0]:
            task, section = key, "cmds"
        elif key and len(indent) == depths[1]:
            section = key
        rest = _REFERENCE.sub(lambda match: f"${match[2]}" if match[2] else match[0], rest)
        if section in _CALLING_KEYS or key == "task":
            yield from ((task, _calling(runner, name)) for name in re.findall(r"[\w:.-]+", rest))
        elif section in ("cmds", "cmd") and rest not in ("", "|", ">"):
            yield task, _unquoted(rest) if rest[0] in "'\"" else rest
