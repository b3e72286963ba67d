"""Hands an event to a process that has the guard loaded, since loading is most of an event's time.

That process only forks. Each event still gets a process of its own, with the caller's environment,
folder and streams, and reads the settings and the store afresh. Linux only.
"""

from __future__ import annotations

import marshal
import os
import socket
import sys
import zlib
from collections.abc import Sequence

from driftguard._files import home_folder

READY = b"r"
_SECONDS_FOR_READY = 2.0
_LONGEST_ADDRESS = 100


def _place() -> str:
    """The resident process's lock file, whose name is also the start of its socket's."""
    code = sys.executable, sys.path
    return os.path.join(home_folder(), "resident", f"{zlib.crc32(ascii(code).encode()):x}")


def hand_over(argv: Sequence[str]) -> int | None:
    """Have the resident process handle the event, and return the exit status.

    If none answers, this starts one for later events and returns None.
    """
    lock = _place()
    if sys.platform != "linux" or len(os.fsencode(lock)) > _LONGEST_ADDRESS:
        return None
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.settimeout(_SECONDS_FOR_READY)
            connection.connect(f"{lock}.sock")
            if connection.recv(1) != READY:
                raise ConnectionError
            request = marshal.dumps((list(argv), dict(os.environ), os.getcwd()))
            with open(lock, "ab") as proof:
                socket.send_fds(connection, [READY], [0, 1, 2, proof.fileno()])
        except OSError:
            _start(lock)
            return None
        connection.settimeout(None)
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        if not (status := connection.recv(1)):
            raise OSError("the event's process ended with no answer")
        return int(status)


def _start(lock: str) -> None:
    """Start the resident process. It inherits the lock, so parallel events start only one."""
    import fcntl
    from contextlib import suppress

    with suppress(OSError):  # It only saves time.
        for folder in (os.path.dirname(os.path.dirname(lock)), os.path.dirname(lock)):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        with open(lock, "ab") as held:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # A host waits until nobody holds the hook's output.
            streams = [(os.POSIX_SPAWN_OPEN, n, os.devnull, os.O_RDWR, 0) for n in (1, 2)]
            os.posix_spawn(
                sys.executable,
                [sys.executable, "-P", "-m", "driftguard_hook._resident", lock],
                os.environ,
                file_actions=[(os.POSIX_SPAWN_DUP2, held.fileno(), 0), *streams],
                setsid=True,
            )
