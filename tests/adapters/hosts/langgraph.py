from lang_kit import GraphHost, graph_of
from langgraph.prebuilt import ToolNode

from driftguard_langgraph import gate_node, guarded_tool_node
from hosts import BARE


def with_tool_node(script, tools, guard):
    if guard is BARE:
        return graph_of(script, ToolNode(tools)).compile()
    return graph_of(script, guarded_tool_node(tools, guard, script.system_prompt)).compile()


def with_gate_node(script, tools, guard):
    gate = None if guard is BARE else gate_node(tools, guard, script.system_prompt)
    return graph_of(script, ToolNode(tools), gate).compile()


HOSTS = [
    GraphHost("langgraph", with_tool_node),
    GraphHost("langgraph", with_tool_node, is_async=True),
    GraphHost("langgraph-gate", with_gate_node),
    GraphHost("langgraph-gate", with_gate_node, is_async=True),
]
