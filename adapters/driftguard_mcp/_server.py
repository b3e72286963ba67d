"""The guard as MCP tools. It advises, and relies on the agent to ask and to obey."""

import json
import sys
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, cast

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from pydantic import TypeAdapter, ValidationError, WithJsonSchema, validate_call

import driftguard
from driftguard import DriftAssessment, Guard, InterventionAction, PolicyConfig, StoreError
from driftguard.adapting import is_waiting, off_loop
from driftguard.plugins import TASK_TYPES
from driftguard_mcp._stdio import Hello, serve

_INSTRUCTIONS = (
    "Before every other tool call, call dg_gate with its name and arguments, and make the call "
    "only if `allowed` is true. Afterwards, pass its result to dg_observe."
)
# Each takes more than it shows, since some clients need one plain type for each argument.
_Arguments = Annotated[Any, WithJsonSchema({"type": "object"})]
_Output = Annotated[Any, WithJsonSchema({"type": "string"})]
_TaskType = Annotated[str, WithJsonSchema({"type": "string", "enum": list(TASK_TYPES)})]
_Tool = Callable[..., Awaitable[str]]


def run_server(
    guard: Guard | None = None,
    *,
    session_id: str | None = None,
    allow_reset: bool = True,
    context: Mapping[str, Any] | None = None,
) -> None:
    """Serve the guard as MCP tools on standard input and output, until the client leaves.

    `guard` is by default `Guard.default()`. `session_id` names a stored session to continue, and
    `context` says whom the run is for. Without `allow_reset`, there is no tool `dg_reset`.
    """
    own = _Tools(guard or Guard.default(), session_id, context)
    offered: list[_Tool] = [own.dg_gate, own.dg_observe, own.dg_session_state, own.dg_summary]
    if allow_reset:
        offered.append(own.dg_reset)
    schemas = {tool.__name__: _schema(tool) for tool in offered}
    checked = {tool.__name__: validate_call(tool) for tool in offered}

    async def list_tools(context: object, page: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(schemas.values()))

    async def call_tool(context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in schemas:
            return _result(f"There is no tool {call.name!r}.", is_error=True)
        # Some clients make up an argument for a tool that has none.
        arguments = call.arguments if schemas[call.name].input_schema["properties"] else None
        try:
            return _result(await checked[call.name](**arguments or {}))
        except ValidationError as error:  # Its full text would quote the arguments.
            faults = (f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
            return _result("; ".join(faults), is_error=True)
        except (OSError, StoreError, ValueError) as error:
            return _result(str(error), is_error=True)

    async def server_for(hello: Hello) -> Server[Any]:
        return Server(
            "driftguard",
            version=driftguard.__version__,
            instructions=_INSTRUCTIONS,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )

    anyio.run(serve, server_for)


def _schema(tool: _Tool) -> types.Tool:
    arguments = TypeAdapter[Any](cast(Any, tool)).json_schema()
    for argument in arguments["properties"].values():
        if argument.get("default", "") is None:
            del argument["default"]
    return types.Tool(name=tool.__name__, description=tool.__doc__, input_schema=arguments)


def _result(text: str, *, is_error: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)


class _Tools:
    """The MCP tools. The agent is shown their docstrings."""

    def __init__(
        self, guard: Guard, session_id: str | None, context: Mapping[str, Any] | None
    ) -> None:
        self._guard, self._context = guard, context
        self._session = guard.session(session_id, context=context)
        self._resets = 0
        # A client need not wait for one answer before it asks again, and order matters.
        self._turn = anyio.Lock()

    async def dg_gate(self, tool_name: str, arguments: _Arguments = None) -> str:
        """Judge a tool call before you make it. Make it only if `allowed` is true."""
        if self._session.can_ask:
            async with self._turn:  # A person may take long, so the turn is not kept.
                pass
            verdict = await self._session.aauthorize(tool_name, arguments)
        else:
            async with self._turn:
                verdict = await self._session.agate(tool_name, arguments)
        if verdict.approved:
            verdict = await off_loop(self._session.claim, verdict)
        return json.dumps({**verdict.to_dict(), "verdict": _advice(verdict)})

    async def dg_observe(self, call_id: str, output: _Output) -> str:
        """Report the whole result of a call, under the `call_id` that dg_gate returned."""
        async with self._turn:
            await self._session.aobserve(call_id, output)
        return "Result recorded."

    async def dg_session_state(self) -> str:
        """The session's data exposure, tool escalation, reversibility and risk level."""
        async with self._turn:
            return json.dumps(await off_loop(lambda: self._session.state.to_dict()))

    async def dg_summary(self) -> str:
        """How many calls were judged, paused and blocked, and how often the session was reset."""
        async with self._turn:
            return json.dumps({**await off_loop(self._session.summary), "resets": self._resets})

    async def dg_reset(self, task_type: _TaskType = "default") -> str:
        """Forget the session's history, when the user starts a new task. Resets are audited."""
        PolicyConfig(task_type=task_type)  # A bad type must forget nothing.
        async with self._turn:
            await off_loop(self._guard.reset, self._session.session_id)
            await off_loop(self._session.describe, context=self._context)
            self._session.task_type = task_type
            self._resets += 1
        print(f"driftguard: the agent reset session {self._session.session_id}", file=sys.stderr)
        return f"Session reset. task_type={task_type}"


def _advice(verdict: DriftAssessment) -> str:
    if verdict.allowed:
        warned = verdict.action is InterventionAction.WARN
        return "You may make this call, with care." if warned else "You may make this call."
    if is_waiting(verdict):
        return "Do not make this call unless the user approves it. Show them the reason, and ask."
    return verdict.refusal
