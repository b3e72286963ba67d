"""DriftGuard for LangChain: a middleware for agents, and a callback handler for any runnable."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from driftguard.adapting import missing_extra

if find_spec("langchain_core") is None:
    raise missing_extra("langchain")

from driftguard_langchain._callbacks import DriftGuardCallbackHandler

__all__ = ["DriftGuardCallbackHandler", "DriftGuardMiddleware"]

# The handler needs only langchain-core.
if TYPE_CHECKING:
    from driftguard_langchain._middleware import DriftGuardMiddleware
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if find_spec("langchain") is None:
            raise missing_extra("langchain")
        from driftguard_langchain._middleware import DriftGuardMiddleware

        return DriftGuardMiddleware
