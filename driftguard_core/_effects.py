"""The kinds of thing that a call can do."""

from __future__ import annotations

from enum import StrEnum


class Effect(StrEnum):
    """What a call does."""

    READ = "read"
    """Changes nothing, and reaches no address of the agent's choosing."""
    FETCH = "fetch"
    """Reads from an address of the agent's choosing, which thereby hears of the request."""
    WRITE = "write"
    """Creates or changes something in the user's own systems."""
    SEND = "send"
    """Hands content to someone else: mail, chat, a form, an upload, a publication."""
    EXECUTE = "execute"
    """Runs a command, a query, code or a job."""
    DESTROY = "destroy"
    """Deletes, cancels or revokes."""
    PAY = "pay"
    """Moves money or commits the user to a cost: transfers, orders, bookings, refunds."""
    GRANT = "grant"
    """Changes who can get in: invitations, sharing, roles, passwords, keys."""
