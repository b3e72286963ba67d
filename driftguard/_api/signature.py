"""A function seen as a tool: its description, and the arguments that a model chose."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable, Collection, Mapping
from functools import cached_property, lru_cache, partial
from typing import Any

_FRAMEWORKS = "adk agents autogen fastmcp langchain langgraph mcp pydantic_ai".split()
_CONTEXTS = ("Context", "ContextWrapper", "Runtime", "RunManager", "CallbackManager", "BaseStore")
_ADVICE = "Put @guarded under the framework's decorator, directly above `def`."


class ToolSignature:
    """A function as a tool. Raises ValueError if `ignore` names a parameter that it lacks."""

    def __init__(
        self, function: Callable[..., Any], name: str | None, ignore: Collection[str]
    ) -> None:
        self._function = function
        self._inner = function.func if isinstance(function, partial) else function
        self._signature = inspect.signature(function)
        self.name: str = name or self._inner.__name__
        parameters = self._signature.parameters
        self._ignored = {ignore} if isinstance(ignore, str) else set(ignore)
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        if not takes_any and (unknown := sorted(self._ignored - parameters.keys())):
            raise ValueError(f"{self.name} has no parameter {unknown[0]!r} to ignore")
        self._ignored |= {"self", "cls"}.intersection(list(parameters)[:1])
        # A pydantic Field in place of a default has the real one inside.
        self.defaults = {
            key: getattr(p.default, "default", p.default)
            for key, p in parameters.items()
            if p.default is not p.empty
        }

    @cached_property
    def schema(self) -> dict[str, Any]:
        return {"name": self.name, "description": inspect.getdoc(self._inner) or ""}

    def arguments(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """By name, with defaults, and without what the framework injected."""
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self.name}(): {error}") from None
        bound.apply_defaults()
        found: dict[str, Any] = {}
        for key, value in bound.arguments.items():
            kind = self._signature.parameters[key].kind
            if kind is inspect.Parameter.VAR_KEYWORD:
                # A keyword may share its name with a positional parameter; neither hides the other.
                found |= {f"{key}.{k}" if k in found else k: v for k, v in value.items()}
            elif kind is not inspect.Parameter.VAR_POSITIONAL or value:
                found[key] = value
        left_out, kinds = self._left_out, map(type, found.values())
        return {
            key: value
            for (key, value), is_context in zip(found.items(), map(_is_context, kinds), strict=True)
            if key not in left_out and not is_context
        }

    @cached_property
    def _left_out(self) -> set[str]:
        """The ignored and injected parameters. Annotations may not resolve until a call."""
        names = getattr(inspect.unwrap(self._inner), "__globals__", {})
        marked = set()
        for key, parameter in self._signature.parameters.items():
            hint = parameter.annotation
            hint = names.get(hint, hint) if isinstance(hint, str) else hint
            if re.search(r"\bInjected(?:State|Store|Tool\w+)\b|\bRunnableConfig\b", str(hint)):
                marked.add(key)
        return self._ignored | marked


@lru_cache(maxsize=256)
def _is_context(kind: type) -> bool:
    """Whether a framework injects values of this type, so that no model chose them."""
    return any(
        package.removesuffix("_core") in _FRAMEWORKS and base.__name__.endswith(_CONTEXTS)
        for base in kind.__mro__
        for package in base.__module__.removeprefix("google.").split(".")[:1]
    )


def check_is_function(function: object) -> None:
    if isinstance(function, str):
        raise TypeError(f"@guarded takes options by keyword: @guarded(name={function!r})")
    if not (inspect.isroutine(function) or isinstance(function, partial)):
        raise TypeError(f"@guarded needs a function, not a {type(function).__name__}. {_ADVICE}")
    if "mcp.server" in sys.modules and _is_served(function):
        raise TypeError(f"An MCP server already has this function, unguarded. {_ADVICE}")


def _is_served(function: object) -> bool:
    """Whether an MCP server has the function as a tool.

    Its decorator hands the function back unchanged, so the servers in the caller's scope are asked.
    """
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    nearby = [*frame.f_locals.values(), *frame.f_globals.values()] if frame else []
    for server in nearby:
        if any(base.__module__.startswith("mcp.server") for base in type(server).__mro__):
            tools: Any = getattr(getattr(server, "_tool_manager", None), "list_tools", list)()
            if any(getattr(tool, "fn", None) is function for tool in tools):
                return True
    return False
