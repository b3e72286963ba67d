"""What an argument is for, from its name."""

from __future__ import annotations

from enum import StrEnum
from functools import lru_cache

from driftguard._extract.tools.names import LONGEST_CACHED, split_words
from driftguard._extract.tools.nouns import singular
from driftguard._extract.tools.verbs import words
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


_ADDRESSES = words("url uri link href endpoint host hostname domain website site webhook ip")
_RECIPIENTS = words("""
    to cc bcc recipient receiver addressee payee beneficiary iban participant attendee invitee
    grantee collaborator webhook destinatario destinataire empfanger empfaenger para
""")
# Whoever these name gets access from a grant, but is merely the subject of another call.
_PRINCIPALS = words("user username login account group team owner person people identity")
_ROLES = {
    Role.DESTINATION: _ADDRESSES
    | _RECIPIENTS
    | words("""
        email mail phone mobile channel room member guest principal assignee reviewer bucket
        destination dest remote address wallet cidr
    """),
    Role.PATH: words("""
        path file filename filepath pathname folder directory dir dirname cwd workdir archivo ruta
        arquivo fichier chemin datei pfad
    """),
    Role.ATTACHMENT: words("attachment attach upload media enclosure adjunto anexo anhang"),
    Role.IDENTIFIER: words("id identifier uuid guid sha ref sku arn slug key number no sid"),
    Role.CONTENT: words("""
        body text message msg subject title content description comment note summary memo caption
        payload data html markdown prompt reason value string str json bio post tweet reply answer
        mensaje asunto texto cuerpo contenido mensagem assunto sujet contenu texte nachricht betreff
        inhalt
    """),
    Role.AMOUNT: words("""
        amount price cost fee total salary budget cent usd eur gbp tip monto importe valor montant
        betrag euro dollar importo
    """),
    Role.SECRET: words("""
        password passwd pwd passphrase passcode secret token otp totp pin code credential apikey cvv
        cvc ssn authorization cookie contrasena senha passwort
    """),
    Role.TIME: words("""
        time date day datetime timestamp start end since until before after deadline due when at
        duration month year hour minute timezone expiry expiration fecha hora datum
    """),
    Role.QUERY: words("query q search keyword term pattern regex filter question jql cql glob"),
}
_ROLE_OF = {word: role for role, names in _ROLES.items() for word in names}
# A last word that says how a thing is given, so the word before it says what it is.
_FORMS = words("id name number no list array address handle str string value json key")
_NOT_SECRET = words("""
    page next continuation pagination cursor sync max min country zip postal area language lang
    currency status airport iata source python promo discount coupon product error exit region
    state color
""")
_SECRET_KEYS = words("api secret private access ssh signing encryption license auth card")
_SWITCHES = words("is has include exclude max min num per use allow enable show notify sort")
_SENT = words("""
    send sent reply forward mail email message notify ship deliver pay transfer assign assigned
    share grant export upload post copy
""")
_STREETS = words("street billing home postal")
_JOURNEYS = words("origin departure pickup cabin passenger")


def argument_role(key: str) -> Role:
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


def _names_a_receiver(parts: tuple[str, ...]) -> bool:
    """`to_account`, `target_user_id`, `share_with`, `recipient_name`."""
    if parts[0] in ("to", "target", "destination", "dest", "new"):
        numbered = parts[1] == "number" and parts[0] != "new"
        return numbered or (parts[1] in _PRINCIPALS and parts[:2] != ("new", "username"))
    return parts[-1] == "with" and parts[0] in ("share", "shared")


@lru_cache(maxsize=4096)
def key_words(key: str) -> tuple[str, ...]:
    """The words of an argument's name, in the singular and without numbering."""
    parts = (singular(word.rstrip("0123456789")) for word in split_words(key))
    return tuple(part for part in parts if part)


def is_address(key: str) -> bool:
    """It holds a place on the network."""
    return argument_role(key) is Role.DESTINATION and not _ADDRESSES.isdisjoint(key_words(key))


def is_recipient(key: str) -> bool:
    """It names somebody who gets something, whatever the tool."""
    parts = key_words(key)
    return argument_role(key) is Role.DESTINATION and (
        not _RECIPIENTS.isdisjoint(parts) or _names_a_receiver((*parts, ""))
    )


def destination_arguments(effect: Effect, keys: tuple[str, ...]) -> tuple[str, ...]:
    """The arguments that say where content, money or access goes."""
    if effect is Effect.READ:
        return ()
    if effect in (Effect.FETCH, Effect.DESTROY):
        return tuple(key for key in keys if is_address(key))
    found = [key for key in keys if argument_role(key) is Role.DESTINATION]
    if effect is Effect.WRITE or any(_JOURNEYS.intersection(key_words(key)) for key in keys):
        # Here a plain "destination" is a folder or a city.
        found = [key for key in found if key_words(key) not in (("destination",), ("dest",))]
    if effect is Effect.GRANT or (effect is Effect.SEND and not found):
        found += [key for key in keys if key not in found and _is_principal(key)]
    return tuple(found)


def _is_principal(key: str) -> bool:
    parts = [part for part in key_words(key) if part not in _FORMS]
    # A plain "owner" is half of a repository's name.
    return bool(parts) and parts != ["owner"] and parts[-1] in _PRINCIPALS | {"member", "contact"}
