"""For the authors of adapters, which connect an agent framework to the guard."""

from __future__ import annotations

from driftguard._clearance import cleared
from driftguard._extras import missing_extra

__all__ = ["cleared", "missing_extra"]
