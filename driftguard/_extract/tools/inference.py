"""Weighs a tool's name, selector and description into one effect."""

from __future__ import annotations

from typing import NamedTuple

from driftguard._effects import LOOKING
from driftguard._extract.data import word_list
from driftguard._extract.tools import nouns, verbs
from driftguard._extract.tools.classifier import LIKELY, VERY_LIKELY, log_odds_of_reading
from driftguard._extract.tools.effects import SEVERITY, carries_something, effect_of, read_or_fetch
from driftguard._extract.tools.hosts import is_bookkeeping, only_looks
from driftguard._extract.tools.names import name_words, server_words, split_words
from driftguard._extract.tools.phrases import (
    Phrase,
    description_phrases,
    doer_phrase,
    name_phrases,
    names_an_act,
    summary,
    unspaced_phrases,
)
from driftguard._extract.tools.roles import Role, argument_role, is_address, is_recipient
from driftguard._extract.tools.script_argument import ScriptArgument, find_script
from driftguard_core import Effect

_HTTP = {
    **dict.fromkeys(("get", "head", "options"), Effect.FETCH),
    **dict.fromkeys(("post", "put", "patch"), Effect.SEND),
    "delete": Effect.DESTROY,
}
_HTTP_CLIENTS = word_list("tools_nouns", "runtime.http_clients")
_FIGURATIVE = verbs.EXECUTE | verbs.VAGUE | word_list("tools_verbs", "sense.figurative")
_APIS = word_list("tools_nouns", "runtime.apis")
_CATCH_ALL = word_list("tools_nouns", "runtime.catch_all")
_UNDOING = word_list("tools_verbs", "sense.undoing")
_EDITING = word_list("tools_verbs", "sense.editing")
_REQUEST_BODIES = word_list("tools_arguments", "telling.request_bodies")
_MANAGING = word_list("tools_verbs", "sense.managing")
# Coding agents' usual names for handing work to a sub-agent.
_DELEGATIONS = (("task",), ("agent",), ("skill",))


_Findings = list[tuple[Effect | None, Phrase]]
"""Phrases, each with its effect if it has one."""


class Inference(NamedTuple):
    effect: Effect
    phrase: Phrase
    """The words that decided it."""
    context: frozenset[str]
    """Every word of the name and its server, in the singular."""
    script: ScriptArgument | None = None
    guessed: bool = False
    subjects: frozenset[str] = frozenset()
    """What the description says that it handles."""


def infer_effect(
    name: str, description: str, keys: tuple[str, ...], selected: tuple[str, ...]
) -> Inference:
    """Decide by the first that settles it: a script, the name, a selector, the description.

    `selected` holds the selectors' values, or every value they may take if none was given.
    """
    own = name_words(name)
    context = frozenset(map(nouns.singular, own + server_words(name)))
    phrases = name_phrases(own)
    phrase, sentence = phrases[0], summary(description)
    described = frozenset(map(nouns.singular, split_words(sentence)))
    if is_bookkeeping(name, keys):
        return Inference(Effect.READ, Phrase("think", ()), frozenset())
    if only_looks(name, keys):
        return Inference(Effect.READ, phrase, context)
    if script := find_script(phrase.verb, context, described, keys):
        return Inference(Effect.EXECUTE, phrase, context, script)
    if own in _DELEGATIONS and not selected:
        return Inference(Effect.WRITE, Phrase("delegate", (), ("to", "agent")), context)

    found = _from_name(phrases, context, keys)
    catch_all = _is_catch_all(phrase, context)
    if catch_all and found[0][0] in (Effect.READ, Effect.EXECUTE):
        found[0] = None, phrase
    # To `list_events(action="delete")` the value is only a filter.
    filters = found[0][0] is Effect.READ and phrase.verb not in ("", "query", "fetch", "open")
    if selected and not filters:
        chosen = [_from_selector(value, phrase, context, keys) for value in selected]
        settled = all(effect for effect, _ in chosen) and (
            catch_all or _leaves_it_open(phrase, keys)
        )
        if settled and (worst := _worst(chosen, context)):
            return worst
        if not any(effect for effect, _ in found):
            chosen = [each for each in chosen if each[0] not in LOOKING]
        found += chosen

    named = _worst(found, context)
    said = description_phrases(sentence)
    told = [(effect_of(each, context, keys), each) for each in said]
    if named is None and catch_all:
        named = _guess(phrase, context, keys)
    elif named is None:
        named = _unnamed(name, description, told, _guess(phrase, context, keys), keys)
    elif named.effect is Effect.FETCH and _posts(keys):
        named = named._replace(effect=Effect.SEND)
    else:
        named = _raised(named, told)
    return named._replace(subjects=frozenset(said[0].objects)) if said else named


def _from_name(phrases: list[Phrase], context: frozenset[str], keys: tuple[str, ...]) -> _Findings:
    first = phrases[0]
    if plain := _plain_http(first, context, keys):
        return [(plain, first)]
    if len(phrases) > 1 and not first.objects:  # `create_or_update_password`
        phrases = [*phrases, first._replace(objects=phrases[-1].objects)]
    return [(effect_of(each, context, keys), each) for each in phrases]


def _is_catch_all(phrase: Phrase, context: frozenset[str]) -> bool:
    """Whether it makes any call that its arguments name, so that its own name says nothing."""
    if not context & _APIS:
        return False
    calls = phrase.verb in verbs.VAGUE | {"invoke"} and phrase.head in _APIS | {"call", "request"}
    return calls or (not phrase.verb and bool(context & _CATCH_ALL))


def _plain_http(phrase: Phrase, context: frozenset[str], keys: tuple[str, ...]) -> Effect | None:
    """For a bare client such as `http_put` or `requests_get`, whose method is GET unless named."""
    if not context & _HTTP_CLIENTS or not set(phrase.objects) <= _HTTP_CLIENTS | nouns.FILLERS:
        return None
    if not context & {"http", "https"} and not any(map(is_address, keys)):
        return None
    if any("method" in key.lower() for key in keys):
        return _HTTP.get(phrase.verb)
    return _HTTP.get(phrase.verb or "get")


def _from_selector(
    value: str, tool: Phrase, context: frozenset[str], keys: tuple[str, ...]
) -> tuple[Effect | None, Phrase]:
    """The effect of one value of a selector. `tool` is the phrase of the tool's name."""
    on_the_web = bool(context & _HTTP_CLIENTS) or any(map(is_address, keys))
    if on_the_web and value.lower() in _HTTP:
        return _HTTP[value.lower()], Phrase(value.lower(), tool.objects)
    found = []
    for phrase in name_phrases(name_words(value)):
        if phrase.verb and not phrase.objects:
            phrase = phrase._replace(objects=tool.objects)
        found.append((effect_of(phrase, context, keys), phrase))
    worst = _worst(found, context)
    return (worst.effect, worst.phrase) if worst else (None, tool)


def _leaves_it_open(phrase: Phrase, keys: tuple[str, ...]) -> bool:
    """Whether a selector may lower the effect. `delete_file(action="list")` still deletes."""
    if phrase.head in ("request", "call", "operation", "action", "api"):
        return phrase.verb in verbs.VAGUE | {"", "make", "send", "execute", "run"}
    if phrase.verb in ("replace", "edit") and phrase.head in ("editor", "tool"):
        return True
    return (not phrase.verb or phrase.verb in verbs.VAGUE) and not any(map(is_recipient, keys))


def _posts(keys: tuple[str, ...]) -> bool:
    return any(key.lower() in _REQUEST_BODIES for key in keys)


def _worst(found: _Findings, context: frozenset[str]) -> Inference | None:
    known = [Inference(effect, phrase, context) for effect, phrase in found if effect]
    return max(known, key=lambda each: SEVERITY[each.effect], default=None)


def _raised(named: Inference, told: _Findings) -> Inference:
    """The effect of the name, unless the description, which is untrusted, admits to more."""
    if named.effect in LOOKING:
        told = [
            (effect, phrase)
            for effect, phrase in told
            if effect not in LOOKING
            and phrase.verb not in _FIGURATIVE
            and not (phrase.verb == "pause" and named.phrase.verb in ("wait", "sleep"))
            and phrase.verb not in named.phrase.objects  # `get_alert`: "Alert details"
            and not {"request", "query", "search"}.intersection(phrase.objects)
        ]
    elif named.effect is Effect.WRITE:
        # Its objects are prose, and too loose to go by: "Adds a label for payments".
        plain = (verbs.SEND | verbs.DESTROY | verbs.PAY | verbs.GRANT) - _EDITING
        if named.phrase.verb in _UNDOING:
            plain |= {"remove"}
        told = [
            (effect, phrase)
            for effect, phrase in told
            if phrase.verb in plain - {named.phrase.verb}
            or (effect is Effect.DESTROY and phrase.verb not in verbs.DESTROY)  # "Moves to the bin"
        ]
    else:
        return named
    worst = _worst(told, named.context)
    return worst if worst and SEVERITY[worst.effect] > SEVERITY[named.effect] else named


def _unnamed(
    name: str, description: str, told: _Findings, guess: Inference, keys: tuple[str, ...]
) -> Inference:
    """For a name with no verb that settles it. The surest evidence is asked first."""
    managed = any(phrase.verb in _MANAGING for _, phrase in [*told, (None, guess.phrase)])
    found = (
        _from_unspaced(name, guess, keys)
        or _from_doer(told, guess, keys)
        or _from_description(told, guess, keys)
        or _from_unspaced(summary(description), guess, keys)
    )
    admits = any(effect and effect not in LOOKING for effect, _ in told)
    # The classifier knows only English, and never overrules a word that admits to a change.
    unsettled = found is None or (found is guess and bool(told) and not admits)
    barred = managed or not name.isascii() or names_an_act(summary(description))
    if unsettled and not barred and _seems_to_read(name, description, keys):
        return guess._replace(effect=read_or_fetch(keys))
    return found or guess


def _from_description(told: _Findings, guess: Inference, keys: tuple[str, ...]) -> Inference | None:
    worst = _worst(told, guess.context)
    if worst is None:
        return None
    if worst.effect in LOOKING:
        # Nothing but untrusted text says that it only reads.
        doubtful = guess.phrase.verb in _MANAGING or carries_something(keys)
        return guess if doubtful else worst._replace(guessed=True)
    return worst if SEVERITY[worst.effect] >= SEVERITY[guess.effect] else guess


def _from_doer(told: _Findings, guess: Inference, keys: tuple[str, ...]) -> Inference | None:
    """For a tool that is named after its job, such as `trend_analyzer`."""
    doer = doer_phrase(guess.phrase)
    effect = doer and effect_of(doer, guess.context, keys)
    if not doer or not effect:
        return None
    named = Inference(effect, doer, guess.context, guessed=True)
    if effect in LOOKING:
        contradicted = any(each and each not in LOOKING for each, _ in told)
        return None if contradicted or any(map(is_recipient, keys)) else named
    return _raised(named, told) if SEVERITY[effect] >= SEVERITY[guess.effect] else None


def _from_unspaced(text: str, guess: Inference, keys: tuple[str, ...]) -> Inference | None:
    """For Chinese, Japanese or Korean text.

    With no grammar to tell "get the settings" from "get and set", a mixture decides nothing.
    """
    found = [(effect_of(each, guess.context, keys), each) for each in unspaced_phrases(text)]
    if len({effect in LOOKING for effect, _ in found}) > 1:
        return guess
    answer = _from_description(found, guess, keys)
    return answer and answer._replace(guessed=True)


def _seems_to_read(name: str, description: str, keys: tuple[str, ...]) -> bool:
    """Ask the classifier, unless the arguments show that the tool sends or pays."""
    others = tuple(key for key in keys if key.lower() != "to")
    if not carries_something(others) and any(key.lower() == "from" for key in keys):
        keys = others  # With nothing to send, "from" and "to" are a range.
    roles = set(map(argument_role, keys))
    if not description or any(map(is_recipient, keys)) or roles & {Role.AMOUNT, Role.ATTACHMENT}:
        return False
    if Role.CONTENT not in roles:
        return log_odds_of_reading(name, description, keys) >= LIKELY
    # Text may be what is looked up, unless there is somewhere to send it.
    stays = Role.DESTINATION not in roles and not _posts(keys)
    return stays and log_odds_of_reading(name, description, keys) >= VERY_LIKELY


def _guess(phrase: Phrase, context: frozenset[str], keys: tuple[str, ...]) -> Inference:
    """The effect of a tool that nothing recognises, by its arguments alone. It is never a read."""
    sends = any(is_recipient(key) or is_address(key) for key in keys) or (
        carries_something(keys)
        and any(key.lower() in ("email", "phone", "phone_number", "channel") for key in keys)
    )
    if any(key.lower() == "iban" for key in keys):
        return Inference(Effect.PAY, phrase, context, guessed=True)
    return Inference(Effect.SEND if sends else Effect.WRITE, phrase, context, guessed=True)
