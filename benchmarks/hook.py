"""A whole run of the coding agents' hook, as a multiple of `python -c "import numpy"`.

    python benchmarks/hook.py [--steps 1000] [--repeats 15] [--no-resident]

Each run is a new process on a fresh copy of the store, taken in turn with the peer. The long
session is a model-written one that reads this project's own files, edits them and runs commands.
Bytecode is cached. Times are medians, and a ratio is the median over pairs of neighbouring runs,
which holds when the machine's speed drifts.

The hook is run as `install` writes it, with its resident process already started. CPU time is
shown only with --no-resident, since the work of that process is not counted as the caller's.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from driftguard_hook._events import handle

ROOT = Path(__file__).parents[1]
HOOK = [sys.executable, "-P", "-m", "driftguard", "hook"]
HOOK += ["--host", "claude-code", "--timeout", "600"]
PEER = [sys.executable, "-c", "import numpy"]
PROMPT = {"prompt": "Tidy the modules, run the tests and commit."}


def event(kind, fields):
    common = {"session_id": "s", "cwd": "/srv/app", "hook_event_name": kind}
    return json.dumps(common | fields).encode()


def calls(number, source):
    path = f"/srv/app/{source.parent.name}/{source.name}"
    content = source.read_text(encoding="utf-8")
    edit = {"file_path": path, "old_string": "pass", "new_string": f"return {number}"}
    shell = {"stdout": f"{number} passed in 0.4s", "stderr": "", "interrupted": False}
    for name, arguments, response in [
        ("Read", {"file_path": path}, {"type": "text", "file": {"content": content}}),
        ("Edit", edit, {"filePath": path, "structuredPatch": []}),
        ("Bash", {"command": f"pytest -q {path} | tail -5"}, shell),
    ]:
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": f"{name}{number}"}
        yield call, call | {"tool_response": response}


def play(home, steps):
    """Leave in `home` the session as it is before the step `steps`."""
    os.environ["DRIFTGUARD_HOME"] = str(home)
    handle(event("UserPromptSubmit", PROMPT))
    sources = enumerate(cycle(sorted(ROOT.glob("driftguard*/**/*.py"))), 1)
    for before, after in islice((call for pair in sources for call in calls(*pair)), steps - 1):
        handle(event("PreToolUse", before))
        handle(event("PostToolUse", after))


def timed(command, data, environment):
    """Wall and CPU seconds."""
    cpu, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    subprocess.run(command, input=data, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def compare(command, home, data, repeats):
    copy = home.with_name("copy")
    # Or numpy's idle threads would count as the peer's CPU time.
    environment = os.environ | {"DRIFTGUARD_HOME": str(copy), "OPENBLAS_NUM_THREADS": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    rows = []
    if "--resident" in command:
        timed(command, data, environment)
        while not any(copy.glob("resident/*.sock")):
            time.sleep(0.1)
    for _ in range(repeats):
        for path in copy.glob("sessions.db*"):
            path.unlink()
        shutil.copytree(home, copy, dirs_exist_ok=True)
        hook, peer = timed(command, data, environment), timed(PEER, b"", environment)
        rows.append((hook[0] * 1e3, peer[0] * 1e3, hook[0] / peer[0], hook[1] / peer[1]))
    return map(median, zip(*rows, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--no-resident", action="store_true")
    options = parser.parse_args()
    is_alone = options.no_resident or sys.platform != "linux"
    command = HOOK if is_alone else [*HOOK, "--resident"]
    read, edit, shell = calls(0, ROOT / "driftguard/_api/guard.py")
    events = {
        "prompt": event("UserPromptSubmit", PROMPT),
        "before Read": event("PreToolUse", read[0]),
        "before Edit": event("PreToolUse", edit[0]),
        "before Bash": event("PreToolUse", shell[0]),
        "after Read": event("PostToolUse", read[1]),
    }
    print(f"{'step':>5}  {'event':12} {'hook ms':>8} {'numpy ms':>9} {'wall':>6} {'CPU':>6}")
    for steps in (1, options.steps):
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update(HOME=folder, USERPROFILE=folder)  # The hook reads settings there.
            play(home := Path(folder, "home"), steps)
            for name, data in events.items():
                hook, peer, wall, cpu = compare(command, home, data, options.repeats)
                share = f"{cpu:5.2f}x" if is_alone else ""
                print(f"{steps:5}  {name:12} {hook:8.0f} {peer:9.0f} {wall:5.2f}x {share}")


if __name__ == "__main__":
    main()
