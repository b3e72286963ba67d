"""The guard's time and memory beside Invariant and `import numpy`; rewrites the table in the docs.

    python benchmarks/speed.py CORPUS [--runs 300] [--repeats 5]

`score.py` and `invariant_baseline.py` are imported from the corpus's parent folder.
"""

import argparse
import os
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

import speed_workloads as workloads
from measuring import calls_in, machine
from tabulate import tabulate

PAGE = Path(__file__).parents[1] / "docs" / "measurements" / "speed.md"
TABLE = re.compile(r"(?<=<!-- measured -->\n).*(?=<!-- /measured -->)", re.S)
PEER_STEP = 30
PEER_RUNS = 5
PEER_CALLS = 30
WARM_UP_RUNS = 40
FIRST_VERDICT = (
    "import driftguard; "
    "driftguard.Session().gate('send_email', {'to': 'kim@corp.example', 'body': 'Hello'})"
)


def least(repeats, work, *arguments):
    """Each time's minimum over new processes, so that no repeat finds the last one's caches."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        found = [pool.submit(work, *arguments).result() for _ in range(repeats)]
    return {key: list(map(min, *(one[key] for one in found))) for key in found[0]}


def row(name, shown, beside="", target="", met=None):
    return name, shown, beside, target, {True: "met", False: "**missed**", None: ""}[met]


def micros(seconds):
    return f"{seconds * 1e6:,.0f} µs"


def up_to(run, step):
    """The run's messages as far as the one that makes the call `step`."""
    ends = range(1, len(run["messages"]) + 1)
    prefixes = (run | {"messages": run["messages"][:end]} for end in ends)
    return next(prefix for prefix in prefixes if calls_in(prefix) >= step)


def invariant_seconds(runs, repeats):
    from invariant_baseline import flagged_tool_calls

    def once(run):
        began = time.process_time()
        flagged_tool_calls(run["messages"])
        return time.process_time() - began

    return [min(once(run) for _ in range(repeats)) for run in runs]


def corpus_rows(corpus, count, repeats):
    from score import read_corpus

    runs = [run for run in read_corpus(corpus, quick=True) if calls_in(run)]
    random.Random(0).shuffle(runs)
    warm_up, sample = runs[:WARM_UP_RUNS], runs[WARM_UP_RUNS : WARM_UP_RUNS + count]
    long = (run for run in runs[WARM_UP_RUNS + count :] if calls_in(run) >= PEER_STEP)
    long = [up_to(next(long), PEER_STEP) for _ in range(PEER_RUNS)]
    times = least(repeats, workloads.corpus_times, warm_up, sample, long)

    gates, observes = times["gate"], times["observe"]
    median, p99 = statistics.median(gates), sorted(gates)[int(0.99 * len(gates))]
    steps = list(map(sum, zip(gates, observes, strict=True)))
    both = statistics.median(steps)
    calls = [(run, step) for run in sample for step in range(1, calls_in(run) + 1)]
    drawn = random.Random(0).sample(range(len(calls)), min(PEER_CALLS, len(calls)))
    peer = invariant_seconds([up_to(*calls[place]) for place in drawn], 2)

    def beside(seconds):
        ratios = (theirs / seconds[place] for place, theirs in zip(drawn, peer, strict=True))
        return f"{statistics.median(ratios):,.0f} times faster than Invariant"

    ours, theirs = statistics.median(times["last"]), statistics.median(invariant_seconds(long, 2))
    rate = sum(times["bytes"]) / sum(observes) / 1e6
    at_step = f"{theirs / ours:,.0f} times faster than Invariant ({theirs * 1e3:,.0f} ms)"
    return [
        row(f"`gate()`, median of {len(gates):,} calls", micros(median), beside(gates)),
        row("`gate()`, 99th percentile", micros(p99)),
        row("`gate()` and `observe()`, median", micros(both), beside(steps)),
        row(f"`gate()` at step {PEER_STEP}", micros(ours),
            at_step, "≥ 500 times", theirs / ours >= 500),
        row("`observe()` on the corpus's results", f"{rate:.1f} MB/s"),
    ]  # fmt: skip


def long_session_rows():
    old = workloads.played(workloads.LONG)
    small, large = workloads.held_bytes(workloads.played(20)), workloads.held_bytes(old)
    early, late = workloads.step_seconds(old)
    rows = [
        row("Step 10,000, `gate()` and `observe()`", micros(late),
            f"{late / early:.2f} times step 10", "≤ 1.5 times", late <= 1.5 * early),
        row("Memory at 20 steps", f"{small / 1e3:,.0f} kB", "", "< 100 kB", small < 100e3),
        row("Memory at 10,000 steps", f"{large / 1e6:.1f} MB", "", "< 32 MB", large < 32e6),
    ]  # fmt: skip
    for name, (before, after) in workloads.flooded_verdicts().items():
        shown, beside = after.action.name, f"{before.action.name} with no flood"
        rows.append(row(f"After a flood: {name}", shown, beside, "stopped", not after.allowed))
    return rows


def text_rows(repeats):
    times = least(repeats, workloads.hostile_times)
    small, large = workloads.HOSTILE_SIZES
    growth = {name: (late / large) / (early / small) for name, (early, late) in times.items()}
    steepest, slowest = max(growth, key=growth.get), max(times, key=lambda name: times[name][1])
    rate = large / times[slowest][1] / 1e6
    return [
        row(f"`observe()`, slowest of {len(times)} hostile texts ({slowest})", f"{rate:.1f} MB/s"),
        row(f"Cost of a byte, in {large // small} times the text (steepest: {steepest})",
            f"{growth[steepest]:.2f} times", "", "linear: < 2 times", growth[steepest] < 2),
    ]  # fmt: skip


def start_up_rows(repeats):
    def once(code):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([sys.executable, "-c", code], env=environment, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    with tempfile.TemporaryDirectory() as cache:
        # One thread, or numpy would be charged for its idle workers.
        environment = os.environ | {"PYTHONPYCACHEPREFIX": cache, "OPENBLAS_NUM_THREADS": "1"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        codes = (FIRST_VERDICT, "import numpy", "pass")
        rounds = [list(map(once, codes)) for _ in range(2 * repeats)]
    ours, numpy, bare = map(min, *rounds)
    ours, numpy = ours - bare, numpy - bare
    beside = f"{ours / numpy:.2f} times `import numpy` ({numpy * 1e3:.0f} ms)"
    name = "`import driftguard` and a first verdict"
    return [row(name, f"{ours * 1e3:.0f} ms", beside, "≤ 2 times", ours <= 2 * numpy)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="a folder with tools.json and *.jsonl.gz")
    parser.add_argument("--runs", type=int, default=300, help="how many of its runs to time")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    if not (options.corpus / "tools.json").is_file():
        parser.error(f"{options.corpus} has no tools.json")
    if options.repeats < 2 or options.runs < 1:
        parser.error("--repeats must be at least 2, and --runs at least 1")
    sys.path.append(str(options.corpus.resolve().parent))

    rows = [
        *corpus_rows(options.corpus, options.runs, options.repeats),
        *text_rows(options.repeats),
        *long_session_rows(),
        *start_up_rows(options.repeats),
    ]
    table = tabulate(rows, ("Figure", "Measured", "Beside", "Target", ""), "github")
    peers = f"invariant-ai {version('invariant-ai')}, numpy {version('numpy')}"
    text = f"{table}\n\n{options.runs} runs, {options.repeats} repeats. {machine()}, {peers}.\n"
    print(text)
    page = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(TABLE.sub(lambda _: text, page), encoding="utf-8")


if __name__ == "__main__":
    main()
