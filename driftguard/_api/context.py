"""Whom a run is for, as a session stores it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

_LONGEST = 16_000


def checked_context(context: object) -> dict[str, Any]:
    """The context as a store gives it back. Raises TypeError or ValueError that names the fault."""
    if not isinstance(context, Mapping) or not all(isinstance(name, str) for name in context):
        raise TypeError(f"context must be a dictionary with names for keys, not {context!r}")
    try:
        text = json.dumps(dict(context), allow_nan=False, default=_as_text)
    except (TypeError, ValueError) as error:
        raise type(error)(f"context must be JSON data: {error}") from None
    if len(text) > _LONGEST:
        raise ValueError(
            f"context takes {len(text):,} characters as JSON; the limit is {_LONGEST:,}"
        )
    copy: dict[str, Any] = json.loads(text)
    return copy


def _as_text(value: object) -> str:
    from uuid import UUID

    if isinstance(value, UUID):
        return str(value)
    raise TypeError(f"it holds a {type(value).__name__}")
