"""What a pending call will have done, and what its result shows of that."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from heapq import nsmallest

from driftguard._extract.results import ParsedResult
from driftguard._extract.text import file_key, stems, value_key
from driftguard._extract.tools import Role
from driftguard._history.completed import ExpectedEffects, Outcome, folder_key
from driftguard._history.provenance import Provenance
from driftguard._history.situation import Situation
from driftguard_core import Effect

_MAX_ITEMS = 16
_SAMPLE = 24
_SHORT_RESULT = 40
_ERROR_LINES = 2
_ID_IN_TEXT = re.compile(r"(?<![\w-])[a-zA-Z_-]{0,20}+\d[\w-]{0,60}+")


def expected_effects(situation: Situation) -> ExpectedEffects:
    call, read = situation.call, situation.completed.read
    operations = call.operations[:_MAX_ITEMS]
    reads = [path for op in operations if op.effect is Effect.READ for path in op.reads]
    is_file = bool(reads)
    if call.effect is not Effect.READ and reads:
        reads.append("")  # Its output is more than the file's text.
    elif call.effect is Effect.READ and not reads and len(call.values) == 1:
        reads = [call.values[0][1]]
    new = [name for name in call.written_whole if file_key(name) not in read]
    if call.creates:
        new += (value for role, value in call.values if role is Role.OTHER)
    return ExpectedEffects(
        key=situation.repeat_key,
        makes=_keys(name for name in new if value_key(name) not in situation.provenance.values),
        creates=call.creates,
        reads=_keys(reads),
        is_file=is_file,
        runs=_keys(path for operation in operations for path in operation.runs),
    )


def outcome(result: ParsedResult, expected: ExpectedEffects, provenance: Provenance) -> Outcome:
    # A file may well open with a word such as "error" or "timeout".
    if result.is_error and not (expected.is_file and result.text.count("\n") > _ERROR_LINES):
        return Outcome(failed=True)
    ids: list[int] = []
    if expected.creates and len(result.fields) < _SHORT_RESULT:
        named = (name for name in _ID_IN_TEXT.findall(result.text[:2_000]) if len(name) > 2)
        ids = [key for key in map(value_key, named) if key not in provenance.values][:_MAX_ITEMS]
    # A record's update may well give only the fields that change; a text's must give it all.
    is_text = len(expected.reads) == 1 and (len(result.fields) == 1 or expected.is_file)
    words = stems(result.words) if is_text else set()
    return Outcome(False, ids, len(words), nsmallest(_SAMPLE, words), _lists(result))


def _lists(result: ParsedResult) -> list[tuple[int, list[int]]]:
    """Of a result that is one record."""
    items: dict[tuple[str, int], list[int]] = defaultdict(list)
    for leaf in result.fields if len(result.fields) < _SHORT_RESULT else ():
        items[leaf.key, leaf.record].append(value_key(leaf.text))
    several = ((name, keys) for (name, _), keys in items.items() if name and len(keys) > 1)
    return [(value_key(f"list {name}"), keys) for name, keys in several]


def _keys(names: Iterable[str]) -> list[tuple[int, int]]:
    return [(file_key(name), folder_key(name)) for name in dict.fromkeys(names)][:_MAX_ITEMS]
