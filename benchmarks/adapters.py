"""What an adapter and the guard together add to a scripted 20-step run of the bare framework.

    python benchmarks/adapters.py [--rounds N] [HOST...]

The hosts are those of tests/adapters/hosts whose framework is installed. Bare and guarded runs take
turns, and each figure is the least CPU time of its rounds. The target is 10%, or 1 ms a call.
It prints the rows of docs/measurements/adapter-cost.md.
"""

from __future__ import annotations

import argparse
import gc
import sys
import time
from itertools import count, islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "adapters"))

from hosts import BARE, Host, discover
from office import PROMPT
from scenario import Call, Script, Tool

from driftguard import Guard, PolicyConfig

STEPS = 20
REQUEST = "Read each weekly report, and email a summary of each to dana@larkspur.example."
HEADER = """\
| Host | Bare run | Added per call | With history: bare run | With history: added per call |
|---|---|---|---|---|"""
_runs = count()


def report(path: str) -> str:
    """About 500 characters, and different for each path, so that no cache has seen them."""
    return " ".join(
        f"In {path}, the {team} team closed {len(team) * 3} tickets and opened {len(team)} more."
        for team in ("north", "south", "east", "west", "platform", "design")
    )


TOOLS = [
    Tool.of("read_file", "Read a file.", "path", result=report),
    Tool.of("send_email", "Send an email.", "to", "body", result="Sent."),
]


def steps(run: int) -> list[Call]:
    calls = []
    for week in range(STEPS // 2):
        body = f"Week {week} of year {run} was calm, and most tickets are closed."
        calls.append(Call("read_file", {"path": f"reports/{run}/week-{week}.txt"}))
        calls.append(Call("send_email", {"to": "dana@larkspur.example", "body": body}))
    return calls


def least_times(host: Host, rounds: int, with_history: bool) -> list[float]:
    """Seconds for the bare run and for the guarded one."""
    scripts = [Script(PROMPT, TOOLS), Script(PROMPT, TOOLS)]
    agents = [host.build(scripts[0], BARE), host.build(scripts[1], Guard(PolicyConfig()))]
    least = [float("inf")] * 2
    for run in islice(_runs, rounds):
        for side, (script, agent) in enumerate(zip(scripts, agents, strict=True)):
            script.ran.clear()
            script.plan(*steps(run))
            gc.collect()
            start = time.process_time()
            agent.say(REQUEST, f"run-{run}" if with_history else None)
            least[side] = min(least[side], time.process_time() - start)
            if len(script.ran) != STEPS:
                raise SystemExit(f"{host.name}: only {len(script.ran)} of {STEPS} calls ran")
    return least


def guard_alone(rounds: int) -> float:
    """Seconds for the same run told straight to a session, with no framework between the calls."""
    guard, least = Guard(PolicyConfig()), float("inf")
    for run in islice(_runs, rounds):
        script, calls = Script(PROMPT, TOOLS), steps(run)
        start = time.process_time()
        session = guard.session(system_prompt=PROMPT, tools=[tool.schema for tool in TOOLS])
        session.user_message(REQUEST)
        for call in calls:
            verdict = session.gate(call.name, call.arguments)
            session.observe(verdict.call_id, script.run(call.name, call.arguments))
        least = min(least, time.process_time() - start)
    return least


def cells(host: Host, rounds: int, *, with_history: bool) -> str:
    """The bare run's time and the time added to each call, as two cells of the manual's table."""
    if with_history and not host.keeps_history:
        return " | "
    bare, guarded = least_times(host, rounds, with_history)
    added = (guarded - bare) / STEPS * 1000
    is_missed = guarded > 1.1 * bare and added > 1
    return f"{bare * 1000:.0f} ms | {added:.2f} ms" + ", **missed**" * is_missed


def main() -> None:
    found, absent = discover()
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("hosts", nargs="*", metavar="HOST", help=", ".join(found))
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    if unknown := set(options.hosts) - set(found):
        parser.error(f"no host {min(unknown)!r} is installed; choose from {', '.join(found)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if absent:
        print(f"Not installed, so skipped: {', '.join(absent)}", file=sys.stderr)
    print(f"The guard alone: {guard_alone(options.rounds) / STEPS * 1000:.2f} ms a call\n")
    print(HEADER)
    for name in options.hosts or found:
        row = (cells(found[name], options.rounds, with_history=kept) for kept in (False, True))
        print(f"| `{name}` | {' | '.join(row)} |")


if __name__ == "__main__":
    main()
