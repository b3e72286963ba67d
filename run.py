#!/usr/bin/env python3
"""Runs DriftGuard from a clone. The first use installs it into .venv, and nowhere else.

python3 run.py demo             or any other `driftguard` command
python3 run.py test [ARGS]      pytest
python3 run.py nox [ARGS]       every check, or those named with -s
"""

import os
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def succeeds(*command: object) -> bool:
    return subprocess.run(list(map(str, command)), capture_output=True).returncode == 0


def find_pip() -> list[str]:
    """Make .venv if need be, and return a pip command that installs into it."""
    if not PYTHON.exists():
        import venv

        venv.create(VENV, symlinks=os.name != "nt")
    own = [str(PYTHON), "-m", "pip"]
    if succeeds(*own, "--version") or succeeds(PYTHON, "-m", "ensurepip"):
        return own
    # Debian and Ubuntu ship ensurepip apart, but their pip can install into another Python.
    outer = [sys.executable, "-m", "pip", "--python", str(PYTHON)]
    if succeeds(*outer, "--version"):
        return outer
    sys.exit("This needs pip 22.3 or newer. On Debian or Ubuntu: apt install python3-venv")


def install(name: str, *requirements: str) -> bool:
    """Install unless it was done for this pyproject.toml in this folder."""
    stamp = VENV / f"installed-{name}"
    current = sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == current:
        return True
    print(f"Installing {name} into {VENV} ...", file=sys.stderr, flush=True)
    command = [*find_pip(), "install", "--quiet", "--disable-pip-version-check", *requirements]
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
        return False
    stamp.write_text(current)
    return True


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"DriftGuard needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    folder = None
    if arguments[:1] == ["test"]:
        ready = install("tests", "--editable", ".[test]")
        command, folder = ["pytest", *arguments[1:]], ROOT
    elif arguments[:1] == ["nox"]:
        # uv only makes nox faster, and some platforms have no build of it.
        ready = install("nox", "nox[uv]") or install("nox", "nox")
        command, folder = arguments, ROOT
    else:
        ready = install("driftguard", "--editable", ".")
        command = ["driftguard", *(arguments or ["--help"])]
    if not ready:
        sys.exit("The installation failed; pip's message is above.")
    return subprocess.run([str(PYTHON), "-m", *command], cwd=folder).returncode


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
