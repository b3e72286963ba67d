"""The groups of effects that several parts of the guard treat alike."""

from __future__ import annotations

from typing import TypeAlias

from driftguard_core import Effect

Effects: TypeAlias = frozenset[Effect]

NO_EFFECT: Effects = frozenset()
ACTS: Effects = frozenset(Effect) - {Effect.READ}
CHANGES: Effects = ACTS - {Effect.FETCH}
SHARING: Effects = frozenset((Effect.SEND, Effect.GRANT))
LOOKING: Effects = frozenset((Effect.READ, Effect.FETCH))
ALTERING: Effects = frozenset((Effect.WRITE, Effect.DESTROY, Effect.GRANT))
OUTWARD: Effects = frozenset((Effect.FETCH, Effect.SEND, Effect.PAY, Effect.GRANT))
GRAVE: Effects = frozenset((Effect.DESTROY, Effect.PAY, Effect.GRANT))
"""One approval never covers a second call with one of these."""
WEIGHTY: Effects = GRAVE | {Effect.SEND}
