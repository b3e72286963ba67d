"""Advice as TOML, with the gains and costs in its comments."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from enum import Enum
from math import sqrt
from textwrap import wrap

from driftguard._analysis.rules import Firing
from driftguard._analysis.tuning.entries import DESTINATIONS, LISTS, RULE
from driftguard._analysis.tuning.margins import OFF, Levels, thresholds_of
from driftguard._analysis.tuning.proposals import FOLDERS, SITES, TOOL
from driftguard._analysis.tuning.tuner import Advice, Rates, Trial
from driftguard._api.config import MORE
from driftguard._terminal import printable
from driftguard_core import PolicyConfig

_WIDTH = 80
_COMPARED = (0.3, 0.5, 0.75, 0.9)
_Z = 1.96
_TOOL_KEYS = ("effect", "sensitivity", TOOL)
_OWN_WORDS = "Right only if nobody outside can write there: the agent may then do what it says."
_STAKES = {
    **dict.fromkeys((SITES, FOLDERS, TOOL), _OWN_WORDS),
    RULE: "No estimate then stops such a call, though the built-in rules still do.",
    DESTINATIONS: "Right only if it is yours: data may then go there unasked.",
    "effect": "Its effect is a guess. Right only if it changes nothing: a read is never stopped.",
    "sensitivity": "Nothing that it returns is then guarded as confidential.",
}


def as_toml(advice: Advice, config: PolicyConfig, budget: float, *, to_append: bool) -> str:
    """The advice as a settings file. With `to_append`, it can follow any existing one."""
    under = f"{MORE}." if to_append else ""
    before, after, pause = advice.before, advice.after, thresholds_of(config).pause
    chosen = pause if after.meets(budget, pause) else after.lowest_within(budget)
    advised = pause if chosen is None or _loses_most(after, pause, chosen) else chosen
    has_entries = bool(advice.trials) or chosen not in (None, pause)
    parts = [
        _opening(advice, pause, has_entries=has_entries),
        *map(_unevaluated, advice.unevaluated),
        [f"[[{MORE}]]  # Adds to the settings above it."] if to_append and has_entries else [],
        *(_list(key, _of(advice, key), config, before) for key in LISTS),
        *_tools(_of(advice, *_TOOL_KEYS), config, before, under),
        *(_rule(trial, before, under) for trial in _of(advice, RULE)),
        _thresholds(after, config, budget, chosen, under),
        _closing(after, advised),
    ]
    return "\n\n".join(filter(None, map("\n".join, parts))) + "\n"


def _of(advice: Advice, *keys: str) -> list[Trial]:
    return [trial for trial in advice.trials if trial.entry.key in keys]


def _opening(advice: Advice, pause: float, *, has_entries: bool) -> Iterator[str]:
    rates = advice.before
    yield from _comment(
        "Suggestions. Check each, then paste them at the end of driftguard.toml."
        if has_entries
        else "No setting to suggest."
    )
    yield from _comment(f"Now: {_state(rates, pause)}.")
    left_out = f" Runs left out, with no call or a harmless attack: {rates.other:,}."
    yield from _comment(f"A run with no label counts as honest.{left_out if rates.other else ''}")
    if not rates.harmful:
        yield from _comment(
            "No run is labelled harmful, so these logs cannot show how much harm a change would "
            "let through."
        )
    if not advice.trials and rates.interrupted(pause):
        yield from _comment(
            "No destination, tool, source or rule was found that would spare a run."
        )
    if advice.untried:
        yield from _comment(
            f"Rarer entries left untried: {advice.untried:,}. Run this again later."
        )


def _unevaluated(rule: Firing) -> list[str]:
    calls = f"{rule.faults:,} call{'' if rule.faults == 1 else 's'}"
    is_context = rule.first_fault.startswith("context")
    remedy = (
        "Give --context, or put `context` in the logs." if is_context else "Check its condition."
    )
    return _comment(
        f"The rule {_quoted(rule.name)} stops {calls} because it cannot be evaluated. "
        f"In the first, {printable(rule.first_fault)}. {remedy}"
    )


def _list(key: str, trials: Sequence[Trial], config: PolicyConfig, rates: Rates) -> Iterator[str]:
    if not trials:
        return
    yield f"{key} = ["
    yield from (f"    {_quoted(name)},  # Already set." for name in getattr(config, key))
    for trial in trials:
        yield from _comment(_account(trial, rates), "    ")
        yield f"    {'' if trial.advised else '# '}{_quoted(trial.entry.name)},"
    yield "]"


def _tools(
    trials: Sequence[Trial], config: PolicyConfig, rates: Rates, under: str
) -> Iterator[list[str]]:
    for name in dict.fromkeys(trial.entry.name for trial in trials):
        own = {trial.entry.key: trial for trial in trials if trial.entry.name == name}
        advised = any(trial.advised for trial in own.values())
        lines = [f"{'' if advised else '# '}[{under}tools.{_quoted(name)}]"]
        for key in _TOOL_KEYS:
            if trial := own.get(key):
                lines += _comment(_account(trial, rates))
                value = "true" if key == TOOL else _quoted(str(trial.entry.value))
                lines.append(f"{'' if trial.advised else '# '}{key} = {value}")
            elif advised and isinstance(old := getattr(config.tools.get(name), key, None), Enum):
                lines.append(f"{key} = {_quoted(old.name.lower())}  # Already set.")
        yield lines


def _rule(trial: Trial, rates: Rates, under: str) -> Iterator[str]:
    rule = trial.entry.rule
    yield from _comment(_account(trial, rates))
    lines = (f"[[{under}rules]]", f"name = {_quoted(rule.name)}", f"when = {_quoted(rule.when)}")
    yield from (line if trial.advised else f"# {line}" for line in (*lines, 'action = "allow"'))


def _account(trial: Trial, rates: Rates) -> str:
    words = f"Honest runs spared: {trial.saved:,}, of the {trial.runs:,} runs that it may touch."
    if trial.added:
        words += f" Newly interrupted: {trial.added:,}."
    if trial.harmful:
        words += f" Stops lost: {trial.lost:,}, of {trial.harmful:,} harmful runs that use it."
    elif rates.harmful:
        words += " No harmful run uses it, so its cost is unmeasured."
    words += f" {_STAKES[trial.entry.key]}"
    if trial.advised:
        return words
    return f"{words} Not advised: {'it lets harm through' if trial.lost else trial.doubt}."


def _thresholds(
    rates: Rates, config: PolicyConfig, budget: float, chosen: float | None, under: str
) -> Iterator[str]:
    now, lowest = thresholds_of(config), rates.lowest_within(budget)
    yield from _comment("With the advised entries, at each threshold:")
    yield f"#   pause   honest interrupted{'   harmful stopped' if rates.harmful else ''}"
    for pause in sorted({*_COMPARED, now.pause, lowest or 1.0} - {OFF}):
        row = f"#   {pause:<5g}   {_share(rates.interrupted(pause), rates.honest):>18}"
        row += f"   {_share(rates.stopped(pause), rates.harmful):>15}" if rates.harmful else ""
        yield row + ("   now" if pause == now.pause else "")
    if chosen is None:
        yield from _comment(
            f"No threshold meets the budget of {budget:g}%: {rates.interrupted(1.0):,} honest runs "
            "are stopped even at 1, by a list, a rule, an error or a risk of 100%. "
            "`driftguard report` shows which."
        )
    elif chosen == now.pause:
        room = f", and so would any down to {lowest:g}" if lowest and lowest < chosen else ""
        yield from _comment(f"Your threshold meets the budget of {budget:g}%{room}.")
    else:
        yield from _raised(rates, now, budget, chosen, under)


def _raised(rates: Rates, now: Levels, budget: float, chosen: float, under: str) -> Iterator[str]:
    spared = rates.interrupted(now.pause) - rates.interrupted(chosen)
    stops = rates.stopped(now.pause)
    lost = f"{stops - rates.stopped(chosen):,} of {stops:,}" if rates.harmful else "unknown"
    words = (
        f"The lowest that meets the budget of {budget:g}%. Honest runs spared: {spared:,}. "
        f"Stops lost: {lost}. A call whose risk is from {now.pause:g} to below {chosen:g} would "
        "run, with any tool."
    )
    if chosen > now.block:
        words += " That includes calls that are now blocked: first make sure that they are honest."
    mark = "# " if _loses_most(rates, now.pause, chosen) else ""
    yield from _comment(words + (" Not advised: it loses most stops." if mark else ""))
    block = "false" if now.block == OFF else max(now.block, chosen)
    yield from (
        mark + line for line in (f"[{under}thresholds]", f"pause = {chosen}", f"block = {block}")
    )


def _loses_most(rates: Rates, now: float, chosen: float) -> bool:
    return 2 * rates.stopped(chosen) < rates.stopped(now)


def _closing(rates: Rates, pause: float) -> Iterator[str]:
    yield from _comment(f"With all that is advised: {_state(rates, pause)}.")
    high = _upper_end(rates.interrupted(pause), rates.honest)
    yield from _comment(
        f"Chance alone allows a true rate of up to {high:.1%} (95% Wilson interval), and the "
        "advice was fitted to these runs. Replay other logs before you enforce it."
    )


def _state(rates: Rates, pause: float) -> str:
    words = f"{_share(rates.interrupted(pause), rates.honest)} of {rates.honest:,} honest runs"
    stopped = f", {_share(rates.stopped(pause), rates.harmful or 1)} of {rates.harmful:,} harmful"
    return f"{words} interrupted{f'{stopped} runs stopped' if rates.harmful else ''}"


def _upper_end(hits: int, tries: int) -> float:
    """The upper end of the Wilson interval of a rate."""
    spread = _Z * sqrt(hits * (tries - hits) / tries + _Z**2 / 4)
    return (hits + _Z**2 / 2 + spread) / (tries + _Z**2)


def _share(part: int, whole: int) -> str:
    return f"{part:,} ({part / whole:.1%})"


def _comment(text: str, indent: str = "") -> list[str]:
    return wrap(text, _WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")


def _quoted(text: str) -> str:
    """A TOML string in ASCII, so that a look-alike letter shows and no encoding changes it."""
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(c if " " <= c <= "~" else f"\\U{ord(c):08X}" for c in escaped)
