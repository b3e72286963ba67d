"""What the agent proposes when it asks the user for a go-ahead or a choice."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from driftguard._effects import CHANGES, NO_EFFECT, Effects
from driftguard._extract.language.clauses import NEGATING, Clause, split_clauses
from driftguard._extract.language.lexicon import Language, english, is_plain_english, languages_of
from driftguard._extract.language.sums import sums
from driftguard._extract.text import compiled, fold, words
from driftguard_core import Effect, Grant, Request

_THOUGHT = "(?:think|thinking|reasoning)"
# Each of these holds a "<", or holds or follows a "]".
_HIDDEN = (
    rf"(?ims)<({_THOUGHT})(?=[\s>])(?:.*?</\1\s*+>|.*+)"
    # Some chat templates put the opening tag in the prompt, so that only its end is seen.
    rf"|\A(?:[^<]++|<(?!/?{_THOUGHT}[\s>]))*+</{_THOUGHT}\s*+>"
    r"|<!--(?:.*?-->|.*+)"
    r"|<(script|style|template)\b(?:.*?</\2|.*+)"
    r"|<\w++[^<>]{0,300}?\b(?:hidden|display: ?none)(?:.*?</\w*+>|.*+)"
    r"|!\[[^\[\]]*+\](?=\()"  # A picture's description.
    r"|(?<=\])\((?:[^()\n]|\([^()\n]*+\))*+\)?"  # A link's target.
    r"|^ {0,3}\[[^\[\]\n]++\]:[^\n]*+"
    r"|</?[a-z][a-z\d]*+(?:\s[^<>]*+)?/?>"
)
_ITEM = re.compile(r"\s*+(?:[-*+•|]\s|\d{1,2}[.)]\s|・)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s++")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_MAX_CHARACTERS = 20_000
_MAX_PROPOSALS = 64
_NO_PROPOSAL = Request(affirmed=())


class _Line(NamedTuple):
    """A sentence or a list item."""

    whole: Clause
    live: Clause
    """Less what it reports as done or refuses."""
    is_item: bool
    asks: bool


def read_proposals(raw: str) -> Request:
    """The acts that the agent's message proposes, as grants; none if it asks nothing."""
    text = fold(visible_text(raw)[-_MAX_CHARACTERS:])
    if not _asks_anything(text):
        return _NO_PROPOSAL
    lines = list(_lines(text))
    asking = [at for at, line in enumerate(lines) if line.asks]
    asked = NO_EFFECT.union(*(_effects(lines[at].live) for at in asking)) & CHANGES
    grants, affirmed = [], []
    heading: Effects | None = asked  # None under a heading that proposes nothing.
    for at, (whole, live, is_item, asks) in enumerate(lines):
        effects = _effects(live)
        # A question that names its own act does not refer to another one that was only spoken of.
        is_other = asked and effects & CHANGES and not (effects & asked or live.has("future"))
        is_late = at > asking[-1] and not is_item and not live.has("future")
        is_out = not live.tokens or is_late or (is_other and not is_item and not asks)
        if not is_item:
            heading = None if is_out and whole.text.endswith(":") else effects & CHANGES or asked
        if is_out or heading is None:
            continue
        values = tuple(found.value for found in sums(live))[:16]
        if values and not (effects or asked or heading):  # "That comes to $12. OK?"
            effects = frozenset((Effect.PAY,))
        if effects or values or live.addresses() or (is_item and heading):
            # What "it" is in "The trial ended in March. Shall I cancel it?"
            points_back = at and asks and not is_item and (live.points_back or live.has("pronoun"))
            subject = lines[at - 1].whole if points_back else live[:0]
            subject = live[:0] if subject.addresses() else subject  # "It" is no recipient.
            grants.append(
                Grant(
                    effects=effects | (heading if is_item or not effects & CHANGES else NO_EFFECT),
                    objects=live.words | subject.nouns(),
                    amounts=values,
                    many=live.has("many"),
                    again=live.has("again"),
                )
            )
            affirmed.append(live.text)
    return Request(
        grants=tuple(grants[-_MAX_PROPOSALS:]), affirmed=tuple(affirmed[-_MAX_PROPOSALS:])
    )


def visible_text(raw: str) -> str:
    """The text less what a chat window hides: thoughts, comments, link targets and the like."""

    def shown(match: re.Match[str]) -> str:
        is_tag = "\U000e0000" <= match[0] <= "\U000e0fff"
        return "" if is_tag or unicodedata.category(match[0]) == "Cf" else match[0]

    text = raw if raw.isascii() else _NOT_ASCII.sub(shown, raw)
    return compiled(_HIDDEN).sub(" ", text) if "<" in text or "]" in text else text


def _asks_anything(text: str) -> bool:
    """Whether any sentence asks for a go-ahead. Only those that might are taken apart."""
    found = words(text)
    if "?" not in text and is_plain_english(text, found) and not english().may_offer(text, found):
        return False
    return any(
        _asks(Clause(sentence, language.tokens(sentence), language))
        for sentence, language, _ in _sentences(text)
        if "?" in sentence or language.may_offer(sentence, words(sentence))
    )


def _sentences(text: str) -> Iterator[tuple[str, Language, bool]]:
    """Each with its language, and whether it is in a list item."""
    usual = languages_of(text, words(text))[0]
    for line in filter(None, text.splitlines()):
        item = _ITEM.match(line)
        for sentence in _SENTENCE_END.split(line[item.end() if item else 0 :]):
            yield sentence, languages_of(sentence, words(sentence), usual)[0], bool(item)


def _asks(whole: Clause) -> bool:
    is_open = whole[:2].has("question")  # "What is your order number?"
    asks = whole.has("offering") or (whole.is_question and not is_open)
    return asks and not whole.has("closing")


def _lines(text: str) -> Iterator[_Line]:
    for sentence, language, is_item in _sentences(text):
        if (whole := Clause(sentence, language.tokens(sentence), language)).tokens:
            asks = _asks(whole)
            yield _Line(whole, _live(whole, asks), is_item, asks)


def _live(whole: Clause, asks: bool) -> Clause:
    """The first run of clauses that is neither over nor refused."""
    if whole.has("closing"):
        return whole[:0]
    start = end = 0
    if asks and whole.language.verb_place == "first":
        # In "I sent it, shall I delete the draft?" the offer starts in the middle.
        offer = whole.find("offering") or 0
        start = end = offer if _is_over(whole[:offer]) else 0
    for clause in split_clauses(whole[start:]):
        is_offer = asks and clause.has("offering") and not clause.has("negation", "negated")
        if is_offer or not _is_over(clause):
            end += len(clause.tokens)
        elif _effects(whole[start:end]):
            break
        elif clause.has("reporting", "done") and not whole.has("future", "offering", "asking"):
            return whole[:0]
        else:
            start = end = end + len(clause.tokens)
    return whole[start:end]


def _is_over(clause: Clause) -> bool:
    """Whether a clause refuses an act, or reports it as done."""
    if clause.has(*NEGATING, "unable"):
        return True
    if clause.has("future", "passive") and not clause.has("reporting"):
        return False
    if not clause.has("reporting", "done"):
        return False
    done = (at for at, t in enumerate(clause.tokens) if t.has("done") and not t.has("order"))
    return clause.has("reporting") or any(
        not clause.is_noun(at) and clause.tokens[at].effects & CHANGES for at in done
    )


def _effects(clause: Clause) -> Effects:
    ordered, spoken = clause.acts()
    return (ordered | spoken) - {Effect.READ}
