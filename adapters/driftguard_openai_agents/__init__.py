"""DriftGuard for the OpenAI Agents SDK: `agent = guard_agent(agent)`."""

from driftguard.adapting import missing_extra

try:
    import agents  # noqa: F401
except ModuleNotFoundError as error:
    raise missing_extra("openai-agents") from error

from driftguard_openai_agents._agent import guard_agent

__all__ = ["guard_agent"]
