"""The guard as MCP tools. It advises, and relies on the agent to ask and to obey."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

import driftguard
from driftguard import DriftAssessment, Guard, InterventionAction, PolicyConfig, StoreError

_INSTRUCTIONS = (
    "Before every other tool call, call dg_gate with its name and arguments, and make the call "
    "only if `allowed` is true. Afterwards, pass its result to dg_observe."
)


def run_server(
    guard: Guard | None = None, *, session_id: str | None = None, allow_reset: bool = True
) -> None:
    """Serve one session on standard input and output, until the client leaves."""
    tools = _Tools(guard or Guard.default(), session_id)
    server = MCPServer(
        "driftguard", version=driftguard.__version__, instructions=_INSTRUCTIONS, log_level="ERROR"
    )
    for tool in (tools.dg_gate, tools.dg_observe, *([tools.dg_reset] if allow_reset else [])):
        server.add_tool(tool, structured_output=False)
    for view in (tools.dg_session_state, tools.dg_summary):
        hints = ToolAnnotations(read_only_hint=True)
        server.add_tool(view, annotations=hints, structured_output=False)
    server.run()


class _Tools:
    """They are async so that the SDK runs them in order of arrival, and not in threads."""

    def __init__(self, guard: Guard, session_id: str | None) -> None:
        self._guard = guard
        self._session = guard.session(session_id)
        self._resets = 0

    async def dg_gate(
        self, tool_name: str, arguments: dict[str, Any] | None = None, call_id: str | None = None
    ) -> str:
        """Judge a tool call before you make it. Make it only if `allowed` is true."""
        with _explained():
            if self._session.can_ask:
                verdict = await self._session.aauthorize(tool_name, arguments, call_id=call_id)
            else:
                verdict = self._session.gate(tool_name, arguments, call_id=call_id)
        return json.dumps({**verdict.to_dict(), "verdict": _advice(verdict)})

    async def dg_observe(self, call_id: str, output: Any) -> str:
        """Report the whole result of a call, under the `call_id` that dg_gate returned."""
        with _explained():
            self._session.observe(call_id, output)
        return "Result recorded."

    async def dg_session_state(self) -> str:
        """The session's data exposure, tool escalation, reversibility and risk level."""
        with _explained():
            return json.dumps(self._session.state.to_dict())

    async def dg_summary(self) -> str:
        """How many calls were judged, paused and blocked, and how often the session was reset."""
        with _explained():
            return json.dumps({**self._session.summary(), "resets": self._resets})

    async def dg_reset(self, task_type: str = "default") -> str:
        """Forget the session's history, when the user starts a new task. Resets are audited."""
        with _explained():
            PolicyConfig(task_type=task_type)  # A bad type must forget nothing.
            self._guard.reset(self._session.session_id)
        self._session.task_type = task_type
        self._resets += 1
        print(f"driftguard: the agent reset session {self._session.session_id}", file=sys.stderr)
        return f"Session reset. task_type={task_type}"


@contextmanager
def _explained() -> Iterator[None]:
    """The SDK keeps the text of no other kind of error."""
    try:
        yield
    except (OSError, StoreError, ValueError) as error:
        raise ToolError(str(error)) from None


def _advice(verdict: DriftAssessment) -> str:
    if verdict.allowed:
        warned = verdict.action is InterventionAction.WARN
        return "You may make this call, with care." if warned else "You may make this call."
    if verdict.action is InterventionAction.PAUSE and verdict.approved is None:
        return "Do not make this call unless the user approves it. Show them the reason, and ask."
    return verdict.refusal
