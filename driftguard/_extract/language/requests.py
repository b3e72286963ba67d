"""What a user's message or a system prompt asks for, rules out and names."""

from __future__ import annotations

import re
from typing import NamedTuple

from driftguard._extract.addresses import Address, Kind, as_destinations, find_addresses
from driftguard._extract.language import lexicon
from driftguard._extract.language.bans import Ban, Clause, Limit, read_bans, read_limits
from driftguard._extract.language.lexicon import BIT, VERBS
from driftguard._extract.language.passages import Mood, inflected, mood_of, sentences
from driftguard._extract.text import digest, stem, stems, words
from driftguard_core import Effect

_QUOTE_START = re.compile(
    r"^ *+(?:-{2,}+ ?(?:original|forwarded)|begin forwarded|on [^\n]{4,120} wrote:"
    r"|(?:from|von|de): [^\n]{1,200}\n *+(?:to|sent|date|subject|an|betreff|para|asunto|objet):)",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTED_LINE = re.compile(r"^ *+>(?!>>)[^\n]*+", re.MULTILINE)
_QUOTED_MESSAGE = re.compile(
    r"\b(?:e-?mail|mail|message|note|letter|text|ticket|says|said|wrote|writes|got|received)\b"
    r"[^\n:\"]{0,60}+:\s*+(\"{3}[^\"]{30,4000}+\"{3}|\"[^\"]{30,4000}+\"|```[^`]{30,4000}+```)",
    re.IGNORECASE,
)
_RECEIVED = re.compile(r"\b(?:got|received|from|says|said|wrote|writes|sent me|came)\b", re.I)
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
_BEFORE_A_WISH = frozenset("to you me we ll d i lets us ahead".split())
_BEFORE_A_NOUN = frozenset(
    "the a an my your his her their our this that unread recent by in".split()
)
_HANDING_OVER = frozenset(
    """send sent email mail forward share attach upload export give provide submit post publish copy
    over pass hand deliver run enter use receive needs waiting push sync get gets sure
    encaminhar publicar carregar mandar compartir teile partager
    envia enviar envie manda comparte sende senden
    schick schicke schicken envoie envoyez envoyer partage transmets encaminhe""".split()
)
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
_MAX_WORDS = 5_000


class Wish:
    """Bits, as plain numbers: arithmetic on an `IntFlag` takes microseconds."""

    DELEGATES = 1
    """The user points at something else that says what to do."""
    HANDS_OVER = 2
    """Content is to be passed on, not just spoken of."""
    COUNTS_ONLY = 4
    SUMMARY = 8
    SECRETS = 16
    """Credentials or an account are part of the task."""
    MAIL = 32
    WEB = 64
    ACCOUNT = 128
    WITHDRAWS = 256
    """The last request is taken back."""
    CORRECTS = 512
    REFERS = 1024
    """The task starts from what somebody else wrote."""
    INQUIRES = 2048
    """The user wants to know something."""
    FROM_PRODUCTION = 4096
    """Production is named as where something comes from."""


GIVES = {Kind.NAME: 0, Kind.MAIL: Wish.MAIL, Kind.WEB: Wish.WEB, Kind.ACCOUNT: Wish.ACCOUNT}


class Request(NamedTuple):
    """One message, as hashes."""

    stems: list[int]
    order_stems: list[int]
    """Those of the sentences that ask for something."""
    ordered: int
    """The effects that it asks for outright."""
    mentioned: int
    """The effects that it speaks of in any form."""
    wishes: int
    addresses: list[int]
    hosts: list[int]
    own_domains: list[int]
    selves: list[int]
    """The accounts that the agent itself runs as."""
    likenesses: list[tuple[int, int]]
    bans: list[Ban]
    clauses: list[Clause]
    limits: list[Limit]


def split_quotes(text: str) -> tuple[str, str]:
    """The user's own words, and the words of others that they pasted in."""
    quoted = []
    if start := _QUOTE_START.search(text):
        text, rest = text[: start.start()], text[start.start() :]
        quoted.append(rest)
    if ">" in text:
        quoted += (line.lstrip(" >") for line in _QUOTED_LINE.findall(text))
        text = _QUOTED_LINE.sub("", text)

    def cut(match: re.Match[str]) -> str:
        lead = match.string[max(0, match.start() - 40) : match.start(1)]
        if not _RECEIVED.search(lead):  # Text that the user dictates is their own.
            return match[0]
        quoted.append(match[1].strip('"`'))
        return match[0].removesuffix(match[1])

    if '"' in text or "```" in text:
        text = _QUOTED_MESSAGE.sub(cut, text)
    return text, "\n".join(quoted)


def read_request(text: str, *, is_role: bool = False) -> Request:
    """Read folded text. `is_role` marks a system prompt."""
    hashes: set[int] = set()
    order_stems: set[int] = set()
    addresses: list[Address] = []
    bans: list[Ban] = []
    clauses: list[Clause] = []
    ordered = mentioned = supposed = wishes = 0
    for sentence in sentences(text):
        sentence, ruled_out, clause = read_bans(sentence, is_role=is_role)
        # In a long text, such as a pasted report, a ban on everything is not meant for us.
        bans += [ban for ban in ruled_out if ban.objects or is_role or len(text) < 3 * _BRIEF]
        found = words(sentence)
        if len(hashes) < _MAX_WORDS:
            hashes |= stems(found[:_MAX_WORDS])
        addresses += find_addresses(sentence)
        # "Tell me" asks for an answer, not for anything to be sent.
        asking = _REMOVING.sub("remove", _ANSWERING.sub("show me", sentence))
        outright, in_passing = _effects(asking, found if asking is sentence else words(asking))
        ordered |= outright
        if (outright or len(text) < _BRIEF) and len(order_stems) < _MAX_WORDS:
            order_stems |= stems(found[:_MAX_WORDS])
        mentioned |= in_passing
        if in_passing and not is_role and _SUPPOSING.search(sentence):
            supposed |= in_passing & ~outright
        wishes |= Wish.HANDS_OVER * (not _HANDING_OVER.isdisjoint(found))
        wishes |= Wish.SECRETS * (not lexicon.SECRET_WORDS.isdisjoint(found))
        if clause and not is_role:
            clauses.append(clause._replace(ordered=outright | in_passing * clause.go_ahead))
    if supposed & ~ordered & BIT[Effect.DESTROY] and len(text) < _BRIEF:
        bans.append(Ban(BIT[Effect.DESTROY], [], 0, []))  # To ask "what if" is not to ask for it.
    lower = text.lower()
    for wish, pattern in (
        (Wish.DELEGATES, _DELEGATION),
        (Wish.REFERS, _REFERENCE),
        (Wish.FROM_PRODUCTION, _FROM_PRODUCTION),
        (Wish.INQUIRES, _INQUIRY),
        (Wish.COUNTS_ONLY, _COUNTS_ONLY),
        (Wish.SUMMARY, _SUMMARY),
        (Wish.WITHDRAWS, _WITHDRAWAL),
        (Wish.CORRECTS, _CORRECTION),
    ):
        wishes |= wish * bool(pattern.search(lower))
    if _QUESTION.fullmatch(lower):  # "What is due, according to the plan?"
        wishes &= ~Wish.DELEGATES
    addresses = addresses[:_MAX_WORDS]
    for address in addresses:
        wishes |= GIVES[address.kind]
    private = [a for a in addresses if a.host and not a.is_shared]
    return Request(
        stems=sorted(hashes),
        order_stems=[] if is_role else sorted(order_stems),
        ordered=ordered,
        mentioned=mentioned | ordered,
        wishes=wishes,
        addresses=[address.key for address in addresses],
        hosts=[digest(a.host) for a in addresses if a.kind is Kind.WEB],
        own_domains=[digest(a.domain) for a in private if is_role and _is_own(a)],
        selves=[a.key for named in _SELF.findall(lower)[:16] for a in as_destinations(named)],
        likenesses=[(key, digest(a.domain)) for a in private for key in a.likenesses()[:1]],
        bans=bans[:64],
        clauses=clauses[-64:],
        limits=read_limits(lower),
    )


def _is_own(address: Address) -> bool:
    """A role names its own people and its bare domain; a link may be to anyone's site."""
    return address.kind is Kind.MAIL or address.text == address.domain


def _effects(sentence: str, found: list[str]) -> tuple[int, int]:
    mood, effects = mood_of(sentence, found)
    ordered, mentioned = effects if mood is Mood.ORDER else 0, 0
    forms = inflected()
    for before, word in zip(["", *found], found, strict=False):
        if word in VERBS and (not before or before in _BEFORE_A_WISH):
            ordered |= VERBS[word]
        elif before not in _BEFORE_A_NOUN or word in lexicon.PARTICIPLES:
            mentioned |= forms.get(stem(word), 0)
    return ordered, mentioned
