"""Calls plugins so that one's failure is reported and silences no other."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Literal

import pluggy

from driftguard._engine.checking import checked_demand, checked_findings
from driftguard._engine.plugins import BUILT_IN, own_name
from driftguard._extract.language.passages import ReadSentence
from driftguard._extract.shown import describe_error
from driftguard_core import (
    Content,
    Demand,
    Finding,
    Sentence,
)


def answers(
    hook: pluggy.HookCaller,
    faults: list[str],
    check: Callable[[Any], Any] | None = None,
    /,
    **given: object,
) -> Iterator[Any]:
    """Each plugin's answer in turn, as `check` returns it. Errors are added to `faults`."""
    plugins = hook.get_hookimpls()
    if plugins and _is_wrapper(plugins[-1]):  # Only pluggy can run those.
        try:
            found = hook(**given)
            for answer in [found] if hook.spec and hook.spec.opts["firstresult"] else found:
                if answer is not None:
                    yield check(answer) if check else answer
            return
        except Exception as error:
            faults.append(describe_error(f"a plugin's {hook.name}", error))
            plugins = [plugin for plugin in plugins if not _is_wrapper(plugin)]
    for plugin in reversed(plugins):
        try:
            answer = plugin.function(*map(given.__getitem__, plugin.argnames))
            if answer is None:
                continue
            answer = check(answer) if check else answer
        except Exception as error:
            name = own_name(plugin.plugin_name)
            faults.append(describe_error(f"{hook.name} of the plugin {name!r}", error))
        else:
            yield answer


def default_answers(
    hook: pluggy.HookCaller, check: Callable[[Any], Any], /, **given: object
) -> Iterator[Any]:
    """The answers of the plugins that ask to be heard last, as the built-in ones do."""
    for plugin in reversed(hook.get_hookimpls()):
        if plugin.trylast and not _is_wrapper(plugin):
            if (answer := plugin.function(*map(given.__getitem__, plugin.argnames))) is not None:
                yield check(answer)


def _is_wrapper(plugin: pluggy.HookImpl) -> bool:
    return plugin.wrapper or plugin.hookwrapper


def is_built_in(hook: pluggy.HookCaller) -> bool:
    """Whether only built-in plugins answer a hook."""
    return all(plugin.plugin_name in BUILT_IN for plugin in hook.get_hookimpls())


def sentence_reader(hooks: Any, faults: list[str]) -> ReadSentence:
    """Asks the plugins about a sentence. One that keeps failing is added to `faults` once."""
    hook = hooks.driftguard_read_passage
    check = None if is_built_in(hook) else checked_demand

    def read(sentence: Sentence) -> Demand | None:
        errors: list[str] = []
        demand = next(answers(hook, errors, check, sentence=sentence), None)
        if errors and not faults:
            faults.extend(errors)
        return demand

    return read


def inspect(
    hooks: Any,
    faults: list[str],
    text: str,
    source: Literal["result", "arguments"],
    tool: str,
) -> list[Finding]:
    """What all the plugins find sensitive in a text."""
    content = Content(text=text, source=source, tool_name=tool)
    groups = answers(hooks.driftguard_inspect_content, faults, checked_findings, content=content)
    return [finding for group in groups for finding in group]
