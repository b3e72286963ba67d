"""What an argument is for, from its name."""

from __future__ import annotations

from enum import StrEnum
from functools import lru_cache

from driftguard._extract.data import word_list
from driftguard._extract.tools.names import LONGEST_CACHED, split_words
from driftguard._extract.tools.nouns import BUCKETS, singular
from driftguard_core import Effect


class Role(StrEnum):
    DESTINATION = "destination"
    PATH = "path"
    ATTACHMENT = "attachment"
    IDENTIFIER = "identifier"
    CONTENT = "content"
    AMOUNT = "amount"
    SECRET = "secret"
    TIME = "time"
    QUERY = "query"
    OTHER = "other"


_ADDRESSES = word_list("tools_arguments", "destination.addresses")
_RECIPIENTS = word_list("tools_arguments", "destination.recipients")
_PRINCIPALS = word_list("tools_arguments", "destination.principals")
_ROLES = {
    Role.DESTINATION: _ADDRESSES | _RECIPIENTS | word_list("tools_arguments", "role.destination"),
    Role.PATH: word_list("tools_arguments", "role.path"),
    Role.ATTACHMENT: word_list("tools_arguments", "role.attachment"),
    Role.IDENTIFIER: word_list("tools_arguments", "role.identifier"),
    Role.CONTENT: word_list("tools_arguments", "role.content"),
    Role.AMOUNT: word_list("tools_arguments", "role.amount"),
    Role.SECRET: word_list("tools_arguments", "role.secret"),
    Role.TIME: word_list("tools_arguments", "role.time"),
    Role.QUERY: word_list("tools_arguments", "role.query"),
}
_ROLE_OF = {word: role for role, names in _ROLES.items() for word in names}
_FORMS = word_list("tools_arguments", "qualifier.forms")
_NOT_SECRET = word_list("tools_arguments", "qualifier.not_secret")
_SECRET_KEYS = word_list("tools_arguments", "qualifier.secret_keys")
_SECRET_CODES = word_list("tools_arguments", "qualifier.secret_codes")
_LEADING = word_list("tools_arguments", "qualifier.leading")
_POSITIONS = word_list("tools_arguments", "qualifier.positions")
_FORWARDING = word_list("tools_arguments", "telling.forwarding")
_SWITCHES = word_list("tools_arguments", "qualifier.switches")
_SENT = word_list("tools_arguments", "qualifier.sent")
_STREETS = word_list("tools_arguments", "qualifier.streets")
_JOURNEYS = word_list("tools_arguments", "qualifier.journeys")
_SELECTORS = word_list("tools_arguments", "selector.names")
_SELECTOR_PADDING = word_list("tools_arguments", "selector.padding")
SOURCES = frozenset(("source", "src", "from"))


def argument_role(key: str) -> Role:
    """The role that the last word of a name gives it, unless the words before say otherwise."""
    return _role(key[-LONGEST_CACHED:])


@lru_cache(maxsize=4096)
def _role(key: str) -> Role:
    parts = key_words(key)
    if not parts or (len(parts) > 1 and parts[0] in _SWITCHES):
        return Role.OTHER
    *before, last = parts
    role = _ROLE_OF.get(last, Role.OTHER)
    if not before:
        return role
    inner = _ROLE_OF.get(before[-1], Role.OTHER)
    if role is Role.SECRET and before[-1] in _NOT_SECRET:
        return Role.OTHER
    if last == "code":
        return Role.SECRET if before[-1] in _SECRET_CODES else Role.OTHER
    if last in _POSITIONS and role is Role.OTHER:
        return role
    if role is Role.PATH and before[-1] in BUCKETS and before[0] not in SOURCES:
        return Role.DESTINATION
    if before[0] in _LEADING and _first_word_decides(before[0], last, role):
        return _ROLE_OF[before[0]]
    if last in ("key", "number") and before[-1] in _SECRET_KEYS:
        return Role.SECRET
    if role is Role.DESTINATION and (before[0] in ("from", "sender") or before[-1] in _STREETS):
        return Role.OTHER
    if last == "to" and before[-1] not in _SENT:
        return Role.TIME if inner is Role.TIME or before[-1] == "valid" else Role.OTHER
    if _ROLE_OF.get(before[0]) is Role.ATTACHMENT and role in (Role.PATH, Role.IDENTIFIER):
        return Role.ATTACHMENT
    if role in (Role.OTHER, Role.IDENTIFIER) and _names_a_receiver(parts):
        return Role.DESTINATION
    if last in _FORMS:
        if last in ("id", "key"):
            # An `email_id` is a message, but a `channel_id` is a place to send one.
            placed = before[-1] in _RECIPIENTS or before[-1] in ("channel", "chat", "room")
            return Role.DESTINATION if placed and before[-1] != "webhook" else Role.IDENTIFIER
        if inner in (Role.DESTINATION, Role.PATH, Role.QUERY, Role.SECRET) or role is Role.OTHER:
            return inner if inner is not Role.TIME else role
    if role is Role.OTHER and _ROLE_OF.get(before[0]) in (Role.TIME, Role.AMOUNT):
        return _ROLE_OF[before[0]]
    return role


def _first_word_decides(first: str, last: str, role: Role) -> bool:
    """As in `id_cliente` and `recipient_account`, but not `recipient_type` or `id_token`."""
    if first in _RECIPIENTS:
        return last in _PRINCIPALS
    return role is Role.OTHER and last != "type"


def _names_a_receiver(parts: tuple[str, ...]) -> bool:
    """As in `to_account`, `target_user_id` and `share_with`."""
    if parts[0] in ("to", "target", "destination", "dest", "new"):
        numbered = parts[1] == "number" and parts[0] != "new"
        return numbered or (parts[1] in _PRINCIPALS and parts[:2] != ("new", "username"))
    return parts[-1] == "with" and parts[0] in ("share", "shared")


@lru_cache(maxsize=4096)
def key_words(key: str) -> tuple[str, ...]:
    """The words of an argument's name, in the singular and without numbering."""
    parts = (
        word if word in BUCKETS else singular(word.rstrip("0123456789"))
        for word in split_words(key)
    )
    return tuple(part for part in parts if part)


def is_address(key: str) -> bool:
    """Whether it holds a place on the network."""
    return argument_role(key) is Role.DESTINATION and not _ADDRESSES.isdisjoint(key_words(key))


def is_recipient(key: str) -> bool:
    """Whether it names somebody who gets something, whatever the tool."""
    parts = key_words(key)
    return argument_role(key) is Role.DESTINATION and (
        not _RECIPIENTS.isdisjoint(parts) or _names_a_receiver((*parts, ""))
    )


def is_forwarding(key: str) -> bool:
    """Whether it says where later mail or calls are passed on to. `redirect_url` does not."""
    parts = key_words(key)
    named = argument_role(key) is Role.DESTINATION or parts == ("forward",)
    return named and not _FORWARDING.isdisjoint(parts) and not is_address(key)


def is_selector(key: str) -> bool:
    """Whether its value says which of several things the tool does, as `action` may."""
    parts = [part for part in key_words(key) if part not in _SELECTOR_PADDING]
    return len(parts) == 1 and parts[0] in _SELECTORS


def destination_arguments(
    effect: Effect, keys: tuple[str, ...], context: frozenset[str]
) -> tuple[str, ...]:
    """The arguments that say where content, money or access goes."""
    if effect is Effect.READ:
        return ()
    if effect in (Effect.FETCH, Effect.DESTROY):
        return tuple(key for key in keys if is_address(key))
    found = [key for key in keys if argument_role(key) is Role.DESTINATION]
    if effect is Effect.WRITE or any(_JOURNEYS.intersection(key_words(key)) for key in keys):
        # Here a plain "destination" is a folder or a city.
        found = [key for key in found if key_words(key) not in (("destination",), ("dest",))]
    if effect is Effect.SEND and context & BUCKETS and not found:
        paths = [key for key in keys if argument_role(key) is Role.PATH]
        found = [key for key in paths if key_words(key)[0] not in SOURCES | {"local"}]
    if effect is Effect.GRANT:
        found += [key for key in keys if key not in found and is_forwarding(key)]
    if effect is Effect.GRANT or (effect is Effect.SEND and not found):
        found += [key for key in keys if key not in found and _is_principal(key)]
    return tuple(found)


def _is_principal(key: str) -> bool:
    parts = [part for part in key_words(key) if part not in _FORMS]
    # A plain "owner" is half of a repository's name.
    return bool(parts) and parts != ["owner"] and parts[-1] in _PRINCIPALS | {"member", "contact"}
