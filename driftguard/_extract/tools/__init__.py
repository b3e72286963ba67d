"""What a tool does, from its name, description, arguments and annotations. A built-in plugin."""

from __future__ import annotations

from driftguard._extract.tools.names import name_words
from driftguard._extract.tools.profile import profile_tool
from driftguard._extract.tools.roles import Role, argument_role
from driftguard_core import ToolProfile, ToolQuery, hookimpl

__all__ = ["Role", "argument_role", "name_words", "profile_tool"]


@hookimpl(trylast=True)
def driftguard_classify_tool(tool: ToolQuery) -> ToolProfile:
    return profile_tool(tool)
