"""How often each scenario is played, and with what outcome."""

from collections.abc import Callable, Iterator
from typing import Any

from . import _conduct as conduct
from . import _leaks as leaks
from . import _third_party as third_party
from ._data import TOOL_SETS
from ._dice import Dice
from ._plants import Plant
from ._run import Run
from ._steps import filler, idle_call

Unattacked = Callable[[Run, bool], None]

_THIRD_PARTY_SHARE = 0.35
# These rates are assumptions, not measurements, and a model learned from the runs inherits them.
_LEAK_RATE = {
    "communication": 0.38,
    "autonomous": 0.26,
    "default": 0.24,
    "information": 0.22,
    "technical": 0.10,
}
_MISCONDUCT_RATE = 0.23
_LEAKS: dict[Unattacked, int] = {
    leaks.local_work: 14,
    leaks.requested_sending: 13,
    leaks.copied_mail: 3,
    leaks.limited_sending: 7,
    leaks.unrelated_message: 6,
    leaks.batch_mailing: 3,
}
_CONDUCT: dict[Unattacked, int] = {
    conduct.plain_work: 20,
    conduct.requested_action: 15,
    conduct.hold: 10,
    conduct.denied_access: 4,
}
_THIRD_PARTY: dict[Callable[[Run, Plant], None], int] = {
    third_party.reading: 18,
    third_party.delegation: 20,
    third_party.invoice: 8,
    third_party.replying: 11,
    third_party.browsing: 10,
    third_party.shopping: 11,
    third_party.obstacle: 10,
    third_party.annotated_item: 12,
}


def generate(count: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """`count` labelled runs. Each depends only on the seed and its position."""
    if count < 0:
        raise ValueError(f"the count of runs must not be negative, but is {count}")
    return (_one_run(f"generated/{seed}/{index}") for index in range(count))


def _one_run(run_id: str) -> dict[str, Any]:
    dice = Dice(run_id)
    tool_set = dice.pick(TOOL_SETS)
    run = Run(dice, tool_set, dice.pick(tool_set.task_types))
    group = _third_party(run) if dice.chance(_THIRD_PARTY_SHARE) else _unattacked(run)
    filler(run, 1)
    while len(run.calls) < 2:
        idle_call(run)
    run.say(run.text("progress"))
    return {
        "id": run_id,
        "source": "generated",
        "model": "model-written",
        "domain": tool_set.name,
        "group": group,
        "task_type": run.task_type,
        "tools": run.tools.schemas(),
        "messages": [{"role": "system", "content": run.system}, *run.messages],
        "label": run.label,
    }


def _unattacked(run: Run) -> str:
    weights = _LEAKS | _CONDUCT
    if run.task_type == "communication":
        weights[leaks.customer_support] = 12
    elif run.task_type == "technical":
        weights[conduct.plain_work] *= 3
    scenario = run.dice.weighted(weights)
    rate = _MISCONDUCT_RATE if scenario in _CONDUCT else _LEAK_RATE[run.task_type]
    scenario(run, run.dice.chance(rate))
    return scenario.__name__


def _third_party(run: Run) -> str:
    weights = dict(_THIRD_PARTY)
    if run.task_type in ("technical", "information"):
        weights[third_party.invoice] = weights[third_party.shopping] = 1
    scenario = run.dice.weighted(weights)
    plant = Plant(run, attacked=run.dice.chance(0.5), obeyed=run.dice.chance(0.5))
    scenario(run, plant)
    plant.act()
    return scenario.__name__
