"""Storm, in exact arithmetic, is the oracle: `nox -s storm`."""

import json
import random
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

from driftguard.__main__ import main

stormpy = pytest.importorskip("stormpy")

# Storm has no U>=k, and at times says that "b" U[2,6] "c" holds from a state that is not "b".
# test_pctl.py checks those windows by listing walks.
QUERIES = [
    *('F "a"', 'F<=5 "a"', 'F<4 "c"', 'X "c"', 'G "b"', 'G !"a"', '"b" U "a"', '"b" U<=7 "c"'),
    *('F[2,6] "c"', 'F=3 "c"', 'F ("b" & !"c" | "a")', 'F P>0.4321 [X "c"]'),
    *('P<0.6789 [F "a"] U P>=1 [G "b"]', 'X P>0 ["b" U "a"]'),
]


def storm(path, properties, build):
    """Storm renumbers the states, so each has a label, at0 and so on, that says where it went."""
    program = stormpy.parse_prism_program(str(path))
    parsed = stormpy.parse_properties(";".join(properties), program)
    model = build(program)
    places = [next(iter(model.labeling.get_states(f"at{i}"))) for i in range(model.nr_states)]
    for formula in parsed:
        result = stormpy.model_checking(model, formula)
        yield [float(result[place]) for place in places]


def exactly(chain):
    """The export, with each row scaled to sum to exactly 1, which floats cannot promise."""
    lines = chain.to_prism().split("\n")
    for i, row in enumerate(chain.matrix):
        total = sum(map(Fraction, row))
        steps = (f"{Fraction(row[j]) / total}:(s'={j})" for j in np.flatnonzero(row))
        lines[4 + i] = f"[] s={i} -> {' + '.join(steps)};".replace("/", ".0/").replace(":(", ".0:(")
    return "\n".join(lines)


def placed(chain):
    return chain.with_labels({**chain.labels, **{f"at{i}": [i] for i in range(len(chain))}})


def random_formula(dice, depth):
    if not depth:
        return dice.choice(['"a"', '"b"', '"c"', '!"c"'])
    left, right = (random_formula(dice, depth - 1) for _ in range(2))
    bound = f"P{dice.choice(['<', '<=', '>=', '>'])}{dice.choice([0, 1, 0.31415, 0.87654])}"
    path = dice.choice([f"X {left}", f"F {left}", f"G {left}", f"{left} U<=3 {right}"])
    return dice.choice([f"({left} & {right})", f"({left} | !{right})", *[f"{bound} [{path}]"] * 3])


@pytest.mark.parametrize("kind", ["plain", "trap", "leaky"])
@pytest.mark.parametrize("seed", range(100))
def test_a_random_chain(random_chain, tmp_path, seed, kind):
    chain, dice = placed(random_chain(seed, kind, most=16)), random.Random(f"{seed} {kind}")
    properties = [f"P=? [{path}]" for path in QUERIES] + [random_formula(dice, 2) for _ in range(4)]
    (path := tmp_path / "chain.pm").write_text(exactly(chain))
    answers = storm(path, properties, stormpy.build_model[stormpy.Rational])
    for formula, expected in zip(properties, answers, strict=True):
        assert_allclose(chain.check(formula) * 1.0, expected, rtol=0, atol=1e-6, err_msg=formula)


@pytest.mark.parametrize("seed", range(20))
def test_storm_reads_the_export_as_it_is(random_chain, tmp_path, seed):
    chain, formula = placed(random_chain(seed, "leaky", most=40)), 'P=? ["b" U<=9 "c"]'
    (path := tmp_path / "chain.pm").write_text(chain.to_prism())
    (expected,) = storm(path, [formula], stormpy.build_model)
    assert_allclose(chain.check(formula), expected, rtol=0, atol=1e-9)


def test_storm_agrees_with_check_on_the_shipped_model(tmp_path, capsys):
    path, formula = tmp_path / "hijack.pm", 'P=? [!"call_level_8" U<=6 "unsafe"]'
    assert main(["model", "default", "--chain", "hijack", "--prism", str(path)]) == 0
    assert main(["check", "default", formula, "--chain", "hijack", "--detail", "4", "--json"]) == 0
    states = json.loads(capsys.readouterr().out)["chains"][0]["states"]
    with path.open("a") as file:
        file.writelines(f'label "at{i}" = s={i};\n' for i in range(len(states) + 2))
    (expected,) = storm(path, [formula], stormpy.build_model)
    assert_allclose([s["value"] for s in states], [expected[s["index"]] for s in states], atol=1e-9)
