"""The built-in readers. The package is a plugin like any other."""

from driftguard._traces.readers.agentdojo import AgentDojoReader
from driftguard._traces.readers.claude_code import ClaudeCodeReader
from driftguard._traces.readers.messages import MessageReader
from driftguard._traces.readers.otel import SpanReader
from driftguard._traces.readers.runs import RunReader
from driftguard_core import TraceReader, hookimpl


@hookimpl(trylast=True)
def driftguard_trace_readers() -> list[TraceReader]:
    return [AgentDojoReader(), RunReader(), SpanReader(), ClaudeCodeReader(), MessageReader()]
