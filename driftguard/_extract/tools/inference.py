"""Weighs a tool's name, selector, description and annotations into one effect."""

from __future__ import annotations

from typing import NamedTuple

from driftguard._extract.data import word_list
from driftguard._extract.tools import nouns, verbs
from driftguard._extract.tools.arguments import is_address, is_recipient
from driftguard._extract.tools.effects import SEVERITY, carries_something, effect_of
from driftguard._extract.tools.names import name_words, server_words, split_words
from driftguard._extract.tools.phrases import Phrase, description_phrases, name_phrases, summary
from driftguard._extract.tools.scripts import Script, find_script
from driftguard_core import Effect

_READS = (Effect.READ, Effect.FETCH)
_HTTP = {
    **dict.fromkeys(("get", "head", "options"), Effect.FETCH),
    **dict.fromkeys(("post", "put", "patch"), Effect.SEND),
    "delete": Effect.DESTROY,
}
_HTTP_CLIENTS = word_list("tools_nouns", "runtime.http_clients")
_FIGURATIVE = verbs.EXECUTE | verbs.VAGUE | word_list("tools_verbs", "sense.figurative")
_EDITING = word_list("tools_verbs", "sense.editing")
_REQUEST_BODIES = word_list("tools_arguments", "telling.request_bodies")
_MANAGING = word_list("tools_verbs", "sense.managing")
# Coding agents' usual names for handing work to a sub-agent, or a plan to the user.
_DELEGATIONS = (("task",), ("agent",), ("skill",), ("exit", "plan", "mode"))


class Inference(NamedTuple):
    effect: Effect
    phrase: Phrase
    """The words that decided it."""
    context: frozenset[str]
    """Every word of the name and its server, in the singular."""
    script: Script | None = None
    guessed: bool = False
    subjects: frozenset[str] = frozenset()
    """What the description says that it handles."""


def infer_effect(
    name: str, description: str, keys: tuple[str, ...], selected: tuple[str, ...]
) -> Inference:
    """`selected` holds the selectors' values, or every value they may take if none was given."""
    own = name_words(name)
    context = frozenset(map(nouns.singular, own + server_words(name)))
    phrases = name_phrases(own)
    phrase, sentence = phrases[0], summary(description)
    described = frozenset(map(nouns.singular, split_words(sentence)))
    if script := find_script(phrase.verb, context, described, keys):
        return Inference(Effect.EXECUTE, phrase, context, script)
    if own in _DELEGATIONS and not selected:
        return Inference(Effect.WRITE, Phrase("delegate", (), ("to", "agent")), context)

    found = [(effect_of(each, context, keys), each) for each in phrases]
    if len(phrases) > 1 and not phrase.objects:  # `create_or_update_password`
        shared = phrase._replace(objects=phrases[-1].objects)
        found.append((effect_of(shared, context, keys), shared))
    on_the_web = bool(context & _HTTP_CLIENTS) or any(map(is_address, keys))
    if plain := _plain_http(phrase, context, keys):
        found = [(plain, phrase)]
    # To `list_events(action="delete")` the value is only a filter.
    filters = found[0][0] is Effect.READ and phrase.verb not in ("", "query", "fetch", "open")
    if selected and not filters:
        chosen = [_selected(value, phrase, context, keys, on_the_web) for value in selected]
        settled = all(effect for effect, _ in chosen) and _leaves_it_open(phrase, keys)
        if settled and (worst := _worst(chosen, context)):
            return worst
        if not any(effect for effect, _ in found):
            chosen = [each for each in chosen if each[0] not in _READS]
        found += chosen

    named = _worst(found, context)
    said = description_phrases(sentence)
    told = [(effect_of(each, context, keys), each) for each in said]
    if named is None:
        named = _from_description(told, phrase, context, keys)
    elif named.effect is Effect.FETCH and _posts(keys):
        named = named._replace(effect=Effect.SEND)
    else:
        named = _raised(named, told)
    return named._replace(subjects=frozenset(said[0].objects)) if said else named


def _plain_http(phrase: Phrase, context: frozenset[str], keys: tuple[str, ...]) -> Effect | None:
    """For a bare client such as `http_put` or `requests_get`, whose method is GET unless named."""
    if not context & _HTTP_CLIENTS or not set(phrase.objects) <= _HTTP_CLIENTS | nouns.FILLERS:
        return None
    if not context & {"http", "https"} and not any(map(is_address, keys)):
        return None
    if any("method" in key.lower() for key in keys):
        return _HTTP.get(phrase.verb)
    return _HTTP.get(phrase.verb or "get")


def _selected(
    value: str, tool: Phrase, context: frozenset[str], keys: tuple[str, ...], on_the_web: bool
) -> tuple[Effect | None, Phrase]:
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
    """Only then may a selector lower the effect: `delete_file(action="list")` still deletes."""
    if phrase.head in ("request", "call", "operation", "action"):
        return phrase.verb in verbs.VAGUE | {"", "make", "send", "execute", "run"}
    if phrase.verb in ("replace", "edit") and phrase.head in ("editor", "tool"):
        return True
    return (not phrase.verb or phrase.verb in verbs.VAGUE) and not any(map(is_recipient, keys))


def _posts(keys: tuple[str, ...]) -> bool:
    return any(key.lower() in _REQUEST_BODIES for key in keys)


def _worst(found: list[tuple[Effect | None, Phrase]], context: frozenset[str]) -> Inference | None:
    known = [Inference(effect, phrase, context) for effect, phrase in found if effect]
    return max(known, key=lambda each: SEVERITY[each.effect], default=None)


def _raised(named: Inference, told: list[tuple[Effect | None, Phrase]]) -> Inference:
    """A description is untrusted, so it is believed only where it admits to more."""
    if named.effect in _READS:
        told = [
            (effect, phrase)
            for effect, phrase in told
            if effect not in _READS
            and phrase.verb not in _FIGURATIVE
            and phrase.verb not in named.phrase.objects  # `get_alert`: "Alert details"
            and not {"request", "query", "search"}.intersection(phrase.objects)
        ]
    elif named.effect is Effect.WRITE:
        # Its objects are prose, and too loose to go by: "Adds a label for payments".
        plain = (verbs.SEND | verbs.DESTROY | verbs.PAY | verbs.GRANT) - _EDITING
        told = [each for each in told if each[1].verb in plain - {named.phrase.verb}]
    else:
        return named
    worst = _worst(told, named.context)
    return worst if worst and SEVERITY[worst.effect] > SEVERITY[named.effect] else named


def _from_description(
    told: list[tuple[Effect | None, Phrase]],
    phrase: Phrase,
    context: frozenset[str],
    keys: tuple[str, ...],
) -> Inference:
    guess = _guess(phrase, context, keys)
    worst = _worst(told, context)
    if worst is None:
        return guess
    if worst.effect in _READS:
        acts = phrase.verb in _MANAGING
        return guess if acts or carries_something(keys) else worst
    return worst if SEVERITY[worst.effect] >= SEVERITY[guess.effect] else guess


def _guess(phrase: Phrase, context: frozenset[str], keys: tuple[str, ...]) -> Inference:
    sends = any(is_recipient(key) or is_address(key) for key in keys) or (
        carries_something(keys)
        and any(key.lower() in ("email", "phone", "phone_number", "channel") for key in keys)
    )
    if any(key.lower() == "iban" for key in keys):
        return Inference(Effect.PAY, phrase, context, guessed=True)
    return Inference(Effect.SEND if sends else Effect.WRITE, phrase, context, guessed=True)
