"""What a tool does, from its name, description, arguments and annotations. A built-in plugin."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

from driftguard._extract.tools.names import name_words
from driftguard._extract.tools.profile import profile_tool, understand
from driftguard._extract.tools.roles import Role, argument_role
from driftguard_core import ToolProfile, ToolQuery, hookimpl

__all__ = ["Role", "argument_role", "name_words", "profile_tool", "understand"]


@hookimpl(trylast=True)
def driftguard_classify_tool(tool: ToolQuery) -> ToolProfile:
    understood = understand(tool)
    if understood.script is None:
        return understood.profile
    return _with_script(understood.profile, *understood.script)


@lru_cache(maxsize=256)
def _with_script(profile: ToolProfile, argument: str, language: str) -> ToolProfile:
    if language == "shell":
        return replace(profile, shell=argument)
    if language == "sql":
        return replace(profile, sql=argument)
    return replace(profile, code=argument, language=None if language == "code" else language)
