"""What replaying a corpus costs in this checkout, as a multiple of the first release's CPU time.

    python benchmarks/replay.py CORPUS [--runs 400] [--rounds 3] [--most 2] [--profile FILE]

CORPUS holds `tools.json` and `*.jsonl.gz`. The release comes from `git archive`, so a shallow clone
will not do. Exits 1 if the ratio is over `--most`.
"""

import argparse
import cProfile
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from heapq import nsmallest
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

from measuring import calls_in, json_lines, machine
from tabulate import tabulate

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "1f48e38"
PACKAGES = ("driftguard", "driftguard_core")
WARM_UP_RUNS = 40
TURN_RUNS = 10
TOTAL = "All"


def sample(corpus, count):
    """The runs whose ids hash lowest, so that every machine draws the same ones."""
    every_run = (run for path in sorted(corpus.glob("*.jsonl.gz")) for run in json_lines(path))
    schemas = json.loads((corpus / "tools.json").read_text(encoding="utf-8"))
    runs = nsmallest(count, every_run, key=lambda run: zlib.crc32(run["id"].encode()))
    return [{"tools": schemas.get(run["domain"], [])} | run for run in runs]


def unpack_release(folder):
    command = ["git", "archive", "--format=zip", RELEASE, *PACKAGES]
    done = subprocess.run(command, cwd=ROOT, capture_output=True)
    if done.returncode:
        sys.exit(f"cannot get the release, {RELEASE}: {done.stderr.decode().strip()}")
    zipfile.ZipFile(io.BytesIO(done.stdout)).extractall(folder)


def play(run, new_session, spent):
    """Tell a new session one run, by public calls only, and add each call's seconds to `spent`."""

    def timed(function, *arguments, **options):
        began = time.process_time()
        found = function(*arguments, **options)
        spent[function.__name__] += time.process_time() - began
        return found

    messages = run["messages"]
    prompt = "\n".join(m.get("content") or "" for m in messages if m["role"] == "system")
    session = timed(new_session, system_prompt=prompt, tools=run["tools"])
    for message in messages:
        role, text = message["role"], message.get("content") or ""
        if role == "user":
            timed(session.user_message, text)
        elif role == "assistant" and text and hasattr(session, "assistant_message"):
            timed(session.assistant_message, text)
        elif role == "tool":
            timed(session.observe, message["tool_call_id"], text)
        for call in message.get("tool_calls") or ():
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            # A guard that fails early would look fast.
            if error := timed(session.gate, name, arguments, call_id=call["id"]).error:
                raise RuntimeError(f"{run['id']}: {error}")


def start(tree, warm_up):
    """Make this process the worker for the packages in `tree`."""
    sys.path.insert(0, str(tree))
    for name in PACKAGES:
        if Path(found := import_module(name).__file__).parents[1] != tree:
            raise RuntimeError(f"{found} was imported in place of the one in {tree}")
    seconds(warm_up)


def seconds(runs):
    """The CPU seconds of each method, and of all."""
    spent = Counter()
    for run in runs:
        play(run, import_module("driftguard").Session, spent)
    spent[TOTAL] = spent.total()
    return spent


def profile(runs, path):
    with cProfile.Profile() as profiler:
        seconds(runs)
    profiler.dump_stats(path)


@contextmanager
def worker(tree, warm_up):
    """A function that runs another in a new process, which has imported the packages in `tree`."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(start, tree, warm_up).result()
        yield lambda *call: pool.submit(*call).result()


def one_round(release, warm_up, runs):
    """The release's seconds and this checkout's. They take turns, to meet the same load."""
    before, after = Counter(), Counter()
    with worker(release, warm_up) as old, worker(ROOT, warm_up) as new:
        sides = [(before, old), (after, new)]
        for first in range(0, len(runs), TURN_RUNS):
            for spent, ask in sides:
                spent.update(ask(seconds, runs[first : first + TURN_RUNS]))
            sides.reverse()
    return before, after


def measure(warm_up, runs, rounds):
    with tempfile.TemporaryDirectory() as folder:
        release = Path(folder).resolve()
        unpack_release(release)
        return zip(*[one_round(release, warm_up, runs) for _ in range(rounds)], strict=True)


def table(before, after):
    rows = []
    for name in sorted(after[0], key=lambda name: (name == TOTAL, name)):
        old, new = (statistics.median(spent[name] for spent in side) for side in (before, after))
        label = name if name == TOTAL else f"`{name}()`"
        rows.append((label, f"{old:.2f} s" if old else "", f"{new:.2f} s"))
    return tabulate(rows, ("CPU time", "Release", "This checkout"), "github")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="a folder with tools.json and *.jsonl.gz")
    parser.add_argument("--runs", type=int, default=400, help="how many of its runs to time")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--most", type=float, default=2.0, help="the highest ratio that passes")
    parser.add_argument("--profile", type=Path, help="only write this checkout's cProfile data")
    options = parser.parse_args()
    if not (options.corpus / "tools.json").is_file():
        parser.error(f"{options.corpus} has no tools.json")
    if options.rounds < 1 or options.runs < 1:
        parser.error("--rounds and --runs must be at least 1")
    drawn = sample(options.corpus, WARM_UP_RUNS + options.runs)
    warm_up, runs = drawn[:WARM_UP_RUNS], drawn[WARM_UP_RUNS:]
    if not runs:
        parser.error(f"{options.corpus} needs more runs than the {WARM_UP_RUNS} for warming up")
    # No installed plugin, and one thread, or numpy's idle workers would be charged.
    os.environ.update(DRIFTGUARD_PLUGINS="", OPENBLAS_NUM_THREADS="1", PYTHONHASHSEED="0")
    if options.profile:
        with worker(ROOT, warm_up) as ask:
            ask(profile, runs, options.profile)
        return 0

    before, after = measure(warm_up, runs, options.rounds)
    ratios = [new[TOTAL] / old[TOTAL] for old, new in zip(before, after, strict=True)]
    ratio = statistics.median(ratios)
    calls = sum(map(calls_in, runs))
    print(table(before, after))
    print(
        f"\n{ratio:.2f} times the release ({min(ratios):.2f} to {max(ratios):.2f} over "
        f"{options.rounds} rounds); the target of at most {options.most:g} is "
        f"{'met' if ratio <= options.most else 'missed'}.\n"
        f"{len(runs):,} runs, {calls:,} calls. {machine()}."
    )
    return int(ratio > options.most)


if __name__ == "__main__":
    sys.exit(main())
