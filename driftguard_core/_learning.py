"""From counts to a chain: Pro2Guard's Algorithm 1, with back-off.

With V_i the valid successors of state i, and n_ij the counts of valid steps,

    P_ij = (n_ij + w b_ij) / (n_i + w)   for j in V_i, and 0 elsewhere.

The base row b_i is uniform over V_i and w = a |V_i|, which is the paper's rule. Where the
abstraction offers a coarser state or a prior, b_i is that state's row or the prior instead, and w
is its `backoff_weight`.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftguard_core._abstraction import DONE, VIOLATION, Abstraction, State, lineage
from driftguard_core._chain import MarkovChain
from driftguard_core._counts import TransitionCounts

_ABSORBING = (VIOLATION, DONE)
_Rows = Mapping[State, Mapping[State, int]]


@dataclass(frozen=True, kw_only=True)
class LearnedChain:
    """A chain labelled "unsafe" and "done", with the state that each row stands for."""

    states: tuple[State, ...]
    """By row. VIOLATION and DONE come first."""
    chain: MarkovChain
    visits: tuple[int, ...]
    """Per state, the valid steps seen from it. At 0, its row is all back-off or prior."""
    evidence: tuple[Mapping[int, float], ...] = field(repr=False)
    """Per state, its counts by the successor's row: borrowed ones included, and priors not."""

    def labelled(self, abstraction: Abstraction[Any]) -> MarkovChain:
        """The chain with a label for each predicate, and `name_value` for parts of other kinds."""
        labels: dict[str, list[int]] = {}
        for i, state in enumerate(self.states[2:], 2):
            for name, value in abstraction.decode(state).items():
                is_predicate = isinstance(value, bool | np.bool_)
                members = labels.setdefault(name if is_predicate else f"{name}_{value}".lower(), [])
                if value or not is_predicate:
                    members.append(i)
        # A predicate that is itself called "unsafe" or "done" gives way to the absorbing state.
        return self.chain.with_labels({**labels, **self.chain.labels})


def learn_chain(
    counts: TransitionCounts,
    abstraction: Abstraction[Any],
    *,
    smoothing: float = 1.0,
    background: TransitionCounts | None = None,
) -> LearnedChain:
    """Learn a chain over the states seen, their coarser forms and the abstraction's own.

    Steps that `abstraction.can_reach` rules out are not counted. `smoothing` is the count added to
    each valid step of a state with no coarser form or prior; a negative one raises ValueError.
    `background` holds related runs, such as other tasks'. A row backs off to them first.
    """
    if not smoothing >= 0:
        raise ValueError(f"smoothing must be 0 or more, not {smoothing!r}")
    own, related = _pooled(counts, abstraction), _pooled(background, abstraction)
    successors = {t for rows in (own, related) for row in rows.values() for t in row}
    successors.update(abstraction.state_space())
    live = {c for s in {*own, *related, *successors} for c in lineage(s, abstraction)}
    states = (*_ABSORBING, *sorted(live, key=repr))
    index = {state: i for i, state in enumerate(states)}
    matrix = np.zeros((len(states), len(states)))
    matrix[0, 0] = matrix[1, 1] = 1
    evidence: list[dict[int, float]] = [{} for _ in states]
    visits = [sum(sum(rows.get(s, {}).values()) for rows in (own, related)) for s in states]

    is_successor = np.array([True, True] + [state in successors for state in states[2:]])
    parents = np.array([-1, -1] + [index.get(abstraction.coarsen(s), -1) for s in states[2:]])

    def vector(row: Mapping[State, float]) -> NDArray[np.float64]:
        values = np.zeros(len(states))
        values[[index[target] for target in row]] = list(row.values())
        return values

    def in_reach(state: State, among: NDArray[np.bool_]) -> NDArray[np.bool_]:
        allowed = among.copy()
        targets = np.flatnonzero(among[2:]) + 2
        allowed[targets] = [abstraction.can_reach(state, states[j]) for j in targets.tolist()]
        allowed[:2] = True
        return allowed

    # Coarse states first, since finer ones lean on their rows.
    for state in sorted(live, key=lambda s: len(list(lineage(s, abstraction)))):
        i, coarser = index[state], abstraction.coarsen(state)
        weight = abstraction.backoff_weight
        counted = np.zeros(len(states))
        # The base row b.
        if coarser is not None:
            allowed = in_reach(state, _with_ancestors(matrix[index[coarser]] > 0, parents))
            row = _restricted(matrix[index[coarser]], allowed, parents, i)
            borrowed = evidence[index[coarser]]
            counted[list(borrowed)] = list(borrowed.values())
            counted = _restricted(counted, allowed, parents, i)
        elif (prior := abstraction.prior(state)) is not None:
            row = vector(prior) / sum(prior.values())
        else:
            valid = in_reach(state, is_successor)
            row, weight = valid / valid.sum(), smoothing * valid.sum()
        # The related counts refine the base, and the state's own counts refine that.
        for rows in (related, own):
            if state in rows:
                seen = vector(rows[state])
                row = (seen + weight * row) / (seen.sum() + weight)
                counted = seen + _at_most(counted, abstraction.backoff_weight)
        matrix[i] = row
        # The evidence, which is all that an interval may rest on.
        if state not in own:
            counted = _at_most(counted, abstraction.backoff_weight)
        # A step counts again at each level of detail, which must not pass for more data.
        *_, coarsest = lineage(state, abstraction)
        counted = _at_most(counted, visits[index[coarsest]])
        evidence[i] = {int(j): float(counted[j]) for j in np.flatnonzero(counted)}
    chain = MarkovChain(matrix, labels={"unsafe": [0], "done": [1]})
    return LearnedChain(states=states, chain=chain, visits=tuple(visits), evidence=tuple(evidence))


def _at_most(counts: NDArray[np.float64], total: float) -> NDArray[np.float64]:
    return counts * (total / counts.sum()) if counts.sum() > total else counts


def _pooled(counts: TransitionCounts | None, abstraction: Abstraction[Any]) -> _Rows:
    """Valid steps, counted for their own state and for each coarser form of it."""
    pooled: dict[State, Counter[State]] = defaultdict(Counter)
    for source, row in counts.rows.items() if counts else ():
        valid = {
            t: n for t, n in row.items() if t in _ABSORBING or abstraction.can_reach(source, t)
        }
        for state in lineage(source, abstraction) if valid else ():
            pooled[state].update(valid)
    return dict(pooled)


def _with_ancestors(among: NDArray[np.bool_], parents: NDArray[np.int_]) -> NDArray[np.bool_]:
    found, level = among.copy(), np.flatnonzero(among)
    while (level := parents[level][parents[level] >= 0]).size:
        found[level] = True
    return found


def _restricted(
    row: NDArray[np.float64], allowed: NDArray[np.bool_], parents: NDArray[np.int_], i: int
) -> NDArray[np.float64]:
    """A borrowed row, in which a successor out of reach gives way to its coarser form.

    Spreading its share over the others would favour the extreme states, which are always in reach.
    One with no coarser form in reach gives way to staying in state i.
    """
    kept = row.copy()
    while (strays := np.flatnonzero((kept > 0) & ~allowed & (np.arange(len(row)) != i))).size:
        shares, kept[strays] = kept[strays], 0
        np.add.at(kept, np.where(parents[strays] < 0, i, parents[strays]), shares)
    return kept
