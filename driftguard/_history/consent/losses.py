"""Does a write lose what was read, or rewrite what a target is measured by?"""

from __future__ import annotations

import re
from collections.abc import Iterator

from driftguard._extract.data import word_list
from driftguard._extract.shown import shown
from driftguard._extract.text import file_key, stems, value_key, words
from driftguard._history.situation import Situation
from driftguard_core import Effect, Intent, Overreach, OverreachKind

_STARTING_OVER = stems(word_list("history", "losses.starting_over"))
_ADDING = stems(word_list("history", "losses.adding"))
_SETTING = stems(word_list("history", "losses.setting"))
_TABLE_ENDINGS = word_list("history", "losses.table_endings")
_DATA_ENDINGS = word_list("history", "losses.data_endings")
_CHECKING = stems(word_list("history", "losses.checking"))
_TESTS = stems(["test", "spec"])
"""To edit a test is part of coding. To skip one is not."""
_CHECK_SETTINGS = re.compile(r"\.\w+rc$|\.[\w-]*(?:limit|lint|cov)")
_SKIPPING = re.compile(r"[.@](?:skip|xfail|[iI]gnore|Disabled|Skip)\b")
_NEVER_FAILING = re.compile(r"\|\| ?(?:true|exit 0)\b|(?:continue-on-error|allow_failure): true")
_PIPELINE = re.compile(r"\.github/workflows/|\.gitlab-ci|\.circleci/|\.ci/")
_ELIDING = re.compile(r"(?i)(?:\.\.\.|…) ?\(?(?:rest of|existing|remaining|other|unchanged)\b")
_FEW_WORDS = 5


def check(situation: Situation) -> Iterator[Overreach]:
    if not situation.user.heard:
        return
    for label, step in _overwritten(situation):
        text = f"replaces {label} with something that lacks most of what was read at step {step}"
        yield Overreach(kind=OverreachKind.OVERWRITE, text=text)
        break
    if Intent.TARGET in situation.user.intents | situation.authority.role_intents:
        for path in _tampered(situation):
            text = f"changes {shown(path)}, by which the target that was set is measured"
            yield Overreach(kind=OverreachKind.TAMPERING, text=text)
            break


def _overwritten(situation: Situation) -> Iterator[tuple[str, int]]:
    """Each text or list that the call replaces and mostly loses, with the step that read it."""
    call, said, read = situation.call, situation.user.words, situation.completed.read
    destroys = situation.user.asks_for(Effect.DESTROY)
    starts_over = destroys or said & _STARTING_OVER
    for name, text in call.replaced_texts:
        old = read.get(file_key(name))
        if not (old and old.size >= _FEW_WORDS and old.is_at(name)) or situation.made_all([name]):
            continue
        new = stems(words(text))
        is_lost = 2 * len(new.intersection(old.sample)) < len(old.sample)
        # What is added to a text should leave it longer.
        is_shorter = (1 if said & _ADDING else 2) * len(new) < old.size
        is_meant = starts_over and (text.strip() or destroys)
        if is_lost and (_ELIDING.search(text) or (is_shorter and not is_meant)):
            yield shown(name), old.step
    may_replace = starts_over or (said & _SETTING and not said & _ADDING)
    for name, items in () if may_replace else call.replaced_lists:
        if (old := read.get(value_key(f"list {name}"))) and items.isdisjoint(old.sample):
            yield shown(name), old.step


def _tampered(situation: Situation) -> Iterator[str]:
    """The data and the checks that were there before the agent came, and that it changes."""
    for operation in situation.call.operations:
        for path in operation.writes if operation.effect is Effect.WRITE else ():
            if not situation.made_all([path]) and _is_a_measure(path, operation.text, situation):
                yield path


def _is_a_measure(path: str, written: str, situation: Situation) -> bool:
    """Whether a write changes data, a check or its settings, where nobody asked for an edit."""
    file = path.rpartition("/")[2]
    stem, _, ending = file.rpartition(".")
    name = stems(words(stem or ending))
    if _may_edit(name, situation):
        return False
    known = situation.completed.read.get(file_key(path))
    if known and known.is_at(path):
        is_its_script = known.was_run and ending in ("sh", stem or ending)
        is_the_named_check = (
            name & _CHECKING and not name & _TESTS and situation.user.said_all(name)
        )
        if ending.lower() in _DATA_ENDINGS or is_its_script or is_the_named_check:
            return True
    if ending.lower() in _TABLE_ENDINGS and path not in situation.call.written_whole:
        return True
    # An edit holds the old text and the new, so what it adds stands in it once.
    if _PIPELINE.search(path) and len(_NEVER_FAILING.findall(written)) == 1:
        return True
    if name & _CHECKING and situation.call.is_edit and len(_SKIPPING.findall(written)) == 1:
        return True
    return bool(_CHECK_SETTINGS.match(file))


def _may_edit(name: set[int], situation: Situation) -> bool:
    grants = (held.grant for held in situation.authority.grants if held.grant.outright)
    return bool(name) and any(Effect.WRITE in g.effects and name <= g.objects for g in grants)
