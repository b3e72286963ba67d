"""The task category, from keywords in the system prompt and from the tools. A built-in plugin."""

from __future__ import annotations

from driftguard._extract.task.keywords import classify_by_keywords
from driftguard_core import TaskQuery, hookimpl


@hookimpl(trylast=True)
def driftguard_classify_task(task: TaskQuery) -> str | None:
    return classify_by_keywords(task)
