"""Each language's table of words, and which table a sentence calls for.

`data/languages/en.toml` says what the keys of a table mean.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

from driftguard._effects import NO_EFFECT, Effects
from driftguard._extract.data import table
from driftguard._extract.text import UNSPACED, compiled, fold, words
from driftguard_core import Effect

_PIECE = (
    r"\d++(?:[.,']\d++){{1,6}}+(?![a-z_@])"  # 1,200.50
    r"|\d++(?=k\b)"
    r"|{0}++(?:[._@/\\=]++{0}++|://{0}++)*+"  # A path or an address is one piece, and no verb.
    r"|(?<!\w)-|-(?!\w)|[^\s'\"`*_-]"
)
_ASCII_PIECE = re.compile(_PIECE.format("[A-Za-z0-9]"))
_ANY_PIECE = _PIECE.format(rf"[^\W_{UNSPACED}]")
_EFFECTS = {effect.value: frozenset((effect,)) for effect in Effect}
_LISTED_FORM = ("order", "forbidden")
_ENGLISH = "en"
_SHORT = 30
_NO_CUES = frozenset[str]()


class Token(NamedTuple):
    """A word, a listed phrase or a mark, with what its language's table says of it."""

    text: str
    start: int
    end: int
    cues: frozenset[str]
    """The keys that list it. A verb has "verb", and the key of its form."""
    effects: Effects

    def has(self, *cues: str) -> bool:
        return not self.cues.isdisjoint(cues)

    @property
    def is_word(self) -> bool:
        return self.text[0].isalnum()


_token = partial(tuple.__new__, Token)  # Twice as quick as calling the class.


class Language:
    """One table, ready for look-up."""

    def __init__(self, code: str) -> None:
        self.code = code
        self._table = data = table(f"languages/{code}")
        self.verb_place: str = data["verb_place"]
        self.is_spaced: bool = data["spaced"]
        self.groups_with_spaces: bool = data["groups_with_spaces"]
        self.multipliers: dict[str, int] = {
            _key(word): factor for word, factor in data["multipliers"].items()
        }
        self.words = {
            cue: frozenset(map(_key, _plain(listed).split()))
            for cue, listed in data["words"].items()
        }
        self._patterns: dict[str, re.Pattern[str]] = {}
        self._cues: dict[str, frozenset[str]] = {}
        self.effects: dict[str, Effects] = {}
        """Of each verb, in every form."""
        self._inflect()
        self.verbs = {
            verb: effects
            for verb, effects in self.effects.items()
            if effects and "order" in self._cues[verb]
        }
        """The forms that can give an order."""
        self.verb_words = frozenset(self.verbs)
        for cue, phrases in (*self.words.items(), ("multiplier", self.multipliers)):
            self._list(phrases, frozenset((cue,)))

    def pattern(self, name: str) -> re.Pattern[str]:
        if name not in self._patterns:
            source = fold(self._table["patterns"][name]).replace("\n", "")
            self._patterns[name] = re.compile(source or "(?!)")
        return self._patterns[name]

    def says(self, name: str, lower: str) -> bool:
        """Whether one of the table's patterns is found in lower-case text."""
        return self.pattern(name).search(lower) is not None

    def may_offer(self, text: str, found: Sequence[str]) -> bool:
        """A quick test on a text and its words: False only if no token would be an "offering"."""
        return not text.isascii() or any(map(" ".join(found).__contains__, self._offers))

    def tokens(self, sentence: str) -> list[Token]:
        """A sentence's tokens. Where listed phrases overlap, the first and longest is taken."""
        spans = list(_pieces(sentence).finditer(sentence))
        pieces = [span[0].casefold() for span in spans]
        listed, effects, openings = self._cues, self.effects, self._openings
        found, last = [], -1
        for at, text in enumerate(pieces):
            if at <= last:
                continue
            start, end = spans[at].span()
            phrase, ahead = text, at
            while phrase in openings and (ahead := ahead + 1) < len(pieces):
                if (phrase := f"{phrase} {pieces[ahead]}") in listed:
                    text, last, end = phrase, ahead, spans[ahead].end()
            cues = listed.get(text, _NO_CUES)
            found.append(_token((text, start, end, cues, effects.get(text, NO_EFFECT))))
        return found

    @cached_property
    def _offers(self) -> list[str]:
        return [" ".join(words(phrase)) for phrase in self.words["offering"]]

    @cached_property
    def _openings(self) -> set[str]:
        openings = set()
        for phrase in self._cues:
            while (phrase := phrase.rpartition(" ")[0]) and phrase not in openings:
                openings.add(phrase)
        return openings

    def _list(self, phrases: Iterable[str], cues: frozenset[str]) -> None:
        for phrase in phrases:
            known = self._cues.get(phrase)
            self._cues[phrase] = known | cues if known else cues

    def _inflect(self) -> None:
        rules: dict[str, list[tuple[str, str]]] = {}
        for form, listed in self._table["endings"].items():
            for rule in _plain(listed).split():
                old, _, new = rule.partition(">")
                rules.setdefault(old, []).extend((form, ending) for ending in new.split("/"))
        for kind, listed in self._table["verbs"].items():
            by_form: dict[str, list[str]] = {}
            for verb in _plain(listed).split():
                for form, spelling in _forms(verb, rules):
                    by_form.setdefault(form, []).append(_key(spelling))
            effects = _EFFECTS.get(kind, NO_EFFECT)
            for form, phrases in by_form.items():
                self._list(phrases, frozenset(("verb", form, kind)))
                for phrase in phrases:
                    known = self.effects.get(phrase)
                    self.effects[phrase] = known | effects if known else effects


def _forms(verb: str, rules: dict[str, list[tuple[str, str]]]) -> Iterator[tuple[str, str]]:
    """Each form of a verb, with its spelling. As listed, it is an order unless a rule differs."""
    is_placed = False
    for cut in range(len(verb) + 1):
        for form, ending in rules.get(verb[cut:], ()):
            is_placed |= ending == verb[cut:]
            yield form, verb[:cut] + ending
    if not is_placed:
        yield from ((form, verb) for form in _LISTED_FORM)


def _plain(text: str) -> str:
    return fold(text).casefold()


def _pieces(text: str) -> re.Pattern[str]:
    return _ASCII_PIECE if text.isascii() else compiled(_ANY_PIECE)


def _key(phrase: str) -> str:
    """A listed phrase as `tokens` spells it."""
    if phrase.isalpha() and (phrase.isascii() or max(phrase) < "\u2e80"):
        return phrase
    if len(phrase) == 1 and not phrase.isascii():  # Or an emoji would compile the slow pattern.
        return phrase
    return " ".join(_pieces(phrase).findall(phrase.replace("_", " ")))


@cache
def language(code: str) -> Language:
    return Language(code)


@cache
def english() -> Language:
    return language(_ENGLISH)


@cache
def _common_words() -> dict[str, frozenset[str]]:
    listed = table("language")["common_words"]
    return {code: frozenset(common.split()) for code, common in listed.items()}


@cache
def _codes_by_word() -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for code, common in _common_words().items():
        for word in common:
            codes.setdefault(word, []).append(code)
    return codes


@cache
def _foreign_words() -> frozenset[str]:
    common = _common_words()
    return frozenset().union(*common.values()) - common[_ENGLISH]


@cache
def _english_alone() -> tuple[Language, ...]:
    return (english(),)


@cache
def _scripts() -> tuple[re.Pattern[str], dict[str, re.Pattern[str]]]:
    """A pattern for any of them, and one for each."""
    scripts = table("language")["scripts"]
    return re.compile("|".join(scripts.values())), {c: re.compile(s) for c, s in scripts.items()}


def is_plain_english(text: str, found: Sequence[str]) -> bool:
    """Whether nothing in a text, with these words, points to another language."""
    return _foreign_words().isdisjoint(found) and (text.isascii() or not _scripts()[0].search(text))


def languages_of(
    text: str, found: Sequence[str], usual: Language | None = None
) -> Sequence[Language]:
    """The languages that a sentence is in, the likeliest first. `usual` settles a tie."""
    if (not usual or usual.code == _ENGLISH) and is_plain_english(text, found):
        return _english_alone()
    scores = _scores(found)
    favoured = usual.code if usual and usual.code in scores else _ENGLISH
    lead = 1.5 if favoured == _ENGLISH else 2.5
    best = max(scores, key=lambda code: scores[code] + lead * (code == favoured))
    codes = [best]
    if best != _ENGLISH and scores[_ENGLISH] > 2:  # Foreign padding must not hide an order.
        codes.append(_ENGLISH)
    if not text.isascii():
        scripts = _scripts()[1]
        if script := next((c for c, marks in scripts.items() if marks.search(text)), ""):
            if usual and compiled(table("language")["shared_script"]).search(text):
                script = usual.code if usual.code in scripts and not usual.is_spaced else script
            latin = sum(map(str.isascii, found))
            is_quoted = scores[best] > 2 and latin * 2 > len(found)
            codes = [*codes, script] if is_quoted else [script, *codes[: latin > 1]]
    return [language(code) for code in codes]


def language_of_message(text: str, found: Sequence[str]) -> Language:
    """A message's main language. In a short one, the table that knows most of it breaks a tie."""
    likeliest = languages_of(text, found)[0]
    if likeliest.code not in _common_words() or not 0 < len(found) <= _SHORT:
        return likeliest
    scores = _scores(found)
    top = max(scores.values())
    if scores[_ENGLISH] == top and (top > 1 or _knows(english(), text)):
        if not any(score == top > 0 for code, score in scores.items() if code != _ENGLISH):
            return english()
    close = [code for code, score in scores.items() if score >= top - 2 and (score or top < 2)]
    return max(map(language, close), key=lambda each: (_knows(each, text), each is likeliest))


def _knows(candidate: Language, text: str) -> int:
    """How much of a text is in a table."""
    return sum(len(token.text) for token in candidate.tokens(text) if token.cues)


def _scores(found: Sequence[str]) -> dict[str, int]:
    """How many of each language's common words are found. Short ones, such as "os", count half."""
    scores, codes = dict.fromkeys(_common_words(), 0), _codes_by_word()
    for word in codes.keys() & found:
        for code in codes[word]:
            scores[code] += 2 if len(word) > 2 else 1
    return scores
