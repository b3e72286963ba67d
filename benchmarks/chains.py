"""The chains: a look-up beside Storm, a large solve, learning in flat memory, interval coverage.

    python benchmarks/chains.py [lookup] [solve] [learn] [coverage]

`lookup` needs stormpy. Times are CPU time. Each figure for memory is a fresh process's peak.
"""

import argparse
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from measuring import least_seconds, peak_bytes

from driftguard_core import (
    DONE,
    VIOLATION,
    Abstraction,
    ChainMonitor,
    MarkovChain,
    PredicateAbstraction,
    TransitionCounts,
    learn_chain,
    risk_intervals,
)

PROPERTY = 'P=? [F "unsafe"]'


def switches(count):
    """Predicates p0, p1 and so on over a list of flags. It is unsafe when the first three hold."""
    predicates = {f"p{i}": lambda flags, i=i: flags[i] for i in range(count)}
    return PredicateAbstraction(predicates, unsafe=lambda p: p["p0"] and p["p1"] and p["p2"])


def count_walks(abstraction, size, transitions):
    dice, counts, left = random.Random(0), TransitionCounts(), transitions

    def walk():
        nonlocal left
        flags = [False] * size
        for _ in range(min(left, 20)):
            state = abstraction.encode(flags)
            left -= state != VIOLATION
            yield state
            flags[dice.randrange(size)] ^= True

    while left:
        counts.add_run(walk())
    return counts


def fastest(call, number):
    return least_seconds(call, repeats=7, number=number, clock=time.process_time)


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def lookup():
    import stormpy

    abstraction, flags = switches(4), [True, False, True, False]
    learned = learn_chain(count_walks(abstraction, 4, 10_000), abstraction)
    monitor = ChainMonitor.from_property(abstraction, learned, PROPERTY)
    state = abstraction.encode(flags)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain.pm")
        path.write_text(learned.chain.to_prism(initial=learned.states.index(state)))

        def storm():
            program = stormpy.parse_prism_program(str(path))
            properties = stormpy.parse_properties(PROPERTY, program)
            model = stormpy.build_model(program, properties)
            return stormpy.model_checking(model, properties[0])[model.initial_states[0]]

        peer, answer = fastest(storm, 3), float(storm())
    print(f"{len(learned.states)} states; risk {monitor.risk(flags)[0]:.6f}, Storm's {answer:.6f}")
    print(f"  Storm parses, builds and checks: {peer * 1e3:.1f} ms")
    for name, call, number in (
        ("look up a state", lambda: monitor.risk_of(state), 50_000),
        ("encode 4 predicates and look up", lambda: monitor.risk(flags), 10_000),
        ("parse and solve, all states", lambda: learned.chain.check(PROPERTY), 50),
    ):
        ours = fastest(call, number)
        print(f"  {name}: {ours * 1e6:.2f} us, {peer / ours:,.0f} times faster")


def solve():
    print("5,000 states, each with 5 random successors and a small chance of either end")
    for formula in (PROPERTY, 'P=? [F<=100 "unsafe"]'):
        seconds, megabytes, risk = in_fresh_process(solve_large, formula)
        print(f"  {formula}: {seconds:.1f} s, {megabytes:.0f} MB, risk {risk:.6f}")
    seconds, megabytes, risk = in_fresh_process(solve_large, None)
    print(f"  numpy.linalg.solve: {seconds:.1f} s, {megabytes:.0f} MB, risk {risk:.6f}")


def solve_large(formula, n=5000):
    dice, P = np.random.default_rng(0), np.zeros((n, n))
    P[0, 0] = P[1, 1] = 1
    for row in P[2:]:
        row[dice.integers(2, n, 5)], row[:2] = dice.random(5), dice.random(2) / 50
        row /= row.sum()
    start = time.process_time()
    if formula is None:
        last = np.linalg.solve(np.eye(n - 2) - P[2:, 2:], P[2:, 0])[-1]
    else:
        last = MarkovChain(P, {"unsafe": [0]}).check(formula)[-1]
    return time.process_time() - start, peak_bytes() / 2**20, last


def learn():
    print("Encoding, counting and learning over 8 predicates")
    for transitions in (10_000, 100_000, 1_000_000):
        counted, seconds, megabytes = in_fresh_process(learn_from, transitions)
        print(f"  {counted:,} transitions: {seconds:.1f} s, {megabytes:.1f} MB")


def learn_from(transitions):
    abstraction, start = switches(8), time.process_time()
    learned = learn_chain(count_walks(abstraction, 8, transitions), abstraction)
    return sum(learned.visits), time.process_time() - start, peak_bytes() / 2**20


class Pairs(Abstraction):
    """(family, member), which may back off to (family,)."""

    def __init__(self, backs_off):
        self.backs_off = backs_off

    def encode(self, observation):
        return observation

    def decode(self, state):
        return dict(zip(("family", "member"), state, strict=False))

    def state_space(self):
        return product(range(3), repeat=2)

    def coarsen(self, state):
        return state[:-1] or None if self.backs_off else None


def coverage(chains=150):
    print(f"95% intervals on {chains} random chains of 9 live states; a family's members differ")
    for backs_off, runs, steps in product((False, True), (10, 100, 1000), (5, None)):
        dice, abstraction = np.random.default_rng(0), Pairs(backs_off)
        states, covered, widths = [VIOLATION, DONE, *abstraction.state_space()], [], []
        for _ in range(chains):
            rows = 0.95 * dice.dirichlet([0.2] + [0.4] * 10, 9) + 0.05 * np.eye(11)[1]
            P = np.vstack([np.eye(11)[:2], rows])
            risks = MarkovChain(P, {"unsafe": [0]}).reach("unsafe", steps)
            found = risk_intervals(learn_chain(sampled(P, states, runs, dice), abstraction), steps)
            for state, risk in zip(states[2:], risks[2:], strict=True):
                covered.append(found[state].low <= risk <= found[state].high)
                widths.append(found[state].high - found[state].low)
        print(
            f"  back-off {backs_off}, {runs} runs, {steps or 'any'} steps: "
            f"{np.mean(covered):.1%} covered, mean width {np.mean(widths):.2f}"
        )


def sampled(P, states, runs, dice):
    """The counts of `runs` runs of the chain P, each from a random live state."""
    here, total = np.bincount(dice.integers(2, len(P), runs), minlength=len(P)), 0 * P.astype(int)
    while here[2:].any():
        moves = dice.multinomial(here[2:], P[2:])
        total[2:] += moves
        here = moves.sum(axis=0)
    steps = ((states[i], states[j], int(total[i, j])) for i, j in np.argwhere(total))
    return TransitionCounts.from_list(steps)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (lookup, solve, learn, coverage)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)} (default: all)")
    names = parser.parse_args().parts or parts
    if unknown := [name for name in names if name not in parts]:
        parser.error(f"unknown part {unknown[0]!r}")
    for name in names:
        parts[name]()
