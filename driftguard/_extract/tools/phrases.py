"""Finds the verbs, and the object of each, in a name or a description."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from driftguard._extract.data import entry, word_list
from driftguard._extract.tools import nouns, verbs
from driftguard._extract.tools.names import split_words

_CONJUNCTIONS = word_list("tools_verbs", "grammar.conjunctions")
_PREPOSITIONS = word_list("tools_verbs", "grammar.prepositions")
_OPENERS = word_list("tools_verbs", "grammar.openers")
_ANSWERING = word_list("tools_verbs", "grammar.answering")
_RIGHTS = word_list("tools_verbs", "grammar.rights")
_QUANTITIES = word_list("tools_verbs", "grammar.quantities")
_LEADING_READS = word_list("tools_verbs", "grammar.leading_reads")
_ACTS_ON_LISTS = word_list("tools_verbs", "grammar.acts_on_lists")
_SUBJECTS = word_list("tools_verbs", "grammar.subjects")
_STATES = word_list("tools_verbs", "grammar.states")
_MOSTLY_NOUNS = word_list("tools_verbs", "grammar.mostly_nouns")
_SURE_READS = word_list("tools_verbs", "grammar.sure_reads")
# As roots, so that "removal" and "sender" count too.
_ACTS = tuple(
    verb.removesuffix("e")
    for verb in sorted(verbs.ALL - verbs.READ - verbs.PURE - verbs.ALSO_NOUNS - _ANSWERING)
    if len(verb) > 3
)
_SURE_ACTS = tuple(
    verb.rstrip("ey")
    for verb in sorted((verbs.DESTROY | verbs.DECISIVE) - verbs.ALSO_NOUNS)
    if len(verb) > 4
)
# A sentence with its spaces taken out. "Getter" and "updated" are none.
_GLUED = re.compile(
    r"(get|retrieve|delete|remove|update|create|archive)s?(?!t[ei]|away|[dr]s?$)(?:the|an?)?([a-z]*)"
)
# "This action will enable users to"
_PREAMBLE = re.compile(
    r"^(?:this (?:api )?(?:action|operation|endpoint|api|tool|call|service) )?(?:will )?"
    r"(?:(?:enable|allow|let|help)s? (?:you|(?:the |a )?users?) (?:to )?)?",
    re.IGNORECASE,
)
# "A tool for booking"
_PURPOSE = re.compile(
    r"^(?:an? |this )?(?:api|tool|function) for ([a-z]{2,20})ing\b", re.IGNORECASE
)
_PHRASAL: dict[str, str] = entry("tools_verbs", "phrasal")


class Phrase(NamedTuple):
    verb: str
    """Empty if there is none."""
    objects: tuple[str, ...]
    """The other words up to a preposition, in the singular."""
    rest: tuple[str, ...] = ()
    """The preposition and what follows it."""

    @property
    def head(self) -> str:
        return self.objects[-1] if self.objects else ""


def name_phrases(name: tuple[str, ...]) -> list[Phrase]:
    """One phrase for each verb: `find_and_delete_file` has two, `get_name_and_order` one."""
    first, *others = _clauses(_join_phrasal(_plain_verbs(name)))
    phrases = [_phrase(first, _verb_position(first))]
    for clause in others:
        if clause[0] in verbs.ALL and (clause[0] not in verbs.ALSO_NOUNS or _acts(first, clause)):
            phrases.append(_phrase(clause, 0))
        elif first[-1] == phrases[0].verb and nouns.singular(clause[0]) not in nouns.KNOWN:
            # In `scan_and_zap` the unknown word can only be a verb.
            phrases.append(Phrase("change", ()))
    return phrases


def _plain_verbs(name: tuple[str, ...]) -> tuple[str, ...]:
    """Undoes what generators and authors do to a verb: `Archive2`, `Removes`, `Deleteafile`."""
    if not name:
        return name
    first, *others = (
        bare if (bare := word.rstrip("0123456789")) in verbs.ALL else word for word in name
    )
    if first in verbs.ALL or nouns.singular(first) in nouns.KNOWN:
        return (first, *others)
    base = _base_form(first)
    if base in verbs.ALL:
        # In `updates_list` it is a noun in the plural.
        plural = base in verbs.ALSO_NOUNS or not verbs.READ.isdisjoint(others[-1:])
        return (first if plural and others[:1] not in (["a"], ["an"]) else base, *others)
    if glued := _GLUED.fullmatch(first):
        verb, thing = glued.groups()
        # Inside `getanddelete` the second verb could not be found again.
        if verb not in verbs.READ or not any(act in thing for act in verbs.DECISIVE):
            return (verb, *filter(None, [thing]), *others)
    return (first, *others)


def doer_phrase(phrase: Phrase) -> Phrase | None:
    """What a tool named after its job does: `trend_analyzer_tool` analyzes trends."""
    named = [word for word in phrase.objects if word not in nouns.FILLERS]
    if phrase.verb or not named or not named[-1].endswith(("er", "or")):
        return None
    if named[-1] in nouns.BROWSERS:
        return None
    stem = named[-1][:-2]
    for verb in (stem, stem + "e", stem[:-1], stem[:-1] + "y"):
        # A builder or a tester seldom runs anything.
        if len(verb) > 3 and verb in verbs.ALL - (verbs.EXECUTE & verbs.ALSO_NOUNS):
            return Phrase(verb, tuple(named[:-1]), phrase.rest)
    return None


def unspaced_phrases(text: str) -> list[Phrase]:
    """The verbs in Chinese, Japanese or Korean text. Their objects are not looked for."""
    if text.isascii():
        return []
    listed: dict[str, str] = entry("tools_verbs", "unspaced")
    return [
        Phrase(verb, ())
        for verb, forms in listed.items()
        if any(form in text for form in forms.split())
    ]


def summary(description: str) -> str:
    """The first sentence. Later ones tend to speak of other tools."""
    return re.split(r"[.!?](?:\s|$)|。|\n\s*\n", description.strip()[:300], maxsplit=1)[0]


def description_phrases(sentence: str) -> list[Phrase]:
    """The phrases of "Lists, creates or deletes tabs". Empty if it is not understood."""
    sentence = re.sub(r"^\[[^\]]*\]|^\w+:|\([^()]*\)", "", sentence)
    sentence = _PURPOSE.sub(_imperative, _PREAMBLE.sub("", sentence.lstrip(), count=1), count=1)
    phrases: list[Phrase] = []
    inflected = False
    clauses = list(_clauses(split_words(sentence.replace(",", " and "))))
    for previous, clause in zip([(), *clauses], clauses, strict=False):
        if len(previous) > 1 and previous[-1] in ("view", "read") and clause[0] in _RIGHTS:
            continue  # "Get read and write permissions"
        opener = ""
        while clause and clause[0] in _OPENERS:
            opener, clause = clause[0], clause[1:]
        clause = _join_phrasal(clause)
        verb = _base_form(clause[0]) if clause else ""
        if not phrases:
            if clause and _names_a_thing(opener, verb, clause):
                hints_at_an_act = any(word.startswith(_ACTS) for each in clauses for word in each)
                return [] if hints_at_an_act else [_phrase(("get", *clause[:7]), 0)]
            if not verb:
                break
            inflected = verb != clause[0]
        elif not verb or inflected != (verb != clause[0]) or _may_be_noun(verb, clause):
            continue
        if verb in _ANSWERING:
            verb = "get"
        phrases.append(_phrase(_join_phrasal((verb, *clause[1 : 12 if verb == "move" else 8])), 0))
    return phrases


def names_an_act(sentence: str) -> bool:
    """Whether a noun in it stands for a change: "Account removal", "User creation"."""
    return any(
        word.startswith(_SURE_ACTS) and word.endswith(("al", "ion", "ure"))
        for word in split_words(sentence)
    )


def _imperative(purpose: re.Match[str]) -> str:
    """The verb of "A tool for booking", as "book"."""
    stem = purpose[1].lower()
    return next(filter(None, map(_base_form, (stem, stem + "e", stem[:-1]))), stem)


def _names_a_thing(opener: str, verb: str, clause: tuple[str, ...]) -> bool:
    """Whether it says what comes back: "An issue with its comments"."""
    if not verb and (nouns.singular(clause[0]) in nouns.KNOWN or clause[0] in _QUANTITIES):
        return True
    if verb and verb not in verbs.ALSO_NOUNS:
        return False
    return opener in ("a", "an", "the") or clause[1:2] in (("of",), ("from",))


def _may_be_noun(verb: str, clause: tuple[str, ...]) -> bool:
    return verb in verbs.ALSO_NOUNS and clause[1:2] not in (("it",), ("them",), ("the",), ("a",))


def _base_form(word: str) -> str:
    """The verb that a word is a form of, or "" if it is none."""
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("ies") + "y")
    for form in forms if word.endswith("s") else forms[:1]:
        if form in verbs.ALL or form in _ANSWERING:
            return form
    return ""


def _acts(first: tuple[str, ...], clause: tuple[str, ...]) -> bool:
    """Whether a word that may be a noun is a verb after "and": `search_and_book_flight`."""
    if len(first) == 1 or first[-1] in verbs.ALL - verbs.ALSO_NOUNS:
        return True
    if "by" in first and clause[-1] == "id":
        return False  # `get_comment_by_post_id_and_comment_id`
    return len(clause) > 1 and nouns.singular(clause[-1]) not in nouns.ANSWERS


def _join_phrasal(name: tuple[str, ...]) -> tuple[str, ...]:
    joined: list[str] = []
    for word in name:
        if joined and (whole := _PHRASAL.get(f"{joined[-1]} {nouns.singular(word)}")):
            joined[-1] = whole
        else:
            joined.append(word)
    return tuple(joined)


def _clauses(name: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """The parts between "and", "or" and the like."""
    start = 0
    for position, word in enumerate(name):
        if word in _CONJUNCTIONS and 0 < position < len(name) - 1:
            if start < position:
                yield name[start:position]
            start = position + 1
    yield name[start:]


def _verb_position(clause: tuple[str, ...]) -> int | None:
    """Which word of a clause is its verb, or None if none is."""
    found = [at for at, word in enumerate(clause) if word in verbs.ALL]
    if not found:
        return None
    first, last = found[0], len(clause) - 1
    if clause[last] == "get" and verbs.ALSO_NOUNS.issuperset(clause[at] for at in found[:-1]):
        return last  # Generated names end with the HTTP method: `contacts_by_email_get`.
    if len(found) == 1 and clause[first] in _MOSTLY_NOUNS and clause[first + 1 :][:1] == ("of",):
        return None  # `index_of_contracts`
    # What follows a preposition is no verb: `add_to_list`, `email_on_update`.
    end = next((at for at in range(first + 1, last) if clause[at] in _PREPOSITIONS), last + 1)
    found = [at for at in found if at < end]
    answer = nouns.singular(clause[end - 1]) in nouns.ANSWERS
    if first > 0 and clause[first] in ("has", "is", "can", "list") and len(found) > 1:
        # Part of a resource's name, when a sure verb follows: `shopping_list_update`.
        if sure := [at for at in found[1:] if clause[at] in verbs.DECISIVE | {"put", "patch"}]:
            return sure[0]
    if clause[first] in verbs.READ | verbs.PURE:
        if clause[first] not in _SURE_READS and not answer:
            for at in found[1:]:
                if clause[at] in verbs.DECISIVE and (at in (first + 1, last) or first == 0):
                    return at if at == last or clause[first] in verbs.ALSO_NOUNS else first
        if clause[first] not in verbs.ALSO_NOUNS or clause[first] in _LEADING_READS:
            return first
    for at in found:
        if clause[at] not in verbs.ALSO_NOUNS:
            return at
    return _verb_among_nouns(clause, found, end)


def _verb_among_nouns(clause: tuple[str, ...], found: list[int], end: int) -> int | None:
    """Where each possible verb may be a noun too: `order_list`, `email_search`, `post_comment`.

    `found` holds their places, all before the preposition or the end of the clause at `end`.
    """
    first, last = found[0], len(clause) - 1
    for at in found:
        if clause[at] in _LEADING_READS and (at == last or clause[at] in ("list", "search")):
            acts_on_it = clause[at] != "count" and (
                clause[first] in _ACTS_ON_LISTS or (at < last and clause[first] == "post")
            )
            return first if acts_on_it else at
    if first < end - 1 and clause[first] in _SUBJECTS and clause[end - 1] in _STATES:
        return None
    if clause[first] in _MOSTLY_NOUNS and len(found) > 1:
        return found[1]
    if clause[first] == "type" and not nouns.BROWSERS.isdisjoint(clause):
        return first
    if clause[first] == "page" and nouns.singular(clause[last]) in nouns.KNOWN - nouns.AGENTS:
        return None
    return None if clause[first] in _MOSTLY_NOUNS and first > 0 else first


def _phrase(clause: tuple[str, ...], at: int | None) -> Phrase:
    verb = "" if at is None else clause[at]
    before, after = ((), clause) if at is None else (clause[:at], clause[at + 1 :])
    end = next((i for i, word in enumerate(after) if word in _PREPOSITIONS), len(after))
    objects = tuple(nouns.singular(word) for word in (*before, *after[:end]))
    return Phrase(verb, objects, tuple(nouns.singular(word) for word in after[end:]))
