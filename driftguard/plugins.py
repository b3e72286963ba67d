"""What a plugin needs: the marker for its hooks, and what hooks take and return."""

from driftguard._facts.task.embeddings import EmbeddingTaskClassifier
from driftguard._plugins import PluginError
from driftguard_core import (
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
    hookimpl,
)
from driftguard_core._tracedata import TraceProblem, TraceReader, TraceRecord, TraceRun

__all__ = [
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
