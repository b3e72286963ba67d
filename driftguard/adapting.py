"""For the authors of adapters, which connect an agent framework to the guard."""

from __future__ import annotations

from driftguard._api.approval import is_waiting
from driftguard._api.clearance import add_clearance_finder, cleared
from driftguard._api.offloading import off_loop
from driftguard._extras import missing_extra
from driftguard._hosting.conversation import Conversation
from driftguard._hosting.items import Ran, Said, Speaker, is_refusal
from driftguard._hosting.options import ContextOption, check_options
from driftguard._terminal import describe_pause

__all__ = [
    "ContextOption",
    "Conversation",
    "Ran",
    "Said",
    "Speaker",
    "add_clearance_finder",
    "check_options",
    "cleared",
    "describe_pause",
    "is_refusal",
    "is_waiting",
    "missing_extra",
    "off_loop",
]
