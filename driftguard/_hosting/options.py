"""The two options that every adapter takes: a guard, and whom runs are for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from driftguard._api.context import checked_context
from driftguard._api.guard import Guard

ContextOption: TypeAlias = Mapping[str, Any] | Callable[[Any], Mapping[str, Any] | None] | None
"""Whom runs are for: a dictionary, or a function that makes one of the host's own run context."""


def check_options(guard: Guard | None, context: ContextOption = None) -> None:
    """Check an adapter's options when they are given. Raises TypeError or ValueError."""
    if not isinstance(guard, Guard | None):
        raise TypeError(f"guard must be a driftguard.Guard or None, not {type(guard).__name__}")
    if context is not None and not callable(context):
        checked_context(context)
