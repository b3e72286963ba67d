"""Thresholds and settings."""

from driftguard._compat.stateless import PolicyEngine
from driftguard_core import InterventionAction, PolicyConfig, PolicyThreshold

__all__ = ["InterventionAction", "PolicyConfig", "PolicyEngine", "PolicyThreshold"]
