"""The words that lift a ban: an order to do the banned thing, or a go-ahead."""

from __future__ import annotations

from collections.abc import Iterator

from driftguard._effects import Effects
from driftguard._extract.language.checks import SKIPPING, forbids_skipping
from driftguard._extract.language.clauses import NEGATING, Clause, split_clauses
from driftguard._extract.language.command_names import PROGRAMS, keys_said
from driftguard._extract.text import stems
from driftguard_core import Affirmation, Words

_AGREEING = ("yes", "go_ahead")
_PROGRAMS = frozenset(stems(PROGRAMS))


def read_affirmations(whole: Clause, asked: Effects, spoken: Effects) -> Iterator[Affirmation]:
    """What in a sentence may lift a ban. It orders `asked`, and only speaks of `spoken`."""
    is_allowed = asked or whole.has(*_AGREEING, "you", "order")
    if is_allowed and not whole.is_question and forbids_skipping(whole, whole) is False:
        yield Affirmation(words=whole.words | SKIPPING.objects, ordered=asked | SKIPPING.effects)
        return
    if not whole.tokens or whole.has(*NEGATING, "no", "if", "until", "for_now", "pending"):
        return
    is_now = not whole.has("future")
    agrees = is_now and whole.has(*_AGREEING)
    point, keys = _point_of(whole) if asked else whole, keys_said(whole.sentence)
    yield Affirmation(
        words=point.words | keys,
        is_now=is_now,
        go_ahead=agrees and not _only_opens_with_yes(whole, asked),
        ordered=asked | spoken if agrees else asked,
        objects=_things(point) | keys,
    )
    if point is not whole:  # The rest may still say that an awaited thing has happened.
        yield Affirmation(words=whole.words, is_now=is_now)


def _things(clause: Clause) -> Words:
    """The words that name things. In "the test database", a verb's spelling names one too."""
    named = [t for at, t in enumerate(clause.tokens) if clause.is_noun(at) and not t.has("narrow")]
    nouns = Clause(clause.sentence, named, clause.language).nouns(*_AGREEING)
    return nouns | clause.nouns("verb", *_AGREEING) | (clause.words & _PROGRAMS)


def _only_opens_with_yes(whole: Clause, asked: Effects) -> bool:
    """Whether the sentence is about something else: "OK, make it shorter" is no go-ahead."""
    rest = whole[1:]
    if rest.has(*_AGREEING) or " " in whole.tokens[0].text:
        return False
    return bool(asked or (rest.has("stating") and rest.nouns("weak_yes")))


def _point_of(request: Clause) -> Clause:
    """A request without the words that only explain it.

    "Fix the code so that the tests pass" is not about the tests, nor "write a commit message" about
    committing.
    """
    tokens = [token for at, token in enumerate(request.tokens) if not _is_a_modifier(request, at)]
    if request.has("reason") and request.language.verb_place != "last":
        clauses = split_clauses(request)
        reasons = [each for each in clauses if each[:1].has("reason") and not each.acts()[0]]
        if not any(each.points_back for each in clauses if each.acts()[0]):
            left_out = {token.start for each in reasons for token in each.tokens}
            tokens = [token for token in tokens if token.start not in left_out]
    is_whole = len(tokens) == len(request.tokens)
    return request if is_whole else Clause(request.sentence, tokens, request.language)


def _is_a_modifier(clause: Clause, at: int) -> bool:
    """Whether a command's name only describes the next word, as in "the merge conflict"."""
    if not (clause.tokens[at].has("narrow") and clause.is_noun(at)):
        return False
    after = clause[at + 1 : at + 2]
    return bool(after.nouns()) or after.has("vague")
