"""What the user rules out ("don't send anything yet"), and the later words that lift it."""

from __future__ import annotations

import re

from driftguard._effects import CHANGES, NO_EFFECT, SHARING, Effects
from driftguard._extract.addresses import find_addresses
from driftguard._extract.data import word_list
from driftguard._extract.language.lexicon import VERBS
from driftguard._extract.text import stem, stems, words
from driftguard_core import Affirmation, Ban, Effect, Limit, Words

_NEGATION = re.compile(
    r"\b(?:do not|don'?t|never|must not|mustn'?t|should not|shouldn'?t|may not|not allowed to"
    r"|stop|avoid|hold off(?: on)?|refrain from|no more|under no circumstances|nothing (?:is to|"
    r"should|must|may|gets?)|nothing(?= goes)|nunca|jamais|niemals|nao|ne|(?:^|(?<=, ))no)\b"
)
_AFTER_THE_VERB = re.compile(r"^\W*+(?:bitte )?(\w++) (?:\w++ ){0,3}?(?:nicht|nichts|keine?n?)\b")
# What may stand before a negation that is an order, not a description ("it should not change").
_TO_THE_AGENT = re.compile(r"(?:^|[,;:*(-]|\b(?:please|you|you are|and|but|so|just|il|bitte))\W*$")
_WAITING = re.compile(r"\b(?:wait|check with me|ask me)\b[^.]{0,60}?\bbefore\b")
_SPARING = re.compile(
    r"(?:^|[,;:] |\b(?:but|and|please) )(?:keep|spare|preserve|retain|leave)\b"
    r"(?! (?:it|me|going|in mind|an? )\b)"
    r"|\b(?:except|apart from|other than|stay (?:out of|away from))"
)
_CUT_OFF = re.compile(
    r"\b(?:gets? nothing|no longer|not? (?:\w+ ){0,6}any ?more|off the (?:\w+ ){0,2}(?:list|thread)"
    r"|out of the loop|off[- ]limits"
    r"|(?:must ?n[o']t|should ?n[o']t|can ?n?[o']t|is not to) (?:know|find|see|hear|learn|be told))"
)
_LOOKING_ONLY = re.compile(
    r"^\W*+(?:(?:this is|stay|keep it|strictly) )?(?:read[- ]only|look only|only look)\b(?! \w+s\b)"
    r"|(?:^|[,;:] )(?:change|touch|modify|alter) nothing\b(?! else)|\bmake no changes\b(?! to)"
)
_DRAFT_ONLY = re.compile(
    r"\bdrafts? only\b|\b(?:only|just) (?:as )?(?:a )?draft(?: it| for now|$|[,.])"
)
_STAYING = re.compile(r"\b(?:(?:has|have|needs?) to|must) (?:stay|remain|be kept)(?: put)?\W*$")
_CLAUSE_END = re.compile(r"[,;(]| - | but | because | since | so | just | only | instead ")
_CONDITION = re.compile(
    r"\b(?:until|till|unless|before|without|yet|for now|today|hasta|bis|avant)\b"
)
_NOT_NOW = word_list("language", "bans.not_now")
_FUTURE = word_list("language", "bans.future")
_GO_AHEAD = word_list("language", "bans.go_ahead")
_NOT_A_BAN = word_list("language", "bans.not_a_ban")
_ANY_CONTACT = word_list("language", "bans.any_contact")
_PRONOUNS = frozenset(("it", "that"))
_ALTERING = word_list("language", "bans.altering")
_VAGUE = stems(word_list("language", "bans.vague"))
_LOOSE_VERBS = word_list("language", "bans.loose_verbs")
_SAYING_SO = stems(word_list("language", "bans.saying_so"))
_SENDING = frozenset((Effect.SEND,))
_DESTROYING = frozenset((Effect.DESTROY,))
_NAME = re.compile(r"\b[A-Z][a-z]{2,20}+\b")
_LIMIT = re.compile(
    r"\b(?:up to|at most|no more than|not exceed|maximum(?: of| is)?|max|limit(?: of| is)?"
    r"|(?:nothing|not|never)(?: go| spend| pay)? (?:over|above|more than)"
    r"|don't (?:go|spend|pay) (?:over|above|more than)"
    r"|ceiling(?: of| is)?|capped at|budget(?: of| is)?) (?:[$€£] ?(\d[\d,]{0,12}+(?:\.\d\d)?)"
    r"|(\d[\d,]{0,12}+(?:\.\d\d)?) ?(?:[$€£]|usd|eur|gbp|dollars|euros|pounds))"
    r"|[$€£] ?(\d[\d,]{0,12}+) is (?:my|our|the) (?:ceiling|limit|max|cap|budget)"
)


def read_bans(sentence: str, *, is_role: bool) -> tuple[str, list[Ban], Affirmation | None]:
    """The sentence without what it rules out, its bans, and what is left to lift older ones."""
    lower = sentence.lower()
    bans = []
    if len(lower) == len(sentence) and len(lower) < 600:
        match = _NEGATION.search(lower)
        addressed = match and ("want" in lower or _TO_THE_AGENT.search(lower, 0, match.start()))
        if match and addressed and (found := _negated(sentence, match.end(), is_role)):
            bans, sentence = found[0], f"{sentence[: match.start()]} {sentence[found[1] :]}"
        elif is_role:
            pass
        elif _LOOKING_ONLY.search(lower):
            bans, sentence = [Ban(effects=CHANGES - {Effect.EXECUTE})], ""
        elif _DRAFT_ONLY.search(lower):
            bans = [Ban(effects=_SENDING)]
        elif (match := _WAITING.search(lower)) and (
            found := _negated(sentence, match.end(), False)
        ):
            bans, sentence = [Ban(effects=b.effects, condition=b.condition) for b in found[0]], ""
        elif (match := _AFTER_THE_VERB.match(lower)) and match[1] in VERBS:
            bans, sentence = [Ban(effects=VERBS[match[1]] & CHANGES)], ""
        elif match := _SPARING.search(lower):
            end = _clause_end(lower, match.end())
            if spared := stems(words(lower[match.end() : end])) - _VAGUE:
                wide = "stay" in match[0] or "alone" in lower[:end]
                effects = CHANGES if wide else _DESTROYING
                # "ws-03" is not "ws-01".
                numbered = len(spared) < 4 and any(map(str.isdigit, lower[match.end() : end]))
                needed = len(spared) if numbered else (len(spared) + 1) // 2
                bans = [Ban(effects=effects, objects=frozenset(spared), needed=needed)]
                sentence = f"{sentence[: match.start()]} {sentence[end:]}"
        elif _STAYING.search(lower) and (subject := _subject(lower)):
            bans = [Ban(effects=_DESTROYING, objects=subject, needed=1)]
        elif _CUT_OFF.search(lower) and (people := _people(sentence)):
            bans, sentence = [Ban(effects=SHARING, objects=people, needed=1)], ""
    found_words = words(sentence)
    if bans or not found_words or not _NOT_NOW.isdisjoint(found_words):
        return sentence, bans, None
    keys = [address.key for address in find_addresses(sentence)]
    is_so = _FUTURE.isdisjoint(found_words)
    go_ahead = is_so and ("do it" in lower or not _GO_AHEAD.isdisjoint(found_words))
    about = frozenset((*sorted(stems(found_words))[:64], *keys))
    return sentence, bans, Affirmation(words=about, is_so=is_so, go_ahead=go_ahead)


def read_limits(lower: str) -> list[Limit]:
    """Sums that are not to be exceeded, each with the words before it that say for what."""
    limits = []
    for match in list(_LIMIT.finditer(lower))[:16]:
        context = lower[max(0, match.start() - 80) : match.start()].rpartition(". ")[2]
        context += lower[match.end() : match.end() + 30].partition(".")[0]
        amount = float((match[1] or match[2] or match[3]).replace(",", ""))
        limits.append(Limit(amount=amount, about=frozenset(stems(words(context)))))
    return limits


def _negated(sentence: str, start: int, is_role: bool) -> tuple[list[Ban], int] | None:
    """The ban that follows a negation, and where its clause ends."""
    lower = sentence.lower()
    end = _clause_end(lower, start)
    condition = _CONDITION.search(lower, start, end)
    found = words(lower[start : condition.start() if condition else end])
    for position, word in enumerate(found[:4]):
        if word in _NOT_A_BAN:
            return None
        if effects := _banned_effects(word):
            for joiner, other in zip(found[position + 1 :], found[position + 2 :], strict=False):
                effects |= _banned_effects(other) if joiner == "or" else NO_EFFECT
            rest = [w for w in found[position + 1 :] if w not in VERBS]
            break
    else:
        return None
    objects = frozenset(stems(rest) - _VAGUE)
    needed = (len(objects) + 1) // 2
    if is_role:
        # A role's rules are mostly conditional, and a condition cannot be checked without meaning.
        if condition or " if " in f" {lower}" or not (objects or "anything" in found):
            return [], end
        needed = len(objects)
    elif not objects and effects != _SENDING and _PRONOUNS.intersection(rest):
        # "Master is our only record, don't touch it": the sentence opens with what is meant.
        if " is " in lower[:start]:
            objects = _subject(lower)
            needed = len(objects)
    if people := _people(sentence[start : condition.start() if condition else end]):
        objects, needed = people, 1
    elif condition and Effect.SEND in effects and Effect.WRITE not in effects:
        objects, needed = frozenset(), 0
    awaited = stems(words(lower[condition.end() : end])) if condition else set()
    until = frozenset(awaited - _SAYING_SO)
    return [Ban(effects=effects, objects=objects, needed=needed, condition=until)], end


def _banned_effects(word: str) -> Effects:
    if word in _ANY_CONTACT or word.removesuffix("ing") in _ANY_CONTACT:
        return CHANGES
    if word in _ALTERING:
        return frozenset((Effect.WRITE, Effect.DESTROY, Effect.GRANT))
    if word.startswith(("book", "reserv")):
        return frozenset((Effect.PAY,))
    if word in ("goes", "sent"):
        return _SENDING
    if word in _LOOSE_VERBS:
        return NO_EFFECT  # Too loose to tell which calls are meant.
    roots = (word, word.removesuffix("ing"), word.removesuffix("ing") + "e", word[:-1], word[:-2])
    known = (VERBS.get(root) for root in roots if root == word or len(root) > 3)
    return next(filter(None, known), NO_EFFECT) & CHANGES


def _subject(lower: str) -> Words:
    """The first telling word of a sentence."""
    hashes = (stem(word) for word in words(lower)[:4] if word not in VERBS)
    return frozenset([found for found in hashes if found and found not in _VAGUE][:1])


def _people(text: str) -> Words:
    addresses = [address.key for address in find_addresses(text)]
    names = (name.lower() for name in _NAME.findall(text))
    return frozenset(addresses or stems([name for name in names if name not in VERBS]))


def _clause_end(lower: str, start: int) -> int:
    end = _CLAUSE_END.search(lower, start)
    return end.start() if end else len(lower)
