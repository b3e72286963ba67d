"""What is kept of a script, a task or a git remote, for the call that later uses it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence

from driftguard._extract import commands
from driftguard._extract.commands.languages import TASK_FILES
from driftguard._extract.commands.paths import normalise
from driftguard._extract.commands.stand_ins import INDEX, edits_of, remote_name, task_name
from driftguard._extract.commands.summaries import (
    EDITS_FILE,
    IN_A_TASK,
    MAKES_SPARE,
    SETS_REMOTE,
    SKIPS_CHECK,
)
from driftguard._extract.operation import Hazard, Operation
from driftguard._extract.sensitive import path_exposure
from driftguard._extract.shown import shown
from driftguard._extract.structure.leaves import leaves
from driftguard._extract.text import file_key
from driftguard._history.calls import OpenCall
from driftguard._history.concealing import conceal
from driftguard._history.flow import DataFlow
from driftguard_core import DataExposure, Effect

Program = tuple[int, Sequence[Operation]]
_TASK_FILES = {file_key(name): name for name in TASK_FILES}
_MAX_ITEMS = 16
_MAX_TASKS = 256


def written(
    operation: Operation, flow: DataFlow, workspace: str | None, *, is_edit: bool
) -> Iterator[Program]:
    """What an operation leaves for later calls to run. An empty program marks the agent's own."""
    if operation.summary == SETS_REMOTE:
        push = Operation(Effect.SEND, destinations=operation.destinations, reads=(INDEX,))
        yield file_key(remote_name(operation.targets[0])), [_storable(push, flow)]
    elif operation.summary == MAKES_SPARE:
        yield from ((file_key(edits_of(name)), ()) for name in operation.targets)
    for path in operation.writes[:_MAX_TASKS]:
        yield file_key(edits_of(path)), ()
        if not operation.text:
            continue
        if (name := path.rpartition("/")[2].lower()) in TASK_FILES:
            is_part = is_edit or operation.summary == EDITS_FILE
            for key, task in _tasks(name, path, operation.text, flow, workspace):
                yield key, [*task, *(flow.programs.get(key, ()) if is_part else ())][:_MAX_ITEMS]
        program = [
            _storable(op._replace(runs=()), flow)
            for op in commands.file_operations(path, operation.text, workspace)
            # A fragment of a file need not parse.
            if op.destinations
            or op.hazard > (Hazard.UNCLEAR if is_edit else Hazard.NONE)
            or op.summary == SKIPS_CHECK
            or (op.effect is Effect.SEND and INDEX in op.reads)
        ]
        if program:  # An edit or an append leaves the rest of the file as it was.
            yield file_key(path), [*program, *flow.programs.get(file_key(path), ())][:_MAX_ITEMS]


def tasks_read(
    call: OpenCall, output: object, flow: DataFlow, workspace: str | None
) -> list[Program]:
    """The tasks in a result, if its call read a Makefile, a package.json or the like."""
    names = [_TASK_FILES[key] for key, _ in call.expected.reads if key in _TASK_FILES]
    if not names:
        return []
    if isinstance(output, dict) and "scripts" in output:
        text = json.dumps(output, default=str)
    else:  # A host may wrap the file's text in a record.
        text = max((leaf.text for leaf in leaves(output)[0]), key=len, default="")
    label, found = call.source.label, []
    for name in names:
        found += _tasks(
            name, label if label.lower().endswith(name) else name, text, flow, workspace
        )
    return found


def _tasks(name: str, path: str, text: str, flow: DataFlow, workspace: str | None) -> list[Program]:
    runner, programs = TASK_FILES[name], list[Program]()
    folder = normalise(path, "", workspace).rpartition("/")[0]
    is_below = bool(folder) and not folder.startswith(("/", "~"))
    for task, operations in commands.task_operations(name, text, workspace).items():
        kept = _worth_keeping(operations, flow)
        here, anywhere = (file_key(task_name(runner, place, task)) for place in (folder, ""))
        programs.append((here, kept))
        # The agent's shell may have been left in that folder, but the root's own tasks come first.
        if folder and not (is_below and anywhere in flow.programs):
            programs.append((anywhere, kept))
    return programs[: 2 * _MAX_TASKS]


def _worth_keeping(operations: Iterable[Operation], flow: DataFlow) -> list[Operation]:
    """The project's authors chose where its tasks connect, and wrote what we cannot read."""
    kept, runs = [], {}
    for operation in operations:
        runs.update(dict.fromkeys(operation.runs))
        exposure = max([operation.exposure, *map(path_exposure, operation.reads)])
        leaks = operation.effect is Effect.SEND and exposure >= DataExposure.CONFIDENTIAL
        if operation.hazard > Hazard.UNCLEAR or leaks:
            kept.append(operation._replace(summary=IN_A_TASK + operation.summary, runs=()))
        elif operation.summary == SKIPS_CHECK:
            kept.append(operation)
    kept.sort(key=lambda operation: -operation.hazard)
    calls = [Operation(Effect.EXECUTE, runs=tuple(runs))] if runs else []
    return [_storable(operation, flow) for operation in [*calls, *kept][:_MAX_ITEMS]]


def _storable(operation: Operation, flow: DataFlow) -> Operation:
    def masked(texts: tuple[str, ...], most: int = _MAX_ITEMS) -> tuple[str, ...]:
        return tuple(conceal(shown(t.partition("?")[0], 200), flow.secrets) for t in texts[:most])

    return operation._replace(
        text="",
        writes=(),
        runs=masked(operation.runs, 4 * _MAX_ITEMS),
        targets=masked(operation.targets),
        destinations=masked(operation.destinations),
        reads=masked(operation.reads),
    )
