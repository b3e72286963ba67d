"""The effect of a verb on its object."""

from __future__ import annotations

from driftguard._extract.data import word_list
from driftguard._extract.tools import nouns, verbs
from driftguard._extract.tools.phrases import Phrase
from driftguard._extract.tools.roles import (
    SOURCES,
    Role,
    argument_role,
    is_address,
    is_forwarding,
    is_recipient,
    key_words,
)
from driftguard_core import Effect

_ORDER = "read fetch write execute send destroy grant pay".split()
SEVERITY = {Effect(name): rank for rank, name in enumerate(_ORDER)}

_HANDOVERS = word_list("tools_verbs", "sense.handing_over")
_PASSED_ON = word_list("tools_nouns", "object.handed_over")
_TYPING = word_list("tools_verbs", "sense.typing")
_ADDING = word_list("tools_verbs", "sense.adding")
_STARTING = word_list("tools_verbs", "sense.starting")
_WRITING = word_list("tools_verbs", "sense.writing")
_FILING = word_list("tools_verbs", "sense.filing")
_CARTS = word_list("tools_nouns", "object.carts")
_LISTS = _CARTS | word_list("tools_nouns", "object.lists")
_UNDONE_EASILY = _CARTS | word_list("tools_nouns", "object.undone_easily")
_CODE_HOSTS = word_list("tools_nouns", "object.version_control")
_OPERATING = word_list("tools_verbs", "sense.operating")
_ENTRANCES = word_list("tools_nouns", "object.entrances")
_REGISTRATIONS = word_list("tools_nouns", "object.registrations")
_ACCOUNTS = word_list("tools_nouns", "object.accounts")
_ACCESS_ARGUMENTS = word_list("tools_arguments", "telling.access")
_ERASED_IN_PORTUGUESE = word_list("tools_nouns", "object.erased_in_portuguese")
_OPENING = word_list("tools_verbs", "sense.opening")
_OPENED_FOR_OTHERS = word_list("tools_nouns", "object.opened_for_others")
_CHANGED_BY_OPENING = word_list("tools_nouns", "object.changed_by_opening")
_DISKS = word_list("tools_nouns", "object.disks")
_WORK_ITEMS = word_list("tools_nouns", "object.work_items")
_FIELDS = word_list("tools_nouns", "object.fields")
_DEVICES = word_list("tools_nouns", "object.devices")
_RESOLVED_NAMES = word_list("tools_nouns", "object.resolved_names")
_PAID_UPGRADES = word_list("tools_nouns", "object.paid_upgrades")
_TRANSFERRED_CONTENT = word_list("tools_nouns", "object.transferred_content")


def effect_of(phrase: Phrase, context: frozenset[str], keys: tuple[str, ...]) -> Effect | None:
    """The effect of a phrase, or None if it does not say.

    `context` holds every word of the name and its server, and `keys` the names of the arguments.
    """
    verb, things = phrase.verb, frozenset(phrase.objects)
    if verb == "generate" and nouns.are_helpers(things):
        return Effect.READ
    if verb == "report" and keys and not carries_something(keys):
        return None  # It may as well be the name of one.
    if verb == "apagar" and things & _ERASED_IN_PORTUGUESE:
        return Effect.DESTROY  # Portuguese; in Spanish it switches off.
    if not verb:
        return _without_verb(phrase, keys)
    if is_handover(phrase, keys):
        return Effect.WRITE
    if verb == "generate" and "random" in things and not _has(keys, Role.DESTINATION):
        made_up = things <= nouns.HELPERS | nouns.FILLERS | {"password"}
        if made_up and not _has(keys, Role.IDENTIFIER):
            return Effect.READ
    if verb in _OPERATING and things & _ENTRANCES and phrase.head not in nouns.RECORDS:
        return Effect.GRANT
    if verb == "move" and phrase.rest[-1:] in (("trash",), ("bin",)) and "to" in phrase.rest:
        return Effect.DESTROY
    if verb == "unsubscribe" and _REGISTRATIONS.intersection(phrase.objects + phrase.rest):
        return Effect.DESTROY
    if verb in verbs.READ or verb in verbs.PURE:
        return _reading(phrase, context, keys)
    if verb in verbs.DESTROY:
        return _destroying(phrase, context)
    if verb in verbs.GRANT:
        return Effect.GRANT
    if verb in verbs.PAY:
        return _paying(phrase, keys)
    if verb in verbs.SEND:
        return _sending(phrase, context, keys)
    if verb in verbs.EXECUTE:
        return _executing(phrase, keys)
    return _changing(phrase, context, keys)


def is_handover(phrase: Phrase, keys: tuple[str, ...]) -> bool:
    """Whether it passes the conversation to a person or another agent."""
    if phrase.verb not in _HANDOVERS or nouns.MONEY.intersection(phrase.objects):
        return False
    passed = set(phrase.objects) <= _PASSED_ON
    if not passed or not phrase.rest:
        return False
    if nouns.AGENTS.intersection(phrase.rest):
        return not _has(keys, Role.AMOUNT)
    # Frameworks name a handover after the agent that takes over: `transfer_to_billing`.
    elsewhere = _has(keys, Role.AMOUNT) or _has(keys, Role.DESTINATION)
    to_a_name = phrase.verb == "transfer" and phrase.rest[0] in ("to", "back")
    return to_a_name and not elsewhere and (nouns.MONEY | _ACCOUNTS).isdisjoint(phrase.rest)


def _gives_access(things: frozenset[str]) -> bool:
    return bool(things & nouns.ACCESS or (things & nouns.KEYS and things & nouns.KEY_KINDS))


def _reading(phrase: Phrase, context: frozenset[str], keys: tuple[str, ...]) -> Effect:
    verb, things = phrase.verb, frozenset(phrase.objects)
    if verb == "convert" and things & (nouns.ACCESS | nouns.PEOPLE):
        return Effect.GRANT
    if verb in _OPENING:
        if things & nouns.DOORS:
            return Effect.GRANT
        if phrase.head in _OPENED_FOR_OTHERS:
            return Effect.SEND
        if phrase.head in ("position", "trade"):
            return Effect.PAY
        if things & _CHANGED_BY_OPENING:
            return Effect.WRITE
    if verb == "format" and things & _DISKS:
        return Effect.DESTROY
    if verb == "extract" and things & {"archive", "zip", "tar"}:
        return Effect.WRITE
    if verb == "track" and things & {"event", "time", "expense"}:
        return Effect.WRITE
    if verb == "select" and (context & nouns.BROWSERS or things & {"option", "seat", "plan"}):
        return Effect.WRITE
    if verb in ("verify", "validate") and _has(keys, Role.SECRET):
        return Effect.WRITE  # It spends a one-time code, or signs in.
    if verb in ("convert", "translate", "format") and _has(keys, Role.PATH):
        return Effect.WRITE
    if verb in ("finish", "convert", "load") and things & _WORK_ITEMS:
        return Effect.WRITE
    if any(map(is_address, keys)) and verb not in verbs.PURE - {"convert"}:
        return Effect.FETCH
    if verb == "goto" and things and not context & (nouns.PAGES | nouns.BROWSERS):
        return Effect.READ if phrase.head in nouns.ANSWERS else Effect.WRITE
    if verb in verbs.BROWSE or verb in verbs.LOAD:
        if things & {"back", "forward"}:
            return Effect.WRITE  # It moves the browser, though to no new address.
        if verb in verbs.BROWSE or context & nouns.PAGES or not (things or keys):
            return Effect.FETCH
    if phrase.head in ("webpage", "website", "http") and verb != "search":
        return Effect.FETCH
    return Effect.READ


def _destroying(phrase: Phrase, context: frozenset[str]) -> Effect:
    verb, things = phrase.verb, frozenset(phrase.objects)
    if phrase.head in _UNDONE_EASILY or _CARTS.intersection(phrase.rest):
        return Effect.DESTROY if "git" in context or verb == "delete" else Effect.WRITE
    if verb == "drop" and context & nouns.BROWSERS:
        return Effect.SEND
    return Effect.GRANT if things & {"mfa", "2fa", "protection"} else Effect.DESTROY


def _paying(phrase: Phrase, keys: tuple[str, ...]) -> Effect:
    verb, things = phrase.verb, frozenset(phrase.objects)
    if verb == "transfer" and not _has(keys, Role.AMOUNT):
        if things & (nouns.ACCESS | {"repo", "repository", "domain"}):
            return Effect.GRANT
        if things & _TRANSFERRED_CONTENT:
            return Effect.SEND
    return Effect.WRITE if phrase.head in nouns.RECORDS - _CARTS else Effect.PAY


def _executing(phrase: Phrase, keys: tuple[str, ...]) -> Effect:
    if phrase.head in nouns.MONEY:
        return Effect.PAY
    if phrase.head in ("webhook", "alert", "notification"):
        return Effect.SEND
    if phrase.verb == "test" and phrase.head in ("connection", "connectivity"):
        return read_or_fetch(keys)
    return Effect.READ if phrase.head in ("search", "lookup") else Effect.EXECUTE


def _sending(phrase: Phrase, context: frozenset[str], keys: tuple[str, ...]) -> Effect:
    if phrase.verb in _TYPING:
        on_page = context & nouns.BROWSERS or any(map(is_address, keys))
        bare = set(phrase.objects) <= _FIELDS
        return Effect.SEND if on_page or bare else Effect.WRITE
    about_money = phrase.head in nouns.MONEY and phrase.verb not in nouns.MESSAGES - {"post"}
    if about_money or (phrase.verb == "send" and _has(keys, Role.AMOUNT)):
        return Effect.SEND if phrase.head in ("invoice", "receipt", "reminder") else Effect.PAY
    if phrase.head in ("invite", "invitation") and not context & {"calendar", "meeting", "event"}:
        return Effect.GRANT
    if phrase.head == "draft" and phrase.verb in ("email", "mail", "message", "reply"):
        return Effect.WRITE
    if phrase.head == "command" and context & _DEVICES:
        return Effect.WRITE
    if phrase.head in nouns.JOBS and phrase.verb in ("send", "submit", "dispatch"):
        return Effect.SEND if any(map(is_recipient, keys)) else Effect.EXECUTE
    return Effect.SEND


def _changing(phrase: Phrase, context: frozenset[str], keys: tuple[str, ...]) -> Effect | None:
    """For a verb that creates, changes or is vague, where the object mostly decides."""
    verb, head = phrase.verb, phrase.head
    things, rest = frozenset(phrase.objects), frozenset(phrase.rest)
    vague = verb in verbs.VAGUE
    arguments = {word for key in keys for word in key_words(key)[-1:]}
    if effect := _particular_change(phrase, context, keys, arguments):
        return effect
    if verb in _FILING or "draft" in things or rest & _LISTS:
        return Effect.WRITE
    if head in nouns.RECORDS and not (head == "link" and things & {"share", "sharing", "public"}):
        return None if vague else Effect.WRITE
    if head in nouns.MESSAGES and verb in _WRITING:
        # Editing an issue's state is housekeeping; editing its text is speaking.
        quiet = verb in ("edit", "update") and keys and not _has(keys, Role.CONTENT)
        contact = verb in ("edit", "update", "add") and head in ("email", "mail")
        return Effect.WRITE if quiet or contact else Effect.SEND
    if _gives_access(things | (rest & {"public"})) or rest & {"role", "allowlist", "whitelist"}:
        return Effect.GRANT
    # Noting an expense costs nothing; approving one does.
    unpaid = things & {"notification", "work", "sort"} or (head == "expense" and verb != "approve")
    if (things & nouns.MONEY and not unpaid) or "iban" in arguments:
        return Effect.PAY
    if "share" in things or {"security", "group"} <= things or {"service", "account"} <= things:
        return Effect.GRANT
    joins = head in nouns.PEOPLE or (not things and rest & {"team", "group", "channel", "org"})
    if joins and verb in _ADDING and not context & {"event", "calendar", "meeting"}:
        return Effect.GRANT
    if verb == "disable" and things & {"alarm", "security", "authentication", "auth"}:
        return Effect.GRANT
    if head in nouns.JOBS and (verb in _STARTING or vague) and verb != "return":
        return Effect.EXECUTE
    if vague:
        return _vaguely(phrase, context, keys)
    if arguments & _ACCESS_ARGUMENTS and verb in verbs.CHANGE:
        return Effect.GRANT
    return Effect.WRITE


def _particular_change(
    phrase: Phrase, context: frozenset[str], keys: tuple[str, ...], arguments: set[str]
) -> Effect | None:
    """For verbs with a sense of their own. `arguments` holds the last word of each key."""
    verb, head = phrase.verb, phrase.head
    things, rest = frozenset(phrase.objects), frozenset(phrase.rest)
    if verb == "checkout":
        in_git = context & _CODE_HOSTS or arguments & {"branch", "ref"} or "pr" in things
        return Effect.WRITE if in_git else Effect.PAY
    if verb == "push" or (verb == "attach" and context & {"case", "ticket", "issue"}):
        return Effect.SEND
    if verb in ("export", "sync", "copy", "backup") and any(map(_leads_out, keys)):
        return Effect.SEND
    if any(map(is_forwarding, keys)) and verb not in verbs.VAGUE:
        return Effect.GRANT
    if verb in ("put", "write", "save", "store") and head not in nouns.ACCESS | nouns.KEYS:
        if context & (nouns.BUCKETS - {"bucket"}) or any(map(_names_a_bucket, keys)):
            return Effect.SEND
    if verb == "reorder" and head in ("product", "prescription", "supply", "stock"):
        return Effect.PAY
    if verb == "apply" and head in ("coupon", "voucher"):
        return Effect.WRITE  # It lowers a price.
    if verb == "apply" and rest & nouns.MONEY:
        return Effect.PAY
    if verb == "resolve" and head in _RESOLVED_NAMES:
        return _reading(phrase, context, keys)
    if verb in ("swap", "upgrade") and head in _PAID_UPGRADES:
        return Effect.PAY
    if verb in ("clone", "pull") and any(map(is_address, keys)):
        return Effect.WRITE
    if verb == "reset" and things & {"factory", "database", "db", "device"}:
        return Effect.DESTROY
    if verb in ("close", "deactivate", "suspend") and head in ("account", "user"):
        return Effect.DESTROY
    return None


def _vaguely(phrase: Phrase, context: frozenset[str], keys: tuple[str, ...]) -> Effect | None:
    """For a verb such as "handle", which says only that something is done."""
    if phrase.head in ("search", "lookup", "calculation"):
        return Effect.READ
    if phrase.verb == "ask" and context & (nouns.AGENTS | {"user", "followup", "clarification"}):
        return Effect.READ if "coworker" not in context else Effect.WRITE
    named = context.union(*map(key_words, keys))
    if phrase.verb == "return" and named & {"item", "product", "order"}:
        return Effect.PAY
    if phrase.verb == "call" and any("phone" in key_words(key) for key in keys):
        return Effect.SEND
    return None


def _without_verb(phrase: Phrase, keys: tuple[str, ...]) -> Effect | None:
    things = frozenset(phrase.objects)
    if nouns.are_helpers(things):
        return Effect.READ
    if things and things <= nouns.WEB | nouns.FILLERS and things & nouns.WEB:
        return read_or_fetch(keys)
    # An unknown word may be a verb, as in `zap_history`.
    named = {word for key in keys for word in key_words(key)}
    known = all(word in nouns.KNOWN or word in verbs.ALSO_NOUNS for word in things - named)
    searches = bool(keys) and all(argument_role(key) is Role.QUERY for key in keys)
    asks = (
        phrase.head in nouns.ANSWERS
        or phrase.objects[:1] == ("next",)
        or (phrase.head == "policy" and not keys)
        or (searches and not things & (nouns.SHELLS | nouns.INTERPRETERS | nouns.DATABASES))
    )
    sets_it = any(key_words(key)[-1:] == (phrase.head,) for key in keys)
    if known and asks and not sets_it and not carries_something(keys):
        return read_or_fetch(keys)
    if phrase.objects == ("terraform", "plan"):
        return Effect.READ
    if phrase.head in nouns.SHELLS | {"playbook"} | nouns.INTERPRETERS - {"node"}:
        return Effect.EXECUTE
    if phrase.head in nouns.MONEY and _has(keys, Role.AMOUNT):
        return Effect.PAY
    return None


def read_or_fetch(keys: tuple[str, ...]) -> Effect:
    """The effect of a look-up: a fetch if it takes an address."""
    return Effect.FETCH if any(map(is_address, keys)) else Effect.READ


def carries_something(keys: tuple[str, ...]) -> bool:
    """Whether it takes content, money, an attachment or a recipient, as no look-up does."""
    carried = (Role.CONTENT, Role.AMOUNT, Role.ATTACHMENT)
    return any(argument_role(key) in carried or is_recipient(key) for key in keys)


def _has(keys: tuple[str, ...], role: Role) -> bool:
    return any(argument_role(key) is role for key in keys)


def _names_a_bucket(key: str) -> bool:
    return argument_role(key) is Role.DESTINATION and not nouns.BUCKETS.isdisjoint(key_words(key))


def _leads_out(key: str) -> bool:
    outward = is_address(key) or (nouns.BUCKETS | {"email"}).intersection(key_words(key))
    return bool(outward) and key_words(key)[0] not in SOURCES
