"""Turns a host's events into a session's, and a verdict into the host's answer."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from driftguard import PolicyConfig, ToolOverride
from driftguard._api.guard import Guard
from driftguard._api.session import Session
from driftguard._digest import digest
from driftguard._engine.judging import Judged
from driftguard._extract.tools.hosts import is_bookkeeping
from driftguard._history.events import Fault
from driftguard._storage import home_store
from driftguard_hook import _placing as placing
from driftguard_hook import _settings as settings
from driftguard_hook._host import Host, HostCall, Json, Moment
from driftguard_hook._hosts import recognise
from driftguard_hook._instructions import hear_bans, introduce, with_instructions
from driftguard_hook._notes import Note
from driftguard_hook._project import Project, holds
from driftguard_hook._prompts import is_typed, note_schedule, split_prompt
from driftguard_hook._protection import with_protection
from driftguard_hook._questions import Questions

if TYPE_CHECKING:
    from driftguard_hook._stops import StoppedCall


def handle(
    data: bytes,
    *,
    host: str | None = None,
    config: str | None = None,
    pause_as_block: bool = False,
    on_settings: Callable[[PolicyConfig], None] = lambda _: None,
) -> Json | None:
    """Handle one event, and return the answer to print, if there is one.

    `on_settings` is given the settings before the event is judged. The others are the options of
    `driftguard hook`.
    """
    event = _parse(data)
    sender, moment = recognise(event, host)
    if moment is None:
        return sender.carry_on(moment)
    try:
        project = _project(sender, event, moment)
        loaded = settings.load(config, project)
        on_settings(loaded.config)
        usual = replace(loaded.config, workspace=loaded.config.workspace or project.root)
        with closing(Guard(usual, store=home_store())) as guard:
            session = guard.session(sender.session_id(event))
            handler = _Handler(sender, event, project, loaded, session, pause_as_block)
            answer = handler.handle(moment)
    except Exception:
        if moment is Moment.RESULT:
            with suppress(OSError):
                Note("missed", sender.session_id(event)).write(True)
        # An error would keep the agent from stopping. A lost proposal only costs a question.
        if moment is not Moment.TURN_END:
            raise
        answer = None
    return answer or sender.carry_on(moment)


def _parse(data: bytes) -> Json:
    try:
        event = json.loads(data.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"standard input is not a JSON event: {error}") from None
    if not isinstance(event, dict):
        raise ValueError("standard input is not a JSON object")
    return event


def _cwd(event: Json) -> str:
    return cwd if isinstance(cwd := event.get("cwd"), str) else ""


def _project(host: Host, event: Json, moment: Moment) -> Project:
    """The project in which the session began, so a `cd` brings no other settings or root."""
    if opened := host.project_folders(event):
        return Project(opened)
    note, cwd = Note("project", host.session_id(event)), _cwd(event) or os.getcwd()
    first = note.read()
    if first is None or (moment is Moment.PROMPT and not holds(first, cwd)):
        with suppress(OSError):  # The store is in the same folder, and reports the fault.
            note.write(first := cwd)
    return Project([first])


class _Handler:
    """One event, with its session."""

    def __init__(
        self,
        host: Host,
        event: Json,
        project: Project,
        loaded: settings.LoadedSettings,
        session: Session,
        pause_as_block: bool,
    ) -> None:
        self._host, self._event, self._project, self._loaded = host, event, project, loaded
        self._session, self._pause_as_block = session, pause_as_block
        self._questions = Questions(session)

    def handle(self, moment: Moment) -> Json | None:
        if moment is Moment.CALL:
            return self._gate()
        if moment is Moment.PROMPT:
            self._hear_prompt()
        elif moment is Moment.RESULT:
            self._hear_result()
        elif not self._event.get("agent_id"):  # A sub-agent speaks to its parent, not to the user.
            self._hear_agent(*self._host.last_words(self._event))
        # What the store did not take would be lost with this process, so raise the cause.
        if self._session._ledger.is_behind:
            self._session._ledger.current()
        return None

    def _hear_prompt(self) -> None:
        event, session = self._event, self._session
        if not isinstance(prompt := event.get("prompt"), str):
            raise ValueError("the event needs text in 'prompt'")
        own, relayed = split_prompt(prompt)
        if own and is_typed(event):
            if not session._ledger.current().authority.turn:
                introduce(session, self._host, self._project)
            self._hear_agent(*self._host.last_words(event))
            self._hear_user(own)
        elif own:  # The agent's own words: not the user's, but not planted either.
            hear_bans(session, own)
        if relayed:
            session.observe("text that came with a prompt", relayed)

    def _hear_agent(self, text: str, message_id: str | None = None) -> None:
        self._session.assistant_message(text, message_id)
        self._questions.hear_agent(text)

    def _hear_user(self, text: str) -> None:
        self._questions.hear_user(text)
        self._session.user_message(text)

    def _hear_result(self) -> None:
        event, host, session = self._event, self._host, self._session
        output = host.output(event)
        for question, reply in host.replies(event):
            self._hear_agent(question)
            self._hear_user(reply)
            output = ""
        if event.get("tool_use_id") and not (event.get("tool_name") and "tool_input" in event):
            session.observe(str(event["tool_use_id"]), output)
            return
        for number, given in enumerate(host.calls(event)):
            call = self._placed(given)
            keys = tuple(call.arguments) if isinstance(call.arguments, dict) else ()
            shown = "" if number or is_bookkeeping(call.tool, keys) else output
            call_id = self._call_id(given, number)
            self._questions.withdraw(self._identity(call))
            # After a `cd`, the call no longer reads as it did when it was judged.
            has_moved = "cd " in (host.command_of(given) or "")
            is_open = call_id in session._ledger.current().by_id
            if is_open and (has_moved or not event.get("tool_use_id")):
                session.observe(call_id, shown)
            else:  # This also covers a call that was never gated, or that another hook changed.
                session.recall(call.tool, call.arguments, shown, call_id=call_id)

    def _call_id(self, given: HostCall, number: int) -> str:
        """The id of an event's nth call. If the host gives none, the call's content is its id."""
        name = self._event.get("tool_use_id") or digest(json.dumps(given, sort_keys=True))
        return f"{name}/{number}" if number else str(name)

    def _identity(self, call: HostCall) -> str:
        """What a typed yes covers. It stays the same when a command is described otherwise."""
        what = self._host.command_of(call) or call.arguments
        return json.dumps([call.tool, what, self._session.config.workspace], sort_keys=True)

    def _placed(self, call: HostCall) -> HostCall:
        """The call as the guard is to see it. The session gets the settings that go with it."""
        host, project, config = self._host, self._project, self._loaded.config
        call = call._replace(folder=os.path.join(_cwd(self._event), call.folder))
        folders = [config.workspace] if config.workspace else project.folders
        workspace = placing.workspace_for(call, host, [*folders, *host.own_folders(self._event)])
        call = placing.from_the_workspace(call, host, workspace)
        config = replace(config, workspace=workspace)
        if effect := host.effect_of(call):
            config.tools = {call.tool: ToolOverride(effect=effect), **config.tools}
        config = with_protection(config, call, host, project, self._loaded.users_file)
        self._session.config = with_instructions(config, call, host, project)
        return call

    def _gate(self) -> Json | None:
        session, calls = self._session, self._host.calls(self._event)
        if (missed := Note("missed", session.session_id)).read():
            session._ledger.tell(lambda _: [Fault("an earlier result could not be recorded")])
            if not session._ledger.is_behind:
                missed.remove()
        stops = [stop for number, call in enumerate(calls) if (stop := self._judge(call, number))]
        if not stops:
            return None
        from driftguard_hook._stops import answer

        return answer(
            stops, self._host, self._event, self._loaded, may_ask=not self._pause_as_block
        )

    def _judge(self, given: HostCall, number: int) -> StoppedCall | None:
        """Gate an event's nth call. None if it may run."""
        session, call, seen = self._session, self._placed(given), list[Judged]()
        note_schedule(call)
        session._calls.watcher = seen.append
        verdict = session.gate(call.tool, call.arguments, call_id=self._call_id(given, number))
        if verdict.allowed:
            return None
        # Most events stop nothing, and need not load these.
        from driftguard.adapting import is_waiting
        from driftguard_hook import _stops

        if not seen:  # It was judged before, and that verdict stands.
            return _stops.StoppedCall(verdict, is_a_question=is_waiting(verdict))
        judged, identity = seen[-1], self._identity(call)
        if self._questions.use_approval(identity, judged):
            verdict = session.resolve(verdict.call_id, True, by="the user", override=True)
            if verdict.allowed:
                return None
        stop = _stops.explained(verdict, call, self._host, judged, session.config)
        if stop.takes_a_yes:
            self._questions.put(identity, _stops.names_of(given, self._host, judged), judged)
        if self._pause_as_block and is_waiting(verdict):
            session._refuse_unasked(verdict.call_id)
        return stop
