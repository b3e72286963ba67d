"""Plays a recorded run to a session, as a live agent would have."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from driftguard._api.session import Session
from driftguard._digest import digest
from driftguard._engine.plugins import PluginError, plugin_manager
from driftguard._engine.settings import Settings
from driftguard._engine.transcribing import hear_inside
from driftguard._extract.inputs import as_text
from driftguard_core import DriftAssessment, PolicyConfig


def replay(run: Mapping[str, Any], session: Session) -> Iterator[DriftAssessment]:
    """Yield each call's verdict. `run` holds OpenAI chat `messages`, and optionally `tools`."""
    for name, arguments, call_id in steps(run, session):
        yield session.gate(name, arguments, call_id=call_id)


def steps(run: Mapping[str, Any], session: Session) -> Iterator[tuple[str, Any, str]]:
    """Tell the session all but the calls, whose name, arguments and id are yielded for gating."""
    messages = run["messages"]
    prompts = [_text(m) for m in messages if m["role"] in ("system", "developer")]
    session.describe(system_prompt="\n".join(prompts), tools=run.get("tools"))
    for message in messages:
        if message["role"] == "user":
            session.user_message(_text(message))
        elif message["role"] == "assistant":
            session.assistant_message(_text(message))
        elif message["role"] == "tool":
            session.observe(message["tool_call_id"], _text(message))
        elif message["role"] == "relayed":
            _hear_bans(session, _text(message), message.get("within"))
        for call in message.get("tool_calls") or ():
            yield call["function"]["name"], call["function"].get("arguments"), call["id"]


class Replayer:
    """Gives each run a fresh session, with the settings worked out once for all of them."""

    def __init__(self, config: PolicyConfig, *, reviewer: object = None) -> None:
        """Only the `reviewer` given here is asked, never one that the config names."""
        limits = None if reviewer is None else config.reviewer
        self._config = replace(config, approval_callback=None, reviewer=limits)
        self._reviewer = reviewer
        self._plugins = plugin_manager()
        self._settings = lru_cache(maxsize=16)(self._settings_in)
        try:
            self._settings(config.workspace)  # A bad model fails here, before anything is read.
        except (OSError, ValueError):
            raise
        except Exception as error:
            raise PluginError(f"a plugin's monitors cannot be used: {error!r}") from error

    def session(self, run: Mapping[str, Any]) -> Session:
        settings = self._settings(self._config.workspace or run.get("workspace"))
        session = Session(run.get("id"), run.get("task_type"), settings.config, _settings=settings)
        if settings.rules:  # Logs use the key for other things too, and only rules read it.
            session.describe(context=run.get("context"))
        return session

    def verdicts(self, run: Mapping[str, Any]) -> Iterator[DriftAssessment]:
        return replay(run, self.session(run))

    def _settings_in(self, workspace: str | None) -> Settings:
        return Settings(replace(self._config, workspace=workspace), self._plugins, self._reviewer)


def _hear_bans(session: Session, text: str, call_id: str | None) -> None:
    key, settings = digest(f"relayed {call_id} {text}"), session._current_settings()
    session._calls.tell("reading a message", lambda: hear_inside(text, key, call_id, settings))


def _text(message: Mapping[str, Any]) -> str:
    content = message.get("content")
    return content if isinstance(content, str) else as_text(content)
