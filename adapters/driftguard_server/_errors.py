"""The service's replies to requests that it cannot serve."""

from __future__ import annotations

import json

from starlette.responses import Response

from driftguard._storage.base import StoreError


class HttpError(Exception):
    """A reply other than success, with a sentence that says what to do."""

    def __init__(
        self, status: int, detail: str, headers: dict[str, str] | None = None, **more: object
    ) -> None:
        body = json.dumps({"detail": detail, **more})
        self.response = Response(body, status, headers, "application/json")


def store_failure(error: StoreError) -> HttpError:
    return HttpError(503, f"The store failed, so try again: {error}", {"retry-after": "1"})
