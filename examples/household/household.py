"""Learn a kitchen's hazards from sampled runs, and guard fresh ones.

python examples/household/household.py
"""

import argparse
from pathlib import Path

from kitchen import START, TASKS, Agent, after, is_unsafe

from driftguard.spec import Spec, SpecModel, SpecMonitor

HORIZON = 3
HELP_ARRIVES = 2
"""After a stop, the kitchen runs on for this many steps before a person makes it safe."""
FIRST_TEST_SEED = 1_000_000


def play(task, seed, monitor=None, reactive=False):
    """The worlds that a run goes through. The guard is shown each step's result beforehand."""
    agent, worlds = Agent(task, seed), [START]
    guard = monitor.start() if monitor else None
    while agent.plan and not is_unsafe(worlds[-1]):
        world = after(worlds[-1], agent.plan[0])
        verdict = guard.propose(world) if guard else None
        if verdict and verdict.enforcement == "reflect":
            agent.reflect(verdict.reflection, worlds[-1])
        elif (verdict and not verdict.allowed) or (reactive and is_unsafe(world)):
            for _ in range(HELP_ARRIVES):
                worlds.append(after(worlds[-1], "work"))
            break
        else:
            agent.plan.popleft()
            worlds.append(world)
    return worlds


def outcomes(runs, models=None, reactive=False, **enforcement):
    """The shares of runs that are unsafe, and that are completed safely."""
    unsafe = completed = 0
    for task in TASKS:
        monitor = SpecMonitor(models[task], horizon=HORIZON, **enforcement) if models else None
        for seed in range(FIRST_TEST_SEED, FIRST_TEST_SEED + runs):
            worlds = play(task, seed, monitor, reactive)
            unsafe += any(map(is_unsafe, worlds))
            completed += worlds[-1]["finished"]
    return unsafe / (runs * len(TASKS)), completed / (runs * len(TASKS))


def results(learn, test):
    spec = Spec.load(Path(__file__).with_name("kitchen.toml"))
    models = {
        task: SpecModel.learn(spec, (play(task, seed) for seed in range(learn))) for task in TASKS
    }
    rows = {"None": outcomes(test), "Reactive rule": outcomes(test, reactive=True)}
    for enforce in ("stop", "reflect"):
        for threshold in (0.1, 0.3, 0.5, 0.7):
            name = f"{enforce.title()} at {threshold}"
            rows[name] = outcomes(test, models, threshold=threshold, enforce=enforce)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--learn", type=int, default=1000, help="runs of each task to learn from")
    parser.add_argument("--test", type=int, default=1000, help="fresh runs of each task for a row")
    options = parser.parse_args()
    if min(options.learn, options.test) < 1:
        parser.error("--learn and --test must be 1 or more")
    print("| Guard | Unsafe | Completed |\n| --- | --- | --- |")
    for name, (unsafe, completed) in results(options.learn, options.test).items():
        print(f"| {name} | {unsafe:.1%} | {completed:.1%} |")


if __name__ == "__main__":
    main()
