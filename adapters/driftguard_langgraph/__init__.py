"""DriftGuard for LangGraph: a tool node that gates every call, and the gate as a node."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from driftguard.adapting import missing_extra

if find_spec("langchain_core") is None:
    raise missing_extra("langgraph")

__all__ = ["gate_node", "guarded_tool_node"]

# LangChain's callback handler shares this package's reading of messages, and needs no LangGraph.
if TYPE_CHECKING:
    from driftguard_langgraph._nodes import gate_node, guarded_tool_node
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if find_spec("langgraph") is None:
            raise missing_extra("langgraph")
        from driftguard_langgraph import _nodes

        return getattr(_nodes, name)
