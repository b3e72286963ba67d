"""Runs the hook's command.

Coding agents run the tool after a crash or a timeout of the hook, so both end in status 2.
"""

from __future__ import annotations

import gc
import json
import os
import sys
import threading
from collections.abc import Sequence
from typing import Any

_STOP = 2
_SECONDS_ALLOWED = 25.0
_SECONDS_SPARE = 5.0
"""How long before the host's own timeout the hook gives up."""


def main(argv: Sequence[str] = ()) -> int:
    """Run `driftguard hook` with these arguments, and return its exit status: 0 or 2."""
    try:
        if "--resident" in argv and argv[0] != "install":
            from driftguard_hook._hand_over import hand_over

            argv = [word for word in argv if word != "--resident"]
            if (status := hand_over(argv)) is not None:
                return status
        from driftguard_hook._options import parse

        options = parse(argv)
        if argv and argv[0] == "install":
            from driftguard_hook._install import install

            print(install(**options))
        else:
            _answer(**options)
    except SystemExit as stop:
        return 0 if stop.code == 0 and {"-h", "--help"} & set(argv) else _STOP
    except BaseException as error:
        _complain(error)
        return _STOP
    return 0


def _answer(timeout: float = 30, **options: Any) -> None:
    if sys.stdin.isatty():
        raise ValueError("it reads a coding agent's event; see `driftguard hook install --help`")
    longest = max(timeout - _SECONDS_SPARE, timeout / 2)
    watchdog = _Watchdog(min(_SECONDS_ALLOWED, longest))

    def on_settings(config: object) -> None:
        if getattr(config, "reviewer", None):  # It has a timeout of its own.
            watchdog.seconds = longest

    # What a plugin prints would spoil the answer, and a spoilt answer lets the tool run.
    output, sys.stdout = sys.stdout, sys.stderr
    # This process ends too soon to gain from collecting garbage, during the run or at exit.
    gc.disable()
    try:
        from driftguard_hook._events import handle

        answer = handle(sys.stdin.buffer.read(), on_settings=on_settings, **options)
    finally:
        sys.stdout = output
        watchdog.done.set()
        gc.freeze()
        gc.enable()
    if answer is not None:
        print(json.dumps(answer), flush=True)


class _Watchdog:
    """Ends the process after `seconds`, which may be raised meanwhile."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.done = seconds, threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        waited = 0.0
        while (more := self.seconds - waited) > 0:
            if self.done.wait(more):
                return
            waited += more
        os.write(2, f"driftguard hook: no answer within {waited:g} seconds\n".encode())
        os._exit(_STOP)


def _complain(error: BaseException) -> None:
    from driftguard._extract.sensitive import mask
    from driftguard._terminal import printable

    kind = "" if isinstance(error, ValueError | OSError) else f"{type(error).__name__}: "
    print(f"driftguard hook: {kind}{printable(mask(str(error)))}", file=sys.stderr)
