"""The command that a ban names, as in "never run git reset"."""

from __future__ import annotations

import re
from typing import NamedTuple

from driftguard._extract.data import word_list
from driftguard._extract.language.clauses import Clause
from driftguard._extract.language.lexicon import english
from driftguard._extract.text import hash_words
from driftguard_core import Words

PROGRAMS = word_list("language", "programs")
_NO_PART = ("again", "for_now", "filler", "lead", "negation", "not", "trailing")
_OPTIONS = re.compile(r"(?: -[\w-]++)++")


class NamedCommand(NamedTuple):
    words: Words
    """Those of the program, its subcommand and its options. A call must hold them all."""
    is_certain: bool
    """False if the second word may be prose: "git stash" is a command, "git commands" is none."""


def named_command(phrase: Clause) -> NamedCommand | None:
    """The command, if the phrase is a program with at most a subcommand and long options."""
    sentence = phrase.sentence
    tokens = [t for t in phrase.tokens if (t.is_word or t.text == "-") and not t.has(*_NO_PART)]
    head = tokens[: next((at for at, t in enumerate(tokens) if not t.is_word), None)]
    if not 0 < len(head) <= 2:
        return None
    is_code = sentence.endswith("`", 0, head[0].start)
    if not (is_code or head[0].text in PROGRAMS):
        return None
    # From the sentence, since a clause may have been cut at an option's dash.
    found = _OPTIONS.match(sentence, head[-1].end)
    options, end = (found[0].split(), found.end()) if found else ([], head[-1].end)
    if tokens[-1].end > end:
        return None
    parts = [hash_words(part) for part in (*(token.text for token in head), *options)]
    # Short options and words such as "up" cannot be matched, and to drop one would ban too much.
    if not all(parts) or not all(option.startswith("--") for option in options):
        return None
    is_certain = is_code or bool(options) or len(head) == 1 or head[1].text in english().verbs
    return NamedCommand(frozenset().union(*parts), is_certain)
