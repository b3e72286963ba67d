"""What a tool does, from its name, description, arguments and annotations. A built-in plugin."""

from __future__ import annotations

from driftguard._extract.tools.arguments import Role, argument_role
from driftguard._extract.tools.names import name_words
from driftguard._extract.tools.profile import profile_tool, understand
from driftguard_core import ToolProfile, ToolQuery, hookimpl

__all__ = ["Role", "argument_role", "name_words", "profile_tool", "understand"]


@hookimpl(trylast=True)
def driftguard_classify_tool(tool: ToolQuery) -> ToolProfile:
    return profile_tool(tool)
