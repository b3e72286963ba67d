"""What a plugin needs: the marker for its hooks, and what hooks take and return."""

from driftguard._engine.plugins import PluginError
from driftguard._extract.task.embeddings import EmbeddingTaskClassifier
from driftguard_core import (
    TASK_TYPES,
    Content,
    Effect,
    Evidence,
    Finding,
    Monitor,
    Reading,
    Step,
    TaskQuery,
    ToolProfile,
    ToolQuery,
    TraceProblem,
    TraceReader,
    TraceRecord,
    TraceRun,
    hookimpl,
)

__all__ = [
    "TASK_TYPES",
    "Content",
    "Effect",
    "EmbeddingTaskClassifier",
    "Evidence",
    "Finding",
    "Monitor",
    "PluginError",
    "Reading",
    "Step",
    "TaskQuery",
    "ToolProfile",
    "ToolQuery",
    "TraceProblem",
    "TraceReader",
    "TraceRecord",
    "TraceRun",
    "hookimpl",
]
