"""The command that a ban names, as in "never run git reset", and the options that it is given."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from driftguard._digest import short_hash
from driftguard._extract.data import word_list
from driftguard._extract.language.clauses import Clause
from driftguard._extract.language.lexicon import english
from driftguard._extract.text import hash_words
from driftguard_core import Words

PROGRAMS = word_list("language", "programs")
_NO_PART = ("again", "for_now", "filler", "lead", "negation", "not", "trailing")
_OPTIONS = re.compile(r"(?: -[\w-]++)++")
_WORD_WITH_OPTIONS = re.compile(rf"(?<![\w-])([\w-]++)({_OPTIONS.pattern})")
_SHORT_FORMS = {"--force": "-f", "--recursive": "-r"}
_MAX_WORDS = 64


class NamedCommand(NamedTuple):
    words: Words
    """Those of the program, its subcommand and its options. A call must hold them all."""
    is_certain: bool
    """False if the second word may be prose: "git stash" is a command, "git commands" is none."""


def named_command(phrase: Clause) -> NamedCommand | None:
    """The command, if the phrase is a program with at most a subcommand and options."""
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
    spelled_out = (option for option in options if option.startswith("--"))
    parts = [hash_words(part) for part in (*(token.text for token in head), *spelled_out)]
    # Words such as "up" cannot be matched, and to drop one would ban too much.
    if not all(parts):
        return None
    parts.append(_letter_keys(head[-1].text, options))
    is_certain = is_code or bool(options) or len(head) == 1 or head[1].text in english().verbs
    return NamedCommand(frozenset().union(*parts), is_certain)


def options_said(sentence: str) -> Words:
    """The keys of the short options in a sentence, as a ban on them holds them."""
    found = _WORD_WITH_OPTIONS.findall(sentence) if " -" in sentence else []
    return frozenset().union(*(_letter_keys(name.lower(), rest.split()) for name, rest in found))


def options_used(commands: Iterable[Sequence[str]]) -> Words:
    """The same for the commands of a script, each given as its words."""
    keys: set[int] = set()
    for command in commands:
        options = [_SHORT_FORMS.get(word, word) for word in command[1:_MAX_WORDS]]
        for name in command[:2]:  # An option may belong to the program or to its subcommand.
            keys |= _letter_keys(name.rpartition("/")[2].lower(), options)
    return frozenset(keys)


def _letter_keys(name: str, words: Iterable[str]) -> Words:
    """A key for each letter, so that `rm -rf` is `rm -f -r` too, and is not `grep -rf`."""
    short = (word[1:] for word in words if word.startswith("-") and not word.startswith("--"))
    return frozenset(
        short_hash(f"{name} -{letter}") for word in short for letter in word[:_MAX_WORDS]
    )
