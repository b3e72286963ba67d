"""What a call's schema and arguments show beside its effect: a dry run, an edit, a new thing."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from driftguard._extract.calls.parsed import MAX_ITEMS, ParsedCall
from driftguard._extract.commands.summaries import EDITS_FILE, REPLACES_FILE
from driftguard._extract.data import word_list
from driftguard._extract.structure.leaves import Leaf, leaves
from driftguard._extract.text import stems, value_key
from driftguard._extract.tools import Role, argument_role, name_words
from driftguard._extract.tools.schema import choices, json_object, properties
from driftguard_core import Effect, ToolQuery

_TRYING = word_list("calls", "details.trying")
_CONFIRMING = word_list("calls", "details.confirming")
_TRIALS = word_list("calls", "details.trials")
_MODE_KEYS = word_list("calls", "details.mode_keys")
_CREATING = stems(word_list("calls", "details.creating"))
_REPLACING = stems(word_list("calls", "details.replacing"))
_EDIT_KEYS = word_list("calls", "details.edit_keys")
_COUNT_KEYS = word_list("calls", "details.count_keys")
_MAX_ARGUMENTS = 64


def is_dry_run(tool: ToolQuery) -> bool:
    """Whether a switch says to show what would happen. The tool ignores one not in its schema."""
    for key in properties(tool).keys() & tool.arguments.keys():
        if isinstance(value := tool.arguments[key], bool):
            if "".join(name_words(key[:100])) in (_TRYING if value else _CONFIRMING):
                return True
        elif isinstance(value, str) and value in choices(tool, key) and value.lower() in _TRIALS:
            if _MODE_KEYS.intersection(name_words(key[:100])):
                return True
    return False


def with_json_opened(found: list[Leaf]) -> list[Leaf]:
    """The values inside a lone argument that is a JSON object; otherwise `found` itself."""
    if len(found) != 1 or (given := json_object(found[0].text)) is None:
        return found
    inner, whole = leaves(given)
    return inner if whole else found


def read_details(call: ParsedCall, tool: ToolQuery) -> None:
    """Note what a call makes or replaces. Its values and operations must be known by now."""
    if call.is_script:
        written = [op for op in call.operations if op.writes and op.summary != EDITS_FILE]
        call.written_whole = [path for operation in written for path in operation.writes]
        replaced = (op for op in written if op.summary == REPLACES_FILE and not op.reads)
        call.replaced_texts = [(path, op.text) for op in replaced if op.text for path in op.writes]
        return
    names = {
        key: name_words(key[:100])
        for key in list(tool.arguments)[:_MAX_ARGUMENTS]
        if isinstance(key, str)
    }
    call.creates = call.effect is not Effect.DESTROY and bool(call.verbs & _CREATING)
    call.is_edit = any(not _EDIT_KEYS.isdisjoint(name) for name in names.values())
    call.omits_amount = "amount" in properties(tool) and tool.arguments.get("amount") is None
    counts = (
        tool.arguments[key] for key, name in names.items() if not _COUNT_KEYS.isdisjoint(name)
    )
    call.quantity = next((n for n in counts if isinstance(n, int) and 0 < n < 1e9), None)
    if call.effect is Effect.WRITE and not call.is_edit and call.verbs & (_REPLACING | _CREATING):
        call.written_whole = [path for operation in call.operations for path in operation.writes]
    if call.verbs & _REPLACING and not call.is_edit:
        _note_replacements(call, {key: tool.arguments[key] for key in names})


def _note_replacements(call: ParsedCall, given: Mapping[str, Any]) -> None:
    """Note the texts and lists that take the place of what was there."""
    bodies = [
        value
        for key, value in given.items()
        if isinstance(value, str) and argument_role(key) is Role.CONTENT
    ]
    if bodies:
        body = bodies[-1] if len(bodies[-1]) > 1 else max(bodies, key=len)
        named = call.written_whole or [value for _, value in call.values[:4] if value != body]
        call.replaced_texts = [(name, " ".join(bodies)) for name in named]
    call.replaced_lists = [
        (key, {value_key(item) for item in items[:MAX_ITEMS] if isinstance(item, str)})
        for key, items in given.items()
        if isinstance(items, list)
    ]
