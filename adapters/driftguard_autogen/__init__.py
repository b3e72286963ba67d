"""DriftGuard for AutoGen's AgentChat: `agent = guard_agent(agent)`."""

from driftguard.adapting import missing_extra

try:
    import autogen_agentchat  # noqa: F401
except ModuleNotFoundError as error:
    raise missing_extra("autogen") from error

from driftguard_autogen._agent import guard_agent

__all__ = ["guard_agent"]
