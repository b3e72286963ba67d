"""The hooks that a plugin may implement, each marked with `@driftguard.hookimpl`.

Plugins are asked newest first, and the built-in ones last. An error in a hook is never hidden:
the verdict of the call in hand (or of the next one) names it, and is PAUSE unless
`PolicyConfig.on_error` says otherwise.
"""

from __future__ import annotations

from collections.abc import Awaitable, Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from driftguard_core._hookdata import (
        Content,
        Finding,
        Monitor,
        TaskQuery,
        ToolProfile,
        ToolQuery,
    )
    from driftguard_core._language import Demand, Message, Request, Sentence
    from driftguard_core._policy import PolicyConfig
    from driftguard_core._tracedata import TraceReader
    from driftguard_core._verdict import DriftAssessment

hookspec = pluggy.HookspecMarker("driftguard")
hookimpl = pluggy.HookimplMarker("driftguard")


@hookspec(firstresult=True)
def driftguard_classify_tool(tool: ToolQuery) -> ToolProfile | None:
    """Say what a call does. Fires for every gated call.

    The first answer wins; return None for a tool that you do not know. Per-tool settings are
    applied on top of the answer. If it names no shell, SQL or code argument, a `trylast` plugin,
    such as the built-in one, may still name it.
    """


@hookspec(firstresult=True)
def driftguard_classify_task(task: TaskQuery) -> str | None:
    """Name the task category, one of `TASK_TYPES`. Fires when a session learns its prompt or tools.

    It does not fire when the category was given. The first answer wins; return None when unsure.
    If nobody answers, the category is "default".
    """


@hookspec
def driftguard_inspect_content(content: Content) -> Iterable[Finding] | None:
    """Report what is sensitive in a result or in an outgoing call's arguments.

    Every plugin is heard, and the highest exposure counts. The text may be hostile, so take time
    linear in its length.
    """


@hookspec
def driftguard_read_message(message: Message) -> Request | None:
    """Say what the system prompt, the user or the agent asks for and rules out.

    Every plugin is heard, and their answers are joined, so a plugin need only report what it
    understands better: another language, or a trade's own words.
    """


@hookspec(firstresult=True)
def driftguard_read_passage(sentence: Sentence) -> Demand | None:
    """Say what one sentence of untrusted free text asks for. Fires for each one in a result.

    The first answer wins; None passes the sentence on, and with no answer it is a plain statement.
    The text may be hostile, so take time linear in its length.
    """


@hookspec
def driftguard_monitors(config: PolicyConfig) -> Iterable[Monitor] | None:
    """Add monitors. Fires when a session first needs them, and again if its settings change.

    Every plugin is heard. A verdict's probability is the highest of the monitors' own. A monitor
    with the name of a built-in one takes its place.
    """


@hookspec(firstresult=True)
def driftguard_approve(verdict: DriftAssessment) -> bool | Awaitable[bool] | None:
    """Answer a PAUSE. Fires in `Session.authorize` when no approver was given.

    The first answer wins; None passes the question on. Only `True` approves, and no answer at all
    is a refusal.
    """


@hookspec
def driftguard_on_verdict(verdict: DriftAssessment) -> None:
    """Hear of a verdict, and again when a person answers it. A repeated check does not fire it.

    Every plugin is heard, before the call runs. `verdict.tool_call.arguments` may hold secrets;
    `verdict.to_dict()` does not.
    """


@hookspec
def driftguard_trace_readers() -> Iterable[TraceReader] | None:
    """Add readers of log formats. Fires once when a command begins to read logs.

    Every plugin is heard. Each record goes to the first reader that claims it, and the built-in
    readers are asked last. A record that nobody claims, or an error in a reader, is reported
    with its file and line, and the command ends with status 2.
    """
