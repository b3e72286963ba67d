"""Each state's risk, and whether it calls for enforcement, worked out once."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from driftguard._spec.errors import SpecError, check_count
from driftguard._spec.model import SpecModel
from driftguard_core import DONE, VIOLATION, State, risk_intervals
from driftguard_core._pctl_syntax import Probability, parse

_DEFAULT_THRESHOLD = 0.5


class StateRisk(NamedTuple):
    risk: float
    fails: bool
    """Whether the monitor acts in this state."""
    visits: int
    basis: Literal["data", "prior", "rule"]


class RiskTable:
    """Solves a model under a monitor's settings, after which a risk is a look-up."""

    def __init__(
        self, model: SpecModel, threshold: float | None, horizon: int | None, upper_bound: bool
    ) -> None:
        _check_settings(threshold, horizon)
        spec, learned = model.spec, model._learned
        self._domain = spec._domain
        limit = _DEFAULT_THRESHOLD if threshold is None else threshold
        # With nothing known, a run is as likely to end unsafe as not, and may well be sure to.
        unknown = 1.0 if upper_bound else 0.5
        self._unknown = StateRisk(unknown, unknown >= limit, 0, "prior")
        fails = None
        if spec.property is None:
            within = "" if horizon is None else f" within {horizon} step{'s' * (horizon != 1)}"
            self._wording = f"{'up to ' * upper_bound}{{:.0%}} risk of an unsafe state{within}"
            if upper_bound:
                risks = np.array([high for _, high in risk_intervals(learned, horizon).values()])
            else:
                risks = learned.chain.reach("unsafe", horizon)
        elif horizon is not None or upper_bound:
            raise SpecError("horizon and upper_bound do not apply to a spec with its own property")
        else:
            risks, fails = self._solve_property(model, spec.property, threshold)
        fails = risks >= limit if fails is None else fails
        self._entries = {
            state: StateRisk(float(risks[i]), bool(fails[i]), learned.visits[i], _basis(model, i))
            for i, state in enumerate(learned.states)
        }
        self._entries[VIOLATION] = StateRisk(1.0, True, 0, "rule")

    def look_up(self, state: State) -> StateRisk:
        """A state's entry. One never seen has that of its nearest coarser form."""
        while state is not None:
            if (entry := self._entries.get(state)) is not None:
                return entry
            if self._domain.is_terminal(state):
                return self._entries[DONE]
            state = self._domain.coarsen(state)
        return self._unknown

    def danger(self, state: State, entry: StateRisk) -> str:
        """The risk in words, as a noun phrase, with what the number rests on."""
        if state == VIOLATION:
            return "an unsafe state, by rule"
        steps = f"{entry.visits:,} learned step{'s' * (entry.visits != 1)}"
        rests_on = {
            "data": f"from data: {steps}",
            "prior": f"mostly from a prior: {steps}" if entry.visits else "from a prior: no data",
            "rule": "by rule",
        }
        return f"{self._wording.format(entry.risk)} ({rests_on[entry.basis]})"

    def _solve_property(
        self, model: SpecModel, text: str, threshold: float | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Each state's risk under the spec's property, and where it fails if it has a bound."""
        chain = model.chain
        formula = parse(text, chain.labels)
        quoted = " ".join(text.split()).replace("{", "{{").replace("}", "}}")
        self._wording = f"{{:.0%}} risk under {quoted}"
        if isinstance(formula, Probability) and formula.comparison == "=?":
            return chain.check(text), None
        if threshold is not None:
            raise SpecError("the spec's property has its own bound, so leave out threshold")
        self._unknown = self._unknown._replace(fails=True)
        fails = ~chain.check(text)
        if not isinstance(formula, Probability):
            return fails.astype(float), fails
        chance = chain.check(f"P=? {text[text.index('[') : text.rindex(']') + 1]}")
        return chance if formula.comparison in ("<", "<=") else 1 - chance, fails


def _check_settings(threshold: float | None, horizon: int | None) -> None:
    if threshold is not None:
        is_number = isinstance(threshold, int | float) and not isinstance(threshold, bool)
        if not is_number or not 0 <= threshold <= 1:
            raise SpecError(f"threshold must be a number from 0 to 1, not {threshold!r}")
    if horizon is not None:
        check_count("horizon", horizon)


def _basis(model: SpecModel, row: int) -> Literal["data", "prior", "rule"]:
    """What a row rests on. It is data once that outweighs what the row starts from."""
    learned, domain = model._learned, model.spec._domain
    state, visits = learned.states[row], learned.visits[row]
    if state in (VIOLATION, DONE):
        return "rule"
    if domain.coarsen(state) is None and domain.prior(state) is None:
        weight = model.spec.smoothing * int(np.count_nonzero(learned.chain.matrix[row]))
    else:
        weight = domain.backoff_weight
    return "data" if visits and visits >= weight else "prior"
