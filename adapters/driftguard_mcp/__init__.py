"""DriftGuard for MCP: a server that an agent may consult, and a proxy that enforces."""

from driftguard.adapting import missing_extra

try:
    import mcp.server.mcpserver  # noqa: F401
except ModuleNotFoundError as error:
    raise missing_extra("mcp") from error

from driftguard_mcp._proxy import run_proxy
from driftguard_mcp._server import run_server

__all__ = ["run_proxy", "run_server"]
