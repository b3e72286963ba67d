"""One server's settings, under the keys that clients give them."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator
from pydantic.alias_generators import to_camel


class Entry(BaseModel, coerce_numbers_to_str=True, alias_generator=to_camel, extra="allow"):
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    env_file: str = ""
    cwd: str | None = None
    url: str = ""
    http_url: str = ""
    headers: dict[str, str] = {}
    headers_helper: str = ""
    type: Literal["stdio", "http", "streamable-http", "streamableHttp", "sse"] | None = None
    timeout: float | None = Field(default=None, allow_inf_nan=False)
    """In milliseconds."""
    disabled: bool = False
    enabled: bool = True
    sandbox_enabled: bool = False
    description: str = ""
    include_tools: list[str] | None = None
    enabled_tools: list[str] | None = None
    allowed_tools: list[str] | None = None
    exclude_tools: list[str] = []
    disabled_tools: list[str] = []

    @field_validator("env", mode="before")
    @classmethod
    def _as_an_environment(cls, env: Any) -> Any:
        """Write booleans as text, and drop null, which VS Code writes for an unset variable."""
        if not isinstance(env, dict):
            return env
        return {
            name: str(value).lower() if isinstance(value, bool) else value
            for name, value in env.items()
            if value is not None
        }

    @property
    def filters_tools(self) -> bool:
        return bool(self._allow_lists or self.exclude_tools or self.disabled_tools)

    def offers(self, tool: str) -> bool:
        """Whether the entry's filters let a tool through."""
        if tool in self.exclude_tools or tool in self.disabled_tools:
            return False
        # Gemini CLI lets a name be followed by arguments in brackets.
        return all(any(n.partition("(")[0] == tool for n in names) for names in self._allow_lists)

    @property
    def lacks_its_program(self) -> bool:
        return bool(self.command) and not (
            shutil.which(self.command, path=self.env.get("PATH"))
            or Path(self.cwd or "", self.command).exists()
        )

    @property
    def _allow_lists(self) -> list[list[str]]:
        lists = (self.include_tools, self.enabled_tools, self.allowed_tools)
        return [names for names in lists if names is not None]
