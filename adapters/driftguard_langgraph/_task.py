"""What LangGraph knows about the running task. Its private keys are read here and nowhere else.

If a key goes away, each answer falls back to the slower, careful one.
"""

from __future__ import annotations

from importlib.metadata import version
from typing import Any, NamedTuple

from langgraph.config import get_config
from langgraph.runtime import Runtime, get_runtime

from driftguard_langgraph._conversation import Conversations, GraphConversation, Run

_SHARED_WRITER = Runtime(context=None).stream_writer
_NAMES_TOOL_CALLS = not version("langgraph-prebuilt").startswith(("1.0.", "1.1."))
"""Before 1.2, only the usual name of its node shows that a graph runs inside a tool."""


class Place(NamedTuple):
    run: object
    graph: str
    """Tells apart the graph and each call of a subgraph, which count their own steps."""
    step: int


def place() -> Place | None:
    """Where in a graph's run this code is, if it is in one."""
    try:
        metadata, run = get_config()["metadata"], _run()
        graph = metadata["langgraph_checkpoint_ns"].rpartition("|")[0]
        return None if run is None else Place(run, graph, metadata["langgraph_step"])
    except (RuntimeError, KeyError, AttributeError):
        return None


def conversation_in(conversations: Conversations) -> GraphConversation:
    config = get_config()
    metadata, thread_id = config.get("metadata", {}), config["configurable"].get("thread_id")
    *outer, _ = metadata.get("langgraph_checkpoint_ns", "|").split("|")
    # A subgraph may be given any part of the thread's messages.
    is_whole = can_pause() and not outer
    in_tool = "lc_tool_call_id" in metadata
    if not _NAMES_TOOL_CALLS:
        in_tool = any(node.startswith("tools:") for node in outer)
    return conversations.find(Run(thread_id, _run(), get_runtime().context, in_tool, is_whole))


def can_pause() -> bool:
    """Whether there is a checkpointer. Without one `interrupt()` works, but its resume fails."""
    return get_config()["configurable"].get("__pregel_checkpointer", True) is not None


def may_be_resuming() -> bool:
    """Whether an answer waits for this task. If none does, it has asked nothing before."""
    try:
        scratchpad = get_config()["configurable"]["__pregel_scratchpad"]
        return bool(scratchpad.resume) or scratchpad.get_null_resume(False) is not None
    except (KeyError, AttributeError, TypeError):
        return can_pause()


def _run() -> object:
    """An object that stands for this run. It may have no id, but has its own stream writer."""
    runtime: Runtime[Any] = get_runtime()
    return None if runtime.stream_writer is _SHARED_WRITER else runtime.stream_writer
