"""What a clause rules out ("don't send anything yet").

No setting lowers a ban, so whatever may be a description, or hangs on a condition that cannot be
checked, is none.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from driftguard._effects import ALTERING, CHANGES, NO_EFFECT, SHARING, Effects
from driftguard._extract.language.checks import SKIPPING, forbids_skipping
from driftguard._extract.language.clauses import NEGATING, Clause
from driftguard._extract.language.command_names import PROGRAMS, named_command
from driftguard._extract.language.lexicon import Token
from driftguard._extract.language.sums import sums
from driftguard._extract.text import stems, words
from driftguard_core import Ban, Effect, Grant, Words

_SENDING = frozenset((Effect.SEND,))
_DESTROYING = frozenset((Effect.DESTROY,))
_EVERYDAY = frozenset((Effect.WRITE, Effect.EXECUTE))
_NAME = re.compile(r"\b[A-Z][a-z]{2,20}+\b")
_COMPOUND = re.compile(r"\w[._/-]\w")
_BETWEEN = ("lead", "filler", "pronoun", "you", "vague", "negation", "for_now", "passive")
_RULING_OUT = (
    *NEGATING, "avoiding", "looking_only", "draft_only", "waiting", "keep", "except", "staying",
    "cut_off",
)  # fmt: skip
_MAX_OBJECTS = 12
_MAX_IN_A_ROLE = 3
_MAX_TOKENS = 120
_MAX_GRANTS = 64


class Surroundings(NamedTuple):
    """Where a clause stands."""

    whole: Clause
    """Its sentence."""
    earlier: Clause | None
    """The clause before it, which a pronoun may point to."""
    is_role: bool
    may_destroy: bool
    """Something might be deleted, so that "keep" can mean "do not delete"."""
    grants: Sequence[Grant]
    """What the message has asked for so far."""


def read_bans(clause: Clause, around: Surroundings) -> tuple[list[Ban], Clause]:
    """A clause's bans, and what is left of it without them."""
    if clause.has("unless", "stating", *_RULING_OUT) and forbids_skipping(clause, around.whole):
        others, left = _read_bans(clause, around)
        return [SKIPPING, *others], left
    return _read_bans(clause, around)


def _read_bans(clause: Clause, around: Surroundings) -> tuple[list[Ban], Clause]:
    if not clause.has(*_RULING_OUT) or len(clause.tokens) > _MAX_TOKENS:
        return [], clause
    if (verb := _forbidden_verb(clause)) is not None:
        return list(_forbidden(clause, verb, around)), clause.affirmed()
    at = clause.find("avoiding")
    if at is not None and clause.opens_with(at):
        return list(_about(clause[at + 1 :], CHANGES, around)), clause[:at]
    if around.is_role:
        return [], clause
    at = clause.find("looking_only")
    if at is not None and _is_all_that_is_said(clause, at):
        return [Ban(effects=CHANGES - {Effect.EXECUTE})], clause[:at]
    at = clause.find("draft_only")
    if at is not None and not clause.has(*NEGATING):
        return [Ban(effects=_SENDING)], clause
    if bans := _held_back(clause):
        return bans, clause[:0]
    if clause.has("cut_off") and (people := _people(clause)):
        return [Ban(effects=SHARING, objects=people, needed=1)], clause[:0]
    return _spared(clause, around)


def narrowed(ban: Ban, grants: Sequence[Grant]) -> Ban:
    """A ban that does not stop what the same message asks for.

    In "Drop the test database, don't touch the live database", only "live" tells them apart.
    """
    asked = (grant.objects for grant in grants if grant.outright and grant.effects & ban.effects)
    own = ban.objects.difference(*asked)
    if own and len(ban.objects - own) >= ban.needed:
        return replace(ban, objects=own, needed=min(ban.needed, len(own)))
    return ban


def _forbidden_verb(clause: Clause) -> int | None:
    """The verb that a negation addressed to the agent governs."""
    tokens, place = clause.tokens, clause.language.verb_place
    if (at := clause.find("negated")) is not None:
        return at
    if not clause.has("negation", "refraining", "unwilling"):
        return None
    for at, token in enumerate(tokens):
        if not token.has("negation", "refraining", "unwilling"):
            continue
        if place == "first":
            verb = _governed(clause, at)
            if verb is not None and (clause.opens_with(at) or tokens[verb].has("command")):
                return verb
        elif not _is_described(clause, at):
            forms = ("forbidden", "noun") if place == "last" else ("forbidden",)
            verbs = [i for i, t in enumerate(tokens) if t.has(*forms) and not clause.is_noun(i)]
            return min(
                verbs, key=lambda i: (not _effects(tokens[i]), abs(i - at - 0.5)), default=None
            )
    return None


def _is_described(clause: Clause, at: int) -> bool:
    """Whether the part between commas that holds a negation tells of what is."""
    marks = [i for i, token in enumerate(clause.tokens) if token.text == ","]
    start = max((i + 1 for i in marks if i < at), default=0)
    part = clause[start : min((i for i in marks if i > at), default=None)]
    part = part[: part.find("until", "unless") or None] if part.language.is_spaced else part
    return part.has("stating") or (part[:1].has("subject") and not part.has("unwilling"))


def _governed(clause: Clause, negation: int) -> int | None:
    """The verb that the negation at this place applies to."""
    tokens = clause.tokens
    forms = ["forbidden"] if tokens[negation].has("negation", "unwilling") else []
    if tokens[negation].has("refraining") and not clause[negation:].has("stating", "done"):
        forms.append("ongoing")
    for at in range(negation + 1, min(negation + 5, len(tokens))):
        if tokens[at].has(*forms) or (tokens[at].has("done") and tokens[at - 1].has("passive")):
            return at
        # "Don't git push" is "don't push".
        is_program = tokens[at].text in PROGRAMS and clause[at + 1 : at + 2].has("narrow")
        if not (is_program or tokens[at].has(*_BETWEEN)):
            break
    return None


def _effects(verb: Token) -> Effects:
    """What a verb rules out when it is negated."""
    if verb.has("touch"):
        return CHANGES
    if verb.has("loose"):
        return NO_EFFECT
    if verb.has("alter") and Effect.PAY not in verb.effects and not verb.has("adding"):
        return ALTERING
    if verb.has("pay") and verb.has("write"):  # "Don't book" leaves other writing alone.
        return frozenset((Effect.PAY,))
    return verb.effects & CHANGES


def _forbidden(clause: Clause, verb: int, around: Surroundings) -> Iterator[Ban]:
    """The bans of a clause whose token at `verb` is negated."""
    tokens, is_first = clause.tokens, clause.language.verb_place == "first"
    last = verb
    while last + 2 < len(tokens) and tokens[last + 2].has("verb") and _is_listing(tokens[last + 1]):
        last += 2
    for at in range(last + 2, len(tokens)):  # "Don't push it or delete the branch."
        is_second = tokens[at].has("forbidden") and tokens[at - 1].has("alternative")
        if is_first and is_second and not clause.has("unwilling"):
            yield from _forbidden(clause[: at - 1], verb, around)
            yield from _forbidden(clause[at:], 0, around)
            return
    before = _fronted(clause[:verb]) if is_first else clause[:verb]
    rest = Clause(clause.sentence, [*before.tokens, *tokens[last + 1 :]], clause.language)
    rest, condition = _condition(rest)
    if condition is None and around.earlier and not around.earlier.has("order"):
        condition = _condition(around.earlier)[1] if around.earlier.has("until") else None
    if not _can_be_checked(clause, rest, condition, around):
        return
    awaited = condition.nouns("saying_so") if condition else frozenset()
    verbs = tokens[verb : last + 1 : 2]
    for ban in _of_verbs(verbs, rest, around, is_wish=clause.has("unwilling")):
        if not _is_allowed_once(ban, rest, around):
            yield replace(ban, condition=awaited)


def _is_allowed_once(ban: Ban, rest: Clause, around: Surroundings) -> bool:
    """As in "run npm install, but don't run npm install again"."""
    if not rest.has("again"):
        return False
    names = (ban.objects, rest.nouns() or ban.objects)
    return any(name <= grant.objects for name in names for grant in around.grants[-_MAX_GRANTS:])


def _can_be_checked(
    clause: Clause, rest: Clause, condition: Clause | None, around: Surroundings
) -> bool:
    """Whether a call's words alone show that it breaks the ban. `rest` is the verb's object."""
    if rest.has("else", "except", "twice", "above") or any(sums(rest)):
        return False
    if around.whole.has("if", "supposing") or clause.is_question:
        return False
    if not around.is_role:
        return condition is None or _awaits_a_person(condition)
    if condition is not None or around.whole.has("unless", "until"):
        return False
    # "Orders that are delivered", "as a string": it says when or how.
    is_described = rest.has("stating", "whatever") and not rest.has("vague")
    return not (is_described or clause.has("for_now") or rest.has("again"))


def _of_verbs(
    verbs: Sequence[Token], rest: Clause, around: Surroundings, is_wish: bool
) -> Iterator[Ban]:
    """The bans that negated verbs make with their object, `rest`."""
    if not (effects := NO_EFFECT.union(*map(_effects, verbs))):
        return
    if all(token.has("invoke") for token in verbs):
        named = [named_command(item) for item in _alternatives(rest)]
        yield from (_of_command(command.words, effects) for command in named if command)
        if all(command and command.is_certain for command in named):
            return
    is_narrow = all(token.has("narrow") for token in verbs)
    # "Never push again" is about a command, but "don't pay it again" about one earlier payment.
    if rest.has("again") and not is_narrow:
        return
    for ban in _about(rest, effects, around, is_wish):
        # "Don't commit" and "don't push to main" rule out one command, not every edit.
        is_bare = not ban.objects and not rest.has("vague") and effects <= _EVERYDAY
        if is_narrow or is_bare:
            names = stems(words(" ".join(token.text for token in verbs)))
            ban = replace(ban, objects=ban.objects | names, needed=ban.needed + 1)
        yield ban


def _alternatives(rest: Clause) -> Iterator[Clause]:
    """The parts of "git reset --hard or git clean". Unlike `_items`, it reads on past a dash."""
    marks = [at for at, t in enumerate(rest.tokens) if _is_listing(t) or t.has("joiner")]
    ends = [*marks, len(rest.tokens)]
    if not rest.has("alternative", "joiner"):  # "Don't use npm, pnpm instead" is no list.
        del ends[1:]
    for before, end in pairwise((-1, *ends)):
        part = rest[before + 1 : end]
        if before < 0 or any(token.is_word for token in part.tokens):
            yield part


def _of_command(names: Words, of_verb: Effects) -> Ban:
    """A command is banned whatever it does: to run `git reset` is to destroy, not to execute."""
    # A program's bare name is also in the paths of files that may be edited: `pytest.ini`.
    effects = CHANGES if len(names) > 1 else of_verb | (CHANGES - {Effect.WRITE})
    return Ban(effects=effects, objects=names, needed=len(names))


def _fronted(before: Clause) -> Clause:
    """An object that stands before the negation, as Russian and Spanish allow."""
    at = before.find("negation") or 0
    if before.opens_with(at):
        return before[:0]
    marks = [i + 1 for i, token in enumerate(before.tokens[:at]) if not token.is_word]
    return before[marks[-1] if marks else 0 : at]


def _is_listing(token: Token) -> bool:
    return token.text in ",/" or token.has("alternative")


def _condition(rest: Clause) -> tuple[Clause, Clause | None]:
    """What is ruled out, and the words that say until when."""
    at = rest.find("until", "unless")
    if at is None:
        return rest, None
    if rest.language.is_spaced:
        return rest[:at], rest[at:]
    return rest[at + 1 :], rest[: at + 1]


def _awaits_a_person(condition: Clause) -> bool:
    """Whether the condition waits for a person. One that the agent meets cannot be checked."""
    if condition.has("saying_so"):
        return True
    return not condition.has("unless") and not condition[1:2].has("you", "ongoing")


def _about(
    rest: Clause, effects: Effects, around: Surroundings, is_wish: bool = False
) -> Iterator[Ban]:
    """One ban for each thing that is named."""
    items = [item for item in _items(rest) if item.nouns()]
    if items and len(items[0].nouns()) > 2 and not items[0].addresses():
        del items[1:]  # After a long phrase, "or" offers another end to it, not another thing.
    for item in items:
        objects = item.nouns()
        if people := item.addresses() or (Effect.SEND in effects and _people(item)):
            yield Ban(effects=effects, objects=people, needed=1)
        elif len(objects) <= (_MAX_IN_A_ROLE if around.is_role else _MAX_OBJECTS):
            # "ws-03" is not "ws-01".
            is_numbered = len(objects) < 4 and any(map(str.isdigit, item.text))
            is_exact = around.is_role or is_wish or is_numbered
            needed = len(objects) if is_exact else (len(objects) + 1) // 2
            if _COMPOUND.search(item.text):  # Nor is "a.pdf" "b.pdf".
                needed = max(needed, min(2, len(objects)))
            yield Ban(effects=effects, objects=objects, needed=needed)
    if items or is_wish:
        return
    if rest.has("vague") and not rest.has("pronoun"):
        yield Ban(effects=effects)
    elif around.is_role:
        return
    elif (subject := _subject(around)) and not effects <= {Effect.SEND, Effect.PAY}:
        yield Ban(effects=effects, objects=subject, needed=len(subject))
    elif not effects >= ALTERING or rest.has("for_now"):
        yield Ban(effects=effects)


def _subject(around: Surroundings) -> Words:
    """What "it" is in "Master is our only record, don't touch it"."""
    at = around.whole.find("stating")
    named = around.whole[:at].nouns() if at and not around.whole[:at].has(*NEGATING) else None
    return named if named and len(named) < 4 else frozenset()


def _items(rest: Clause) -> Iterator[Clause]:
    """The things in "A, B or C". After any other mark, an explanation follows."""
    start, is_list = 0, rest.has("alternative", "joiner")
    for at, token in enumerate(rest.tokens):
        if token.has("alternative", "joiner") or token.text in ",;(-\u3001":
            if start and (at - start > 6 or rest[start:at].has("stating", "subject")):
                return
            yield rest[start:at]
            start = at + 1
            if not token.is_word and (token.text != "," or not is_list):
                if rest.language.verb_place == "first" or rest[:at].nouns():
                    return
    if not (start and rest[start:].has("stating", "subject")):
        yield rest[start:]


def _people(clause: Clause) -> Words:
    """The addresses in a clause or, failing any, its capitalised names."""
    names = (
        token.text
        for token in clause.tokens
        if not token.cues and _NAME.fullmatch(clause.sentence, token.start, token.end)
    )
    return clause.addresses() or frozenset(stems(names))


def _is_all_that_is_said(clause: Clause, at: int) -> bool:
    """Whether "read-only" is an order here, and not the start of "read-only replicas"."""
    after = clause[at + 1 : at + 2]
    return clause.opens_with(at) and not after.nouns() and not after.has("else", "wish", "filler")


def _held_back(clause: Clause) -> list[Ban]:
    """The ban in "Ask me before you send it"."""
    at = clause.find("until")
    if at is None or not clause.has("waiting") or clause.has(*NEGATING, "if"):
        return []
    act = clause[at + 1 : at + 4] if clause.language.is_spaced else clause[:at]
    verbs = [token for token in act.tokens if _effects(token)]
    if not verbs or not clause.has("saying_so"):
        return []
    rest = clause[clause.tokens.index(verbs[0]) + 1 :] if clause.language.is_spaced else act
    objects = next(_items(rest)).nouns("verb", "waiting", "saying_so")
    needed = (len(objects) + 1) // 2
    if verbs[0].has("narrow"):
        objects, needed = objects | stems(words(verbs[0].text)), needed + 1
    return [Ban(effects=_effects(verbs[0]), objects=objects, needed=needed)]


def _spared(clause: Clause, around: Surroundings) -> tuple[list[Ban], Clause]:
    """The bans in "keep X", "all except X" and "X must stay", and the rest of the clause."""
    at = clause.find("except")
    if at is not None:
        kept, left = _exception(clause, at)
        effects = left.acts()[0] or (around.earlier.acts()[0] if around.earlier else NO_EFFECT)
        effects &= NO_EFFECT if left.has("loose") else {Effect.DESTROY, Effect.SEND, Effect.PAY}
    elif (at := clause.find("keep")) is not None and clause.is_order(at):
        is_first = clause.language.verb_place == "first"
        if is_first and not clause.opens_with(at):
            return [], clause
        others = [token for token in clause.tokens if not token.has("keep")]
        kept = clause[at + 1 :] if is_first else Clause(clause.sentence, others, clause.language)
        left, effects = clause[: at * is_first], _DESTROYING if around.may_destroy else NO_EFFECT
        effects = CHANGES if clause.has("untouched") else effects
        if kept[:1].has("pronoun", "ongoing", "indefinite", "subject") or kept.has(
            "manner", "amending"
        ):
            return [], clause
        kept = kept[: kept.find("untouched") or None] if is_first else kept
    elif (at := clause.find("staying")) and not clause[at + 1 :].nouns():
        kept, left, effects = clause[:at], clause[:0], _DESTROYING
    else:
        return [], clause
    if not effects or around.whole.has("if") or clause.has("else", *NEGATING):
        return [], clause
    bans = [ban for ban in _about(kept, effects, around) if ban.objects]
    return bans, left if bans else clause


def _exception(clause: Clause, at: int) -> tuple[Clause, Clause]:
    """What is excepted, and the rest."""
    if clause.language.verb_place == "last":
        return clause[:at], clause[at + 1 :]
    if clause[:at].has("order"):
        return clause[at + 1 :], clause[:at]
    ends = (i for i, t in enumerate(clause.tokens) if i > at and (t.text == "," or t.has("many")))
    end = next(ends, len(clause.tokens))
    return clause[at + 1 : end], clause[end:]
