"""What a store adds to a step, what a cold load takes, and how much memory live sessions need.

    python benchmarks/stores.py [--steps 10000] [--sessions 10000]

A step is one `gate` and one `observe`, with the audit trail. The calls and results are those of
generated runs, played end to end as one session. The peer is the same session with no store.
Redis is measured on loopback if redis-server is installed; CPU is this process's alone.
"""

import argparse
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from measuring import peak_bytes

sys.path.insert(0, str(Path(__file__).parents[1]))
from driftguard import Guard, PolicyConfig, StoreError
from training.generator import generate

COLD_LOAD = """if True:
    import sys, time, driftguard
    guard = driftguard.Guard(driftguard.PolicyConfig(), store=sys.argv[1])
    guard.session("nothing").summary()
    start = time.process_time()
    guard.session("long").summary()
    print(time.process_time() - start)
"""


def steps(count):
    """Each with the user's message that comes before it, if there is one."""
    found = []
    for run in generate(count):
        results = {m["tool_call_id"]: m["content"] for m in run["messages"] if m["role"] == "tool"}
        said = None
        for message in run["messages"]:
            if message["role"] == "user":
                said = message["content"]
            for call in message.get("tool_calls") or ():
                name, arguments = call["function"]["name"], call["function"]["arguments"]
                found.append((said, name, arguments, results.get(call["id"], "")))
                said = None
        if len(found) >= count:
            break
    return found[:count]


def take(session, step):
    said, name, arguments, result = step
    if said:
        session.user_message(said)
    start, cpu = time.perf_counter(), time.process_time()
    verdict = session.gate(name, arguments)
    session.observe(verdict.call_id, result)
    if verdict.error:
        raise SystemExit(verdict.error)
    return time.perf_counter() - start, time.process_time() - cpu


@contextmanager
def redis_server(folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    url = f"redis://127.0.0.1:{port}/0"
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            for _ in range(100):
                try:
                    Guard(PolicyConfig(), store=url).session().summary()
                    break
                except StoreError:
                    time.sleep(0.05)
            yield url
        finally:
            server.kill()


def cold_load(url):
    command = [sys.executable, "-c", COLD_LOAD, url]
    return min(float(subprocess.check_output(command)) for _ in range(3))


def compare(urls, played):
    """The stores take turns, so that a busy machine slows all alike."""
    guards = {name: Guard(PolicyConfig(), store=url) for name, url in urls.items()}
    late, young = {name: [] for name in urls}, {name: [] for name in urls}
    window, loads = min(2000, len(played) // 2), []
    for number, step in enumerate(played, 1):
        for name, guard in guards.items():
            taken = take(guard.session("long"), step)
            if number > len(played) - window:
                late[name].append(taken)
                young[name].append(take(guard.session(number // 20), step))
        if number in (1000, len(played)):
            for name, url in list(urls.items())[1:]:
                first = cold_load(url)
                # As a hook does: a new process for the next call, which compacts a long tail.
                Guard(PolicyConfig(), store=url).session("long").gate("list_files")
                loads.append((name, number, first, cold_load(url)))
    print(f"The last {window:,} steps, in ms: in sessions of 20 steps, and in the long session")
    print("store   session   median    mean   worst  mean CPU  CPU / memory's")
    for name in urls:
        for label, times in (("short", young), ("long", late)):
            wall, cpu = zip(*times[name], strict=True)
            figures = (
                *(f(wall) for f in (statistics.median, statistics.mean, max)),
                sum(cpu) / window,
            )
            ratio = sum(cpu) / sum(spent for _, spent in times["memory"])
            print(f"{name:8}{label:8}{''.join(f'{s * 1000:8.2f}' for s in figures)}{ratio:8.1f}")
    print("Loading the long session in a new process, in ms of CPU")
    for name, number, first, later in loads:
        print(f"{name:8}step {number:<7,} first {first * 1000:6.1f}   later {later * 1000:6.1f}")


def live_sessions(count, played):
    guard, before = Guard(PolicyConfig()), peak_bytes()
    for number in range(count * 20):
        take(guard.session(number // 20), played[number % len(played)])
    each = (peak_bytes() - before) / count
    print(f"{count:,} live sessions of 20 steps: {each / 1e3:.0f} kB each, ", end="")
    print(f"{peak_bytes() / 1e6:.0f} MB for the process")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=10_000, help="0 skips the stores")
    parser.add_argument("--sessions", type=int, default=10_000, help="0 skips the memory figure")
    options = parser.parse_args()
    played = steps(options.steps or 2000)
    if options.sessions:
        live_sessions(options.sessions, played)
    if not options.steps:
        return
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        urls = {"memory": None, "sqlite": f"sqlite:///{folder}/guard.db"}
        if shutil.which("redis-server"):
            urls["redis"] = stack.enter_context(redis_server(folder))
        compare(urls, played)


if __name__ == "__main__":
    main()
