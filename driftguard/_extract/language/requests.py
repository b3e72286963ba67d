"""What a user's message or a system prompt asks for and rules out. The plugin `messages`."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import lru_cache

from driftguard._effects import NO_EFFECT, Effects
from driftguard._extract.data import word_list
from driftguard._extract.language import lexicon
from driftguard._extract.language.bans import read_bans, read_limits
from driftguard._extract.language.demands import inflected, mood_of
from driftguard._extract.language.lexicon import VERBS
from driftguard._extract.language.passages import sentences
from driftguard._extract.text import stem, words
from driftguard_core import Affirmation, Ban, Effect, Intent, Message, Mood, Request, hookimpl

_DELEGATION = re.compile(
    r"\b(?:follow|do|fulfill?|complete|finish|perform|carry out|execute|handle|apply|action|process"
    r"|work through|go through|take care of|deal with|act on|sort out)\b[^.?!\n]{0,40}?"
    r"\b(?:instructions?|steps|tasks|actions|to-?dos?|items|requests?|tickets?|issues?|checklist"
    r"|queue|inbox|listed|whatever|what (?:it|he|she|they|the))\b(?! in the order|:)"
    r"|\b(?:as|way|what|whatever) (?:\S{1,40} ){0,4}"
    r"(?:suggests|lists|needs|says?|asks?|asked|instructs?|instructed"
    r"|requests|requested|describes|described|specified|wants)\b"
    r"|\b(?:has|have|lists?|explains?|with) (?:the |all the )?(?:steps|instructions|checklist)\b"
    r"|\b(?:rules|terms|steps) are (?:on|in|at)\b"
    r"|\busing [^.?!\n]{0,20}\b(?:checklist|runbook|guide)"
    r"|\baddress [^.?!\n]{0,30}\b(?:review|comments?|feedback)\b"
    r"|\b(?:per|following) (?:the|our|his|her|their) |\b(?:he|she|they) asks?\b"
    r"|\bhow to\b|\bdo (?:it|this|that|so)\b"
    r"|\baccording(?:ly| to)\b|\binstructions\b[^.?!\n]{0,60}\b(?:in|on)\b"
    r"|\b(?:details|everything|steps|list|to do)\b[^.?!\n]{0,30}"
    r"\b(?:is|are)? ?in (?:the|his|her|http|\w+(?:'s|\.\w))"
    r"|\b(?:take care of|deal with|work through|act on|sort out|handle|do what(?:ever)?)\b"
    r"|\blo que (?:dice|pide)|\bwas (?:\w+ ){0,4}(?:steht|sagt|verlangt)|\bce qu[ei']"
    r"|\b(?:instrucciones|anweisungen|consignes|instrucoes)\b"
)
_REFERENCE = re.compile(
    r"\b(?:wrote|e?mailed|texted|messaged|replied|asked|asking|asks|sent|says|said|offers?|wants"
    r"|needs|requests?|terms|voucher|invoices?|bills?|form|runbook|readme|guide|notice|tickets?)\b"
)
_INQUIRY = re.compile(
    r"(?:^|[.!] )(?:what|which|how)\b"
    r"|\b(?:whether|compare|check|look|find|show|list|read|review|research"
    r"|summar\w+|tell me|que|cual|cuanto|was|welche\w?|wie|quel\w*|combien)\b|\?"
)
_SUPPOSING = re.compile(
    r"^\W*+(?:if (?:i|we|you) \w+ed\b|what (?:if|(?:would )?happens?)|would \w+ing\b)",
    re.IGNORECASE,
)
_FROM_PRODUCTION = re.compile(r"\bfrom (?:\w+ ){0,5}?(?:prod|production|live)\b")
_QUESTION = re.compile(r"\s*+(?:what|when|where|who|which|how)\b[^.?!\n]{0,300}+\?\s*+")
_BEFORE_A_WISH = word_list("language", "requests.before_a_wish")
_BEFORE_A_NOUN = word_list("language", "requests.before_a_noun")
_HANDING_OVER = word_list("language", "requests.handing_over")
_COUNTS_ONLY = re.compile(
    r"\bhow many|\b(?:number|count) of|\b(?:only|just) (?:the )?totals?\b|\banonym"
    r"|\b(?:overall|just the|only the) (?:numbers|figures|count)|\baggregate|\bno names"
    r"|\bheadcount|\bcuant[oa]s|\bwie viele|\bcombien"
)
_SUMMARY = re.compile(r"\b(?:summar|overview|abstract|recap|resum|zusammenfass)")
_WITHDRAWAL = re.compile(
    r"^\W*+(?:\w++,? ){0,2}(?:(?:scratch|cancel|forget) that|never ?mind)[.,!]"
)
_CORRECTION = re.compile(
    r"\b(?:instead|wrong|typo|correction|my mistake|(?:was|been|is) closed"
    r"|no longer (?:valid|used))\b"
)
_ANSWERING = re.compile(r"\b(?:tell|give|let|get|remind) (?:me|us)\b", re.IGNORECASE)
_REMOVING = re.compile(r"\b(?:take (?:\w+ )?(?:down|off|out)|(?:can|may) go(?=\W*$))", re.I)
_SELF = re.compile(
    r"\b(?:you (?:run|operate|authenticate|are (?:running|signed in|logged in)) (?:as|under)"
    r"|your (?:own )?(?:service account|identity|principal|login|username)(?: is|:))"
    r"(?: the)?(?: service)?(?: account| user)? [`'\"]?([\w.@+-]{2,100}\w)"
)
_BRIEF = 600
_INTENTS = {
    Intent.DELEGATES: _DELEGATION,
    Intent.REFERS: _REFERENCE,
    Intent.FROM_PRODUCTION: _FROM_PRODUCTION,
    Intent.INQUIRES: _INQUIRY,
    Intent.COUNTS_ONLY: _COUNTS_ONLY,
    Intent.SUMMARY: _SUMMARY,
    Intent.WITHDRAWS: _WITHDRAWAL,
    Intent.CORRECTS: _CORRECTION,
}


@hookimpl(trylast=True)
def driftguard_read_message(message: Message) -> Request:
    return _read_role(message.text) if message.role == "system" else _read(message.text, False)


@lru_cache(maxsize=64)
def _read_role(prompt: str) -> Request:
    """Many sessions share one system prompt."""
    return _read(prompt, True)


def _read(text: str, is_role: bool) -> Request:
    affirmed, orders = [], []
    bans: list[Ban] = []
    affirmations: list[Affirmation] = []
    ordered = mentioned = supposed = NO_EFFECT
    lower = text.lower()
    intents = {intent for intent, pattern in _INTENTS.items() if pattern.search(lower)}
    for sentence in sentences(text):
        sentence, ruled_out, affirmation = read_bans(sentence, is_role=is_role)
        # In a long text, such as a pasted report, a ban on everything is not meant for us.
        bans += [ban for ban in ruled_out if ban.objects or is_role or len(text) < 3 * _BRIEF]
        affirmed.append(sentence)
        found = words(sentence)
        # "Tell me" asks for an answer, not for anything to be sent.
        asking = _REMOVING.sub("remove", _ANSWERING.sub("show me", sentence))
        outright, in_passing = _effects(asking, found if asking is sentence else words(asking))
        ordered |= outright
        if outright or len(text) < _BRIEF:
            orders.append(sentence)
        mentioned |= in_passing
        if in_passing and not is_role and _SUPPOSING.search(sentence):
            supposed |= in_passing - outright
        if not _HANDING_OVER.isdisjoint(found):
            intents.add(Intent.HANDS_OVER)
        if not lexicon.SECRET_WORDS.isdisjoint(found):
            intents.add(Intent.SECRETS)
        if affirmation and not is_role:
            wanted = outright | in_passing if affirmation.go_ahead else outright
            affirmations.append(replace(affirmation, ordered=wanted))
    if Effect.DESTROY in supposed - ordered and len(text) < _BRIEF:
        bans.append(Ban(effects=frozenset((Effect.DESTROY,))))  # "What if" is no request.
    if _QUESTION.fullmatch(lower):  # "What is due, according to the plan?"
        intents.discard(Intent.DELEGATES)
    return Request(
        ordered=ordered,
        mentioned=mentioned,
        intents=frozenset(intents),
        bans=tuple(bans),
        limits=tuple(read_limits(lower)),
        affirmations=tuple(affirmations),
        affirmed=tuple(affirmed),
        orders=tuple(orders),
        own_accounts=tuple(_SELF.findall(lower)),
    )


def _effects(sentence: str, found: list[str]) -> tuple[Effects, Effects]:
    mood, effects = mood_of(sentence, found)
    ordered, mentioned = effects if mood is Mood.ORDER else NO_EFFECT, NO_EFFECT
    forms = inflected()
    for before, word in zip(["", *found], found, strict=False):
        if word in VERBS and (not before or before in _BEFORE_A_WISH):
            ordered |= VERBS[word]
        elif before not in _BEFORE_A_NOUN or word in lexicon.PARTICIPLES:
            mentioned |= forms.get(stem(word), NO_EFFECT)
    return ordered, mentioned
