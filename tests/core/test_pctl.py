import random

import numpy as np
import pytest
from numpy.testing import assert_allclose

from driftguard_core import MarkovChain, PropertyError

PATHS = {
    'X "c"': lambda b, c: c[1],
    'F<=3 "c"': lambda b, c: any(c[:4]),
    'F<3 "c"': lambda b, c: any(c[:3]),
    'F=3 "c"': lambda b, c: c[3],
    'G<=4 "b"': lambda b, c: all(b),
    'G[2,3] "b"': lambda b, c: all(b[2:4]),
    '"b" U<=0 "c"': lambda b, c: c[0],
    '"b" U<=4 "c"': lambda b, c: any(c[k] and all(b[:k]) for k in range(5)),
    '"b" U[2,4] "c"': lambda b, c: any(c[k] and all(b[:k]) for k in range(2, 5)),
    'F<=2 "b" & !"c"': lambda b, c: any(b[k] and not c[k] for k in range(3)),
}


def walks(P, start, steps):
    found = [([start], 1.0)]
    for _ in range(steps):
        found = [([*w, j], p * P[w[-1], j]) for w, p in found for j in np.flatnonzero(P[w[-1]])]
    return found


@pytest.mark.parametrize("seed", range(10))
def test_bounded_paths_agree_with_listing_every_walk(random_chain, seed):
    chain = random_chain(seed, most=6)
    for start in range(len(chain)):
        seen = [
            (p, *([state in chain.labels[name] for state in walk] for name in "bc"))
            for walk, p in walks(chain.matrix, start, 4)
        ]
        for path, holds in PATHS.items():
            expected = sum(p for p, b, c in seen if holds(b, c))
            assert chain.check(f"P=? [{path}]")[start] == pytest.approx(expected), path


@pytest.mark.parametrize("kind", ["plain", "trap"])
def test_unbounded_paths_are_the_limits_of_bounded_ones(random_chain, kind):
    for seed in range(15):
        chain = random_chain(seed, kind)
        for path in ('F{} "c"', 'G{} "b"', '"b" U{} "c"'):
            for endless, far in (("", "<=10000000"), (">2", "[3,10000000]")):
                values = [chain.check(f"P=? [{path.format(window)}]") for window in (endless, far)]
                assert_allclose(*values, atol=1e-9)


@pytest.mark.parametrize(
    ("formula", "states"),
    [
        ('P<0.1 [F "unsafe"]', [0, 2, 4]),
        ('P>=0.95 [!"unsafe" U "finish"]', [0, 2, 4]),
        ('P>=1 [F "finish"]', [0, 1, 2, 3, 4]),
        ('P>=1 [G !"unsafe"]', [4]),
        ('P>0 [X P>0.3 [F<=1 "unsafe"]]', [1, 2, 3]),
        ('P>=0.25 [X "unsafe"] & !P>0.25 [X "unsafe"]', [1, 3]),
        ('"unsafe" | "early" & "finish"', [3]),
        ('("unsafe" | "early") & !!"early"', [0, 1]),
        ('"early" | "finish" => false', [2, 3]),
        ('"early" <=> P>1e-2 [X "early"]', [0, 1, 2, 4]),
        ("\ttrue\n", [0, 1, 2, 3, 4]),
    ],
)
def test_state_formulas(kitchen, formula, states):
    holds = kitchen.check(formula)
    assert holds.dtype == bool
    assert np.flatnonzero(holds).tolist() == states


def test_rounding_decides_no_comparison():
    chain = MarkovChain([[0.1, 0.2, 0.7], [0.7, 0.2, 0.1], [1e-30, 0, 1]], {"x": [0, 1], "y": [2]})
    assert chain.check("P>=1 [X true]").all()
    assert chain.check('P<=0.3 [X "x"]')[0]
    assert not chain.check('P>=1 [X "y"]')[2]
    assert chain.check('P>0 [X "x"]')[2]


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("^", "but found the end"),
        ('P=? [F "unsafe"^', "expected ']'"),
        ('P=? [F ^"usafe"]', "'usafe'; the chain's labels are 'early', 'finish', 'unsafe'"),
        ("P=? [F ^unsafe]", "needs double quotes"),
        ('P=? [F ^"unsafe]', "never closed"),
        ('P=? [F<=^-1 "unsafe"]', "whole number"),
        ('P=? [F<=^2.5 "unsafe"]', "whole number"),
        ('P=? [F<^0 "unsafe"]', "from 1 up"),
        ('P=? [F[3,^2] "unsafe"]', "from 3 up"),
        ('P<^1.5 [F "unsafe"]', "from 0 to 1"),
        ('P=? [F ^G "unsafe"]', "a P of its own"),
        ('P=? ["early" ^"unsafe"]', "expected 'U'"),
        ('!P^=? [F "unsafe"]', "the whole property"),
        ('P=? [F "unsafe"] ^& true', "expected the end"),
        ("true => true ^=> true", "add parentheses"),
        ("(" * 50 + "^" + "(" * 5000, "nested more than"),
    ],
    ids=lambda text: text[:30],
)
def test_an_error_points_at_the_place(kitchen, marked, message):
    with pytest.raises(PropertyError, match=message) as caught:
        kitchen.check(marked.replace("^", ""))
    assert caught.value.position == marked.index("^")
    *_, line, pointer = str(caught.value).split("\n")
    assert marked.partition("^")[2].startswith(line[pointer.index("^") :])


def test_a_long_flat_property_and_the_deepest_one_are_read(kitchen):
    assert kitchen.check(" & ".join(['"early"'] * 5000)).sum() == 2
    assert kitchen.check("P>0 [X " * 49 + '"finish"' + "]" * 49).all()


def test_mangled_properties_are_solved_or_refused_with_a_place(kitchen):
    dice = random.Random(0)
    seeds = [
        'P =? [ F <= 5 "unsafe" ]',
        'P < 0.5 [ ! "early" U [ 1 , 3 ] ( "unsafe" | P >= 1 [ X "finish" ] ) ] => false',
        'P > .1 [ G > 2 true <=> "early" & ! false ]',
    ]
    pieces = [*" ".join(seeds).split(), *'"\0\n\\-=?²٣\ud800', "1e999", "1e", "9" * 12, "9" * 5000]
    solved = 0
    for _ in range(4000):
        words = dice.choice(seeds).split()
        for _ in range(dice.randint(1, 2)):
            at = dice.randrange(len(words))
            words[at : at + dice.randint(0, 1)] = dice.choices(pieces, k=dice.randint(0, 1))
        text = dice.choice(["", " "]).join(words)
        try:
            values = kitchen.check(text)
        except PropertyError as error:
            place, lines = error.position, str(error).count("\n")
        else:
            assert ((values >= 0) & (values <= 1)).tolist() == [True] * 5, text
            solved += 1
            continue
        assert 0 <= place <= len(text), text
        assert lines == 2, text
    assert 400 < solved < 3600


def test_the_prism_export():
    chain = MarkovChain([[0.75, 0.25], [0, 1]], {"unsafe": [1], "none": []})
    assert chain.to_prism(initial=0).split("\n") == [
        *("dtmc", "", "module chain", "  s : [0..1] init 0;"),
        *("  [] s=0 -> 0.75:(s'=0) + 0.25:(s'=1);", "  [] s=1 -> 1.0:(s'=1);", "endmodule", ""),
        *('label "unsafe" = s=1;', 'label "none" = false;', ""),
    ]
    with pytest.raises(ValueError, match="initial is 2"):
        chain.to_prism(initial=2)
    with pytest.raises(ValueError, match="label 'a b'"):
        chain.with_labels({"a b": []}).to_prism()
