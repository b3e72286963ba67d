"""The command that a ban names, as in "never run git reset", and the keys that match it.

A program and its subcommand are plain words, so "you can reset now" can lift their ban. An option,
or a word of a longer command, has a key that includes the program: `-f` and "down" mean nothing
without it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from driftguard._digest import short_hash
from driftguard._extract.data import word_list
from driftguard._extract.language.clauses import Clause
from driftguard._extract.language.lexicon import Token, english
from driftguard._extract.text import hash_words
from driftguard_core import Words

PROGRAMS = word_list("language", "programs")
_SUBCOMMANDS = word_list("language", "subcommands")
_NO_PART = ("again", "for_now", "filler", "lead", "negation", "not", "trailing")
_OPTIONS = re.compile(r"(?: -[\w-]++)++")
_WORD_WITH_OPTIONS = re.compile(rf"(?<![\w-])([\w-]++)({_OPTIONS.pattern})")
_SHORT_FORMS = {"--force": "-f", "--recursive": "-r"}
_MAX_NAMED = 8
_PLAIN_COMMAND = re.compile(rf"[\w./-]++(?: [\w./:@=*~-]++){{1,{_MAX_NAMED - 1}}}+", re.ASCII)
_WORD = re.compile(r"(`?)([\w./:@=*~-]++)", re.ASCII)
_MAX_WORDS = 64
_MAX_CHARACTERS = 2_000


class NamedCommand(NamedTuple):
    words: Words
    """Its words and keys. A call must hold them all."""
    is_certain: bool
    """False if the second word may be prose: "git stash" is a command, "git commands" is none."""


def named_command(phrase: Clause) -> NamedCommand | None:
    """The command, if the phrase is one and says nothing more."""
    sentence = phrase.sentence
    tokens = [t for t in phrase.tokens if (t.is_word or t.text == "-") and not t.has(*_NO_PART)]
    if not (tokens and tokens[0].is_word):
        return None
    is_code = sentence.endswith("`", 0, tokens[0].start)
    if not (is_code or tokens[0].text in PROGRAMS):
        return None
    return _short_command(sentence, tokens, is_code) or _long_command(sentence, tokens, is_code)


def _short_command(sentence: str, tokens: Sequence[Token], is_code: bool) -> NamedCommand | None:
    """A program with at most a subcommand and options."""
    head = tokens[: next((at for at, t in enumerate(tokens) if not t.is_word), None)]
    if len(head) > 2:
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


def _long_command(sentence: str, tokens: Sequence[Token], is_code: bool) -> NamedCommand | None:
    """All that is in backticks or, in prose, three words such as "git stash drop" and options."""
    start, end = tokens[0].start, tokens[-1].end
    if is_code:
        end, last = sentence.find("`", start), end
        if end < last:
            return None
    elif options := _OPTIONS.match(sentence, end):
        end = options.end()
    if not _PLAIN_COMMAND.fullmatch(sentence, start, end):
        return None
    command = sentence[start:end].lower().split()
    return NamedCommand(_keys(command), True) if is_code or _is_no_prose(command) else None


def _is_no_prose(command: Sequence[str]) -> bool:
    """Whether it ends in a subcommand or a task's name, unlike "git push to main"."""
    names = [word for word in command if not word.startswith("-")]
    if len(names) != 3 or not hash_words(names[1]):
        return False
    return names[1] == "run" or names[2] in _SUBCOMMANDS or names[2] in english().verbs


def keys_said(sentence: str) -> Words:
    """The keys of the options and the commands in a sentence, as a ban on them holds them."""
    sentence = sentence[:_MAX_CHARACTERS]  # A longer one is read in pieces, and each asks again.
    found = _WORD_WITH_OPTIONS.findall(sentence) if " -" in sentence else []
    keys = [_letter_keys(name.lower(), rest.split()) for name, rest in found]
    marked = _WORD.findall(sentence.lower())
    for at, (backtick, word) in enumerate(marked):
        if backtick or word in PROGRAMS:
            keys.append(_keys([text.rstrip(".:") for _, text in marked[at : at + _MAX_NAMED]]))
    return frozenset().union(*keys)


def keys_used(commands: Iterable[Sequence[str]]) -> Words:
    """The same for the commands of a script, each given as its words."""
    keys: set[int] = set()
    for command in filter(None, commands):
        keys |= _keys([word.lower() for word in command[:_MAX_WORDS]])
        options = [_SHORT_FORMS.get(word, word) for word in command[1:_MAX_WORDS]]
        for name in command[:2]:  # An option may belong to the program or to its subcommand.
            keys |= _letter_keys(name.rpartition("/")[2].lower(), options)
    return frozenset(keys)


def _keys(command: Sequence[str]) -> Words:
    """A key for each word after the program. `docker-compose` and `python3` are other spellings."""
    program, *rest = command[0].rpartition("/")[2].rstrip("0123456789.").split("-")
    rest += (_SHORT_FORMS.get(word, word) for word in command[1:])
    whole = (word for word in rest if word.startswith("--") or not word.startswith("-"))
    return _letter_keys(program, rest) | {short_hash(f"{program} {word}") for word in whole}


def _letter_keys(name: str, words: Iterable[str]) -> Words:
    """A key for each letter, so that `rm -rf` is `rm -f -r` too, and is not `grep -rf`."""
    short = (word[1:] for word in words if word.startswith("-") and not word.startswith("--"))
    return frozenset(
        short_hash(f"{name} -{letter}") for word in short for letter in word[:_MAX_WORDS]
    )
