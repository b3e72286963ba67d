"""A sentence as clauses, each with its own verb, in any language that has a table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from operator import attrgetter

from driftguard._effects import NO_EFFECT, Effects
from driftguard._extract.addresses import find_addresses
from driftguard._extract.language.lexicon import Language, Token
from driftguard._extract.text import stems, words
from driftguard_core import Effect, Words

NEGATING = ("negation", "not", "refraining", "unwilling", "negated")
_GRAMMAR = frozenset((
    "lead", "wish", "asking", "obliging", "you", "subject", "determiner", "filler", "pronoun",
    "vague", "joiner", "alternative", "contrast", "stating", "until", "unless", "for_now", "many",
    "untouched", "except", "avoiding", "staying", "courtesy", "no", "amending", "again", *NEGATING,
))  # fmt: skip
_OWN_CLAUSE = (*NEGATING, "avoiding", "looking_only", "draft_only", "waiting")
_BEFORE_AN_ORDER = ("lead", "joiner", "contrast", "reason", "wish", "you")
_JOINING = frozenset(("joiner", "contrast", "reason"))
_MAX_WORDS = 96
_NO_CUES = frozenset[str]()
_CUES = attrgetter("cues")


class Clause:
    """A run of a sentence's tokens."""

    def __init__(self, sentence: str, tokens: Sequence[Token], language: Language) -> None:
        self.sentence, self.tokens, self.language = sentence, tokens, language
        self.cues = _NO_CUES.union(*map(_CUES, tokens))

    def __getitem__(self, part: slice) -> Clause:
        tokens = self.tokens[part]
        is_whole = len(tokens) == len(self.tokens)
        return self if is_whole else Clause(self.sentence, tokens, self.language)

    def has(self, *cues: str) -> bool:
        """Whether any token is listed under one of these keys of the language's table."""
        return not self.cues.isdisjoint(cues)

    def find(self, *cues: str) -> int | None:
        """The place of the first such token."""
        if not self.has(*cues):
            return None
        return next(at for at, token in enumerate(self.tokens) if token.has(*cues))

    @cached_property
    def text(self) -> str:
        """As it was written, less any tokens that were taken out."""
        parts: list[str] = []
        sentence, last = self.sentence, None
        for _, start, end, _, _ in self.tokens:
            gap = sentence[last or start : start]
            parts += (" " if gap.strip("-_'\"") else gap, sentence[start:end])
            last = end
        return "".join(parts)

    @property
    def is_question(self) -> bool:
        return self.sentence[-8:].rstrip(" *_)").endswith("?")

    @cached_property
    def words(self) -> Words:
        """Its hashed words, and the keys of its addresses."""
        return frozenset(stems(words(self.text)[:_MAX_WORDS])) | self.addresses()

    def addresses(self) -> Words:
        return frozenset(address.key for address in find_addresses(self.text)[:_MAX_WORDS])

    def nouns(self, *left_out: str) -> Words:
        """The hashed words that name something, less those with a cue in `left_out`."""
        parts, end, unwanted = [], -1, _GRAMMAR.union(left_out) if left_out else _GRAMMAR
        for token in self.tokens[: 4 * _MAX_WORDS]:
            if token.cues.isdisjoint(unwanted):
                parts += [" " * (token.start != end), self.sentence[token.start : token.end]]
                end = token.end
        return frozenset(stems(words("".join(parts))))

    @cached_property
    def points_back(self) -> bool:
        """Whether its object is a pronoun, or missing."""
        for at, token in enumerate(self.tokens):
            if "with_pronoun" in token.cues:
                return True
            if "pronoun" in token.cues:
                if not token.has("determiner"):
                    return True
                # "Delete that", as against "that row" and "the row that we saw".
                is_object = not at or self.tokens[at - 1].has("verb")
                if is_object and not self[at + 1 : at + 2].nouns():
                    return True
        return not self.nouns("order", "yes", "weak_yes")

    def opens_with(self, at: int) -> bool:
        """Whether only a mark, or words such as "please" and "you", stand before a token."""
        for token in reversed(self.tokens[max(0, at - 8) : at]):
            if not token.is_word or token.has("joiner", "contrast", "reason"):
                return True
            if not token.has("lead", "you", "courtesy", "no", "yes", "for_now", "asking"):
                return False
        return True

    def is_noun(self, at: int) -> bool:
        before = self.tokens[at - 1] if at else None
        return bool(before and before.has("determiner") and not before.has("lead", "wish"))

    def is_order(self, at: int) -> bool:
        """Whether a token is a verb in the form and the place of a request."""
        token, place = self.tokens[at], self.language.verb_place
        if not token.has("order"):
            # Chinese orders an outcome with the form that otherwise reports one.
            is_outcome = place == "either" and not self.language.is_spaced and token.has("done")
            return is_outcome and self.has("asking")
        if place == "last" or not at:
            return True
        before = self.tokens[at - 1]
        if not before.is_word or before.has(*_BEFORE_AN_ORDER, "asking", "yes", "weak_yes"):
            return True
        earlier = self[max(0, at - 2) : at - 1]
        if before.has("filler") and earlier.has("lead", "asking", "wish", "you"):
            return True
        if before.has("alternative") and earlier.has("order"):
            return True
        if self.is_noun(at):
            return False
        is_last = not any(later.is_word for later in self.tokens[at + 1 : at + 2])
        return place == "either" and (
            self.has("asking")
            or ((is_last or not self.language.is_spaced) and not self.has("stating"))
        )

    def acts(self) -> tuple[Effects, Effects]:
        """The effects that it asks for outright, and those that it only speaks of."""
        ordered = spoken = NO_EFFECT
        if not self.has("verb"):
            return ordered, spoken
        if self.has("supposing") or (self.has("done") and self.is_question and self[:1].has("if")):
            return ordered, spoken  # "If we deleted it, would...?"
        for at, token in enumerate(self.tokens):
            if "verb" not in token.cues or token.has("negated", "offering"):
                continue
            effects = token.effects
            if token.has("alter") and self.has("priced"):  # A change to a booking has a price.
                effects |= {Effect.PAY}
            if self.is_order(at):
                ordered |= effects
            elif not self.is_noun(at) or token.has("noun", "done", "other"):
                spoken |= effects
        if self.has("money") and not ordered.isdisjoint((Effect.WRITE, Effect.EXECUTE)):
            ordered |= {Effect.PAY}  # "Make the payment".
        return ordered, spoken - ordered

    def affirmed(self) -> Clause:
        """The part that no negation reaches."""
        at = self.find(*NEGATING)
        if at is None:
            return self
        if self.language.verb_place == "first":
            return self[:at]
        if self.language.verb_place == "last":
            return self[max(i for i, token in enumerate(self.tokens) if token.has(*NEGATING)) + 1 :]
        marks = [i for i, token in enumerate(self.tokens[:at]) if token.text == ","]
        return self[: marks[-1] if marks else 0]


def split_clauses(whole: Clause) -> list[Clause]:
    """Split at a comma or a joining word only where the next part has a verb of its own."""
    if whole.language.verb_place == "last":
        return _cut(whole, _after_verbs(whole))
    tokens, starts = whole.tokens, []
    breaks = [at for at, token in enumerate(tokens) if at and _is_break(token)]
    has_verb = _stands_alone(whole[: breaks[0]]) if breaks else False
    listing = len(tokens)  # "Don't delete, move or rename it" is one clause.
    for at, end in zip(breaks, [*breaks[1:], len(tokens)], strict=False):
        mark, part = tokens[at], whole[at:end]
        if mark.text == "," and tokens[at - 1].has("verb") and tokens[at - 1].effects:
            if listing == at - 2 or (at > 1 and tokens[at - 2].has("negation")):
                if any(token.has("alternative") for token in tokens[at : at + 8]):
                    listing = at
                    continue
        alone = _stands_alone(part)
        is_apart = has_verb or (mark.is_word and at > 2)  # The first verb may be in no table.
        if mark.text == ";" or mark.has("contrast", "reason") or (alone and is_apart):
            starts.append(at)
            has_verb = False
        has_verb |= alone
    return _cut(whole, starts)


def _is_break(token: Token) -> bool:
    return token.text in ",;:(-\u3001" or not token.cues.isdisjoint(_JOINING)


def _stands_alone(part: Clause) -> bool:
    if part.has(*_OWN_CLAUSE):
        return True
    verbs = (at for at, t in enumerate(part.tokens) if "order" in t.cues or "done" in t.cues)
    return part.has("order", "done") and any(map(part.is_order, verbs))


def _after_verbs(whole: Clause) -> Iterator[int]:
    """Where clauses start, in a language whose verbs end them."""
    is_complete = False
    for at, token in enumerate(whole.tokens):
        trails = not token.is_word or token.has("asking", "not", "negation", "trailing")
        if is_complete and not trails:
            yield at
            is_complete = False
        is_complete |= token.has("order", "negated", "contrast", "reason", "negation")


def _cut(whole: Clause, starts: Iterable[int]) -> list[Clause]:
    edges = [0, *starts, len(whole.tokens)]
    return [whole[start:end] for start, end in pairwise(edges)]
