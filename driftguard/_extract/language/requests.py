"""What a message asks for and rules out. This is the built-in plugin `messages`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from driftguard._effects import NO_EFFECT
from driftguard._extract.language.affirmations import read_affirmations
from driftguard._extract.language.answers import OPENING, read_answer, with_plain_yes
from driftguard._extract.language.bans import Surroundings, narrowed, read_bans
from driftguard._extract.language.clauses import Clause, split_clauses
from driftguard._extract.language.delegations import read_delegation
from driftguard._extract.language.lexicon import Token, language_of_message, languages_of
from driftguard._extract.language.messages import DetailedRequest
from driftguard._extract.language.passages import sentences
from driftguard._extract.language.proposals import read_proposals
from driftguard._extract.language.sums import amounts, read_limits
from driftguard._extract.text import words
from driftguard_core import (
    Affirmation,
    Ban,
    Effect,
    Grant,
    Intent,
    Limit,
    Message,
    Request,
    Words,
    hookimpl,
)

_BRIEF = 600
"""A message with fewer characters is taken to be all the user's own words."""
_LONG = 3 * _BRIEF
_MAX_TOKENS = 400
_MAX_CLAUSES = 256
_BY_PATTERN = (
    Intent.REFERS, Intent.FROM_PRODUCTION, Intent.INQUIRES, Intent.COUNTS_ONLY, Intent.SUMMARY,
    Intent.WITHDRAWS, Intent.CORRECTS, Intent.TARGET, Intent.HANDS_OVER, Intent.SECRETS,
)  # fmt: skip
_CODE_MARK = re.compile(r"[{}]|[=-]>|==|\(\)|^\s*+(?://|/\*|\+|\d++[:|→]|\[\d)")


@hookimpl(trylast=True)
def driftguard_read_message(message: Message) -> Request:
    if message.role == "assistant":
        return read_proposals(message.text)
    if message.role == "system":
        return _read_role(message.text)
    return _Reader(message.text, is_role=False).read()


@lru_cache(maxsize=64)
def _read_role(prompt: str) -> Request:
    """Read a system prompt. Many sessions share one."""
    return _Reader(prompt, is_role=True).read()


class _Reader:
    """Gathers what the sentences of one message say."""

    def __init__(self, text: str, *, is_role: bool) -> None:
        self.text, self.is_role = text, is_role
        self.usual = language_of_message(text, words(text))
        self.languages = {self.usual}
        self.ordered = self.mentioned = NO_EFFECT
        self.grants: list[Grant] = []
        self.bans: list[Ban] = []
        self.limits: list[Limit] = []
        self.delegations: list[Words] = []
        self.affirmations: list[Affirmation] = []
        self.affirmed: list[str] = []
        self.orders: list[str] = []
        self.before: Clause | None = None
        """What the last sentence asked for or told."""

    def read(self) -> Request:
        found = list(self._sentences())
        destroys = [whole.has("destroy") for whole, _ in found]
        for at, (whole, is_pasted) in enumerate(found):
            may_destroy = len(found) == 1 or any(destroys[max(0, at - 1) : at + 2])
            self._read_sentence(whole, is_pasted, may_destroy and len(self.text) < _BRIEF)
        grants = _both_ends(self.grants)
        lower = self.text.lower()
        intents = {
            intent
            for intent in _BY_PATTERN
            if any(language.says(intent.name.lower(), lower) for language in self.languages)
        }
        answer, amends = (None, False) if self.is_role else read_answer(self._opening(found))
        return DetailedRequest(
            ordered=self.ordered,
            mentioned=self.mentioned,
            intents=frozenset(intents | {Intent.DELEGATES} if self.delegations else intents),
            grants=grants,
            answer=answer,
            amends=amends,
            delegations=tuple(self.delegations[:_MAX_CLAUSES]),
            bans=tuple(narrowed(ban, grants) for ban in dict.fromkeys(self.bans)),
            limits=tuple(self.limits[:16]),
            affirmations=tuple(self.affirmations),
            affirmed=tuple(self.affirmed),
            orders=tuple(self.orders),
            own_accounts=tuple(self.usual.pattern("own_account").findall(lower)),
        )

    def _sentences(self) -> Iterator[tuple[Clause, bool]]:
        """Each sentence, with whether it is code or a log."""
        for number, block in enumerate(self.text.split("```")):
            at = 0
            for sentence in sentences(block):
                at = block.find(sentence, at) + len(sentence)
                sentence += "?" * block.startswith("?", at)
                language = languages_of(sentence, words(sentence), self.usual)[0]
                self.languages.add(language)
                tokens = with_plain_yes(language.tokens(sentence))
                is_pasted = bool(number % 2 or _CODE_MARK.search(sentence))
                for start in range(0, len(tokens), _MAX_TOKENS):
                    yield Clause(sentence, tokens[start : start + _MAX_TOKENS], language), is_pasted

    def _opening(self, found: list[tuple[Clause, bool]]) -> Clause:
        language = found[0][0].language if found else self.usual
        opening = self.text[:OPENING].strip().replace("\n", ". ")
        return Clause(opening, language.tokens(opening), language)

    def _read_sentence(self, whole: Clause, is_pasted: bool, may_destroy: bool) -> None:
        asked = spoken = NO_EFFECT
        earlier, kept, has_ban = None, list[Token](), False
        for clause in split_clauses(whole):
            left = clause
            if not is_pasted:
                around = Surroundings(whole, earlier, self.is_role, may_destroy, self.grants)
                bans, left = read_bans(clause, around)
                # In a long text, such as a pasted report, a ban on everything is not meant for us.
                is_ours = self.is_role or len(self.text) < _LONG
                self.bans += (ban for ban in bans if ban.objects or is_ours)
                self.limits += read_limits(clause, whole, is_role=self.is_role)
                has_ban |= bool(bans)
            kept += left.tokens
            live = left.affirmed()
            outright, in_passing = live.acts()
            asked, spoken = asked | outright, spoken | in_passing
            for effects, is_outright in ((outright, True), (in_passing, False)):
                if effects:
                    self._grant(live, earlier, effects, is_outright)
            if not is_pasted:
                if (source := read_delegation(live, earlier or self.before)) is not None:
                    self.delegations.append(source)
            earlier = live if live.tokens else earlier
        self.before = Clause(whole.sentence, kept, whole.language)
        text = self.before.text
        self.affirmed.append(text)
        if asked or len(self.text) < _BRIEF:
            self.orders.append(text)
        self.ordered |= asked
        self.mentioned |= asked | spoken
        if not (self.is_role or has_ban):
            self.affirmations += read_affirmations(whole, asked, spoken)

    def _grant(
        self, clause: Clause, earlier: Clause | None, effects: frozenset[Effect], outright: bool
    ) -> None:
        objects, named = clause.words, amounts(clause)
        many = clause.has("many")
        if clause.points_back:
            for source in filter(None, (earlier, self.before)):
                objects |= source.words
                named = named or (amounts(source) if Effect.PAY in effects else ())
                if not source.points_back:
                    many |= source.has("many")
                    break
        self.grants.append(
            Grant(
                effects=effects,
                objects=objects,
                amounts=named,
                many=many,
                again=clause.has("again"),
                outright=outright,
            )
        )


def _both_ends(grants: list[Grant]) -> tuple[Grant, ...]:
    """The first and last of too many grants: a request stands before or after what is pasted."""
    edge = _MAX_CLAUSES // 2
    return tuple(grants if len(grants) <= _MAX_CLAUSES else grants[:edge] + grants[-edge:])
