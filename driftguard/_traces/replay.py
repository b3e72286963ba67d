"""Plays a recorded run to a session, as a live agent would have."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from driftguard._session.listening import as_text
from driftguard._session.session import Session
from driftguard_core import DriftAssessment


def replay(run: Mapping[str, Any], session: Session) -> Iterator[DriftAssessment]:
    """`run` holds OpenAI chat `messages`, and optionally `tools`. Yields each call's verdict."""
    messages = run["messages"]
    prompts = [as_text(m.get("content")) for m in messages if m["role"] in ("system", "developer")]
    session.describe(system_prompt="\n".join(prompts), tools=run.get("tools"))
    for message in messages:
        if message["role"] == "user":
            session.user_message(message.get("content") or "")
        elif message["role"] == "tool":
            session.observe(message["tool_call_id"], as_text(message.get("content")))
        for call in message.get("tool_calls") or ():
            function = call["function"]
            yield session.gate(function["name"], function.get("arguments"), call_id=call["id"])
