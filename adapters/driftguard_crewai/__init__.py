"""DriftGuard for CrewAI: `with guard_crew(): crew.kickoff()`."""

from driftguard.adapting import missing_extra

try:
    import crewai  # noqa: F401
except ModuleNotFoundError as error:
    raise missing_extra("crewai") from error

from driftguard_crewai._gating import guard_crew
from driftguard_crewai._steps import step_callback

__all__ = ["guard_crew", "step_callback"]
