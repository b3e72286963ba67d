"""What to say when an optional dependency is not installed."""

from __future__ import annotations


def missing_extra(name: str) -> ImportError:
    """The error to raise when the extra `name` is needed and not installed."""
    return ImportError(
        f"This needs DriftGuard's {name!r} extra. In a clone of DriftGuard, run: "
        f'pip install ".[{name}]"  (or, with the URL of its repository: '
        f'pip install "driftguard-agents[{name}] @ git+URL")'
    )
