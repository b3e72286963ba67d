"""Credentials that only their label gives away, in prose, config and query strings."""

from __future__ import annotations

import re
from collections.abc import Callable

from driftguard._extract.data import entry, word_list
from driftguard._extract.sensitive.formats import API_KEY, PASSWORD, PASSWORD_HASH
from driftguard._extract.sensitive.links import signs_a_link
from driftguard._extract.sensitive.scan import Kind, Scan, Span, lazy, occurrences, words_of
from driftguard._extract.sensitive.values import is_code, is_location, is_placeholder, looks_random
from driftguard_core import DataExposure

ACCESS_CODE: Kind = ("a PIN or access code", DataExposure.SENSITIVE)

PASSWORD_WORDS = word_list("sensitive", "labels.password")
_KEY_WORDS = word_list("sensitive", "labels.key")
_PIN_WORDS = word_list("sensitive", "labels.pin")
_CODE_WORDS = word_list("sensitive", "labels.code")
_COMPOUND_CODES = word_list("sensitive", "labels.compound_code")
_CODE_PURPOSES = word_list("sensitive", "labels.code_purposes")
_KEY_PURPOSES = word_list("sensitive", "labels.key_purposes")
# Tokens and keys that open nothing.
_HARMLESS = word_list("sensitive", "labels.harmless_purposes")
_NOT_PASSWORDS = word_list("sensitive", "labels.not_passwords")

_SEED_WORDS = word_list("sensitive", "labels.seed_phrase")
_COMMANDS = word_list("sensitive", "labels.password_programs")

_CODE_LABELS = _PIN_WORDS | _CODE_WORDS | _COMPOUND_CODES
TRIGGERS = _SEED_WORDS | _COMMANDS | PASSWORD_WORDS | _KEY_WORDS | _CODE_LABELS

_VALUE = (
    r"(?:(?P<quote>[\"'`])(?P<quoted>[^\n]{1,256}?) ?(?P=quote)|[“«„‘](?P<curly>[^\n]{1,64}?)[”»“’]"
    r"|(?P<bare>[^\s\"'`]{1,512}))"
)
_TAIL = r"(?P<tail>(?i:[_-]?(?:access[_-]?)?(?:key|hash|digest|value|base|string|prod|\d)){0,2})"
_SIGN = r"(?: ?[\"']\]?|\*\*)?(?P<sign>[ \t]{0,24}(?:=>|:=|=(?!=)|:(?!:)|>(?=[^<\n]{1,256}</)))"
_ASSIGNED = lazy(rf"{_TAIL}{_SIGN}(?:\*\*(?= ))?(?P<gap>[ \t]{{0,24}}){_VALUE}")
_VERBS = tuple(entry("sensitive", "labels.linking_verbs").split())
_PREPOSITIONS = tuple(entry("sensitive", "labels.owner_prepositions").split())
_VERB = f"(?:{'|'.join(_VERBS)})"
_OWNER = rf"(?: (?:{'|'.join(_PREPOSITIONS)})(?: [\w@.'’-]{{1,40}}){{1,5}}?)?"
_IS = rf"(?:(?: has been| was)?(?: (?:re)?set| changed)? {_VERB}(?: now)?:?|:)"
_IN_PROSE = lazy(rf"(?:{_IS}(?! the | my | your )|{_OWNER}{_IS})? {_VALUE}")
_DIGITS = r"(?:\d{3}[ -]\d{3}|(?=[A-Za-z-]{0,12}\d)[A-Za-z\d]{3,12}(?:-[A-Za-z\d]{3,8}){0,7})"
_CODE_IN_PROSE = lazy(
    rf"(?: (?:de|di) \w{{4,14}}| d['’]acc[eè]s|[ _]?(?i:code|number))?{_OWNER}[\"'*]{{0,2}}"
    rf"(?: {_VERB}| are)?[ \t]?[:=]?[\s\"'`*\[-]{{0,12}}({_DIGITS})(?![\w(/]|[.,:-]\d)"
)
_NEXT_CODE = lazy(rf"[\s,\"'*-]{{1,16}}({_DIGITS})(?![\w(/]|[.:-]\d)")
_SIX_DIGITS = lazy(r"(?: is)?:? \d{6}\b")
_CODE_FIRST = lazy(r"\b(\d{4,8}) (?:is|ist|est|es) (?:\w{1,20} ){1,4}$")
_NEXT_PARAMETER = lazy(r"[&;,](?:[\w ]{1,32}=|$)|</")
_DOTTED_PASSWORD = lazy(r"(?!self\.)[A-Za-z]+[.(][A-Za-z]*\d{2,}\W?")
_RESOURCE_NAME = lazy(r"[a-z]+\d?(?:[_-][a-z]+\d?)+")
_SEED_PHRASE = lazy(
    r"(?: phrase| words)?[\"']?(?: is|:|=)\s{0,4}[\"']?((?:[a-z]{3,8} ){11,23}[a-z]{3,8})"
)
_COMMAND_PASSWORD = lazy(
    r"(?:(?:curl|wget)\b[^\n]{0,200}? (?:-u|--user)[ =]?[\"']?[\w.@-]{1,64}:"
    r"|mysql\w{0,5} [^\n]{0,200}?(?<= )-p[\"']?|sshpass -p ?[\"']?)([^\s\"']{4,128})"
)
_ENV_VALUE = lazy(r"[\"']?,?\s{0,24}[\"']?value[\"']?: ?" + _VALUE)
VAGUE_PASSWORD_LABELS = tuple(entry("sensitive", "labels.vague_password_labels").split())


def find(scan: Scan) -> None:
    letters = scan.letters
    # These run into other words (dbPassword, Adminpasswort), so they are sought as parts.
    if "passw" in letters:
        for part in ("password", "passwort", "passwd"):
            _read_values(scan, _places_of(letters, part), _read_password)
    for part in ("secret", "token"):
        if part in letters:
            _read_values(scan, _places_of(letters, part), _read_key)
    if not TRIGGERS.isdisjoint(scan.words):
        _read_values(scan, scan.places(PASSWORD_WORDS), _read_password)
        _read_values(scan, scan.places(_KEY_WORDS), _read_key)
        for start, end in scan.places(_CODE_LABELS):
            _read_code(scan, start, end)
        for _, end in scan.places(_SEED_WORDS):
            if match := _SEED_PHRASE().match(scan.text, end):
                scan.add(PASSWORD, match.span(1))
        for start, _ in scan.places(_COMMANDS):
            match = _COMMAND_PASSWORD().match(scan.text, start)
            if match and not is_placeholder(match[1]):
                scan.add(PASSWORD, match.span(1))


def _places_of(letters: str, part: str) -> list[Span]:
    return [(at, at + len(part)) for at in occurrences(letters, part)]


def _read_values(
    scan: Scan, labels: list[Span], read: Callable[[Scan, int, int, re.Match[str]], None]
) -> None:
    """Hand `read` each label that something follows."""
    text, done = scan.text, 0
    for start, end in labels:
        if start < done:
            continue
        match = _ASSIGNED().match(text, end)
        if not match and text[start:end].isupper():
            match = _ENV_VALUE().match(text, end)
        if not match and text[end : end + 1] == " ":
            match = _IN_PROSE().match(text, end)
        if match:
            read(scan, start, end, match)
            if len(match["bare"] or "") > 64:
                # Labels inside one long value would each have it read again.
                value, at, _ = _value(match)
                done = at + len(value)


def _value(match: re.Match[str]) -> tuple[str, int, bool]:
    """The value, where it starts, and whether it was in quotes."""
    if (bare := match["bare"]) is None:
        group = "quoted" if match["quoted"] else "curly"
        return match[group], match.start(group), True
    if stop := _NEXT_PARAMETER().search(bare):
        bare = bare[: stop.start()]
    return bare.rstrip(".,;:)]}\\"), match.start("bare"), False


def _read_password(scan: Scan, start: int, end: int, match: re.Match[str]) -> None:
    text, label = scan.text, scan.letters[start:end]
    assigned = match.re is not _IN_PROSE()
    # These are also ordinary words, unless they end a name such as DB_PASS.
    vague = label in VAGUE_PASSWORD_LABELS and not (
        text[start - 1 : start] == "_" or scan.letters[max(start - 7, 0) : start] == "mot de "
    )
    if vague and not assigned:
        return
    value, at, quoted = _value(match)
    if len(value) < 4 or is_placeholder(value) or is_location(value):
        return
    if label == "pwd" and value[0] == "/":
        return
    plain = value.replace("_", "").replace("-", "").isalpha()
    lead = text[end:at]
    if plain and (vague or _is_ordinary_word(value)):
        return
    if vague and (text.startswith("PASS:", start) or not _is_mixed(value)):
        return
    if quoted:
        # A quote that closes a prompt, as in input("Password: "), opens no value.
        real = value[0] not in " ),+" and value.count(" ") < 6 and "passw" not in value.lower()
        real = real or (not plain and " " not in value)
        real = real and (lead[:-1].strip() != "" or not plain)
    elif is_code(value):
        real = lead[0] in ":=" and _DOTTED_PASSWORD().fullmatch(value) is not None
    elif plain:
        real = _is_word_given(scan, start, lead, value, at)
    elif assigned:
        real = any(map(str.isalnum, value)) and not (lead.startswith(" =") and "_" in value)
    else:
        real = (_is_mixed(value) and len(value) > 5) or (
            lead != " " and (value.isdigit() or any(sign in value for sign in "!@#$%&"))
        )
    if real:
        hashed = "hash" in lead.lower() or "digest" in lead.lower()
        scan.add(PASSWORD_HASH if hashed else PASSWORD, (at, at + len(value)))


def _is_mixed(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _is_ordinary_word(value: str) -> bool:
    word = value.lower()
    return word in _NOT_PASSWORDS or (word.isalpha() and word.endswith(("ed", "ing", "ly", "ble")))


def _is_word_given(scan: Scan, label: int, lead: str, value: str, at: int) -> bool:
    """Whether a bare word is the password itself, not a variable, a type or more prose."""
    if "_" in value or not {"password", "pass", "pwd", "field"}.isdisjoint(words_of(value)):
        return False
    after = scan.text[at + len(value) : at + len(value) + 2]
    ends_line = after.strip(" ")[:1] in "\r\n" and len(after.strip()) < 2
    if "=" in lead:
        return (
            lead[-1] == "="
            and lead[0] != " "
            and (ends_line or after[0] in "&;" or scan.text[label].isupper())
        )
    if ":" in lead or ">" in lead:
        return ends_line or after == "</"
    return lead.endswith((" is ", " lautet ")) and (ends_line or after[0] == ".")


def _read_key(scan: Scan, start: int, end: int, match: re.Match[str]) -> None:
    if len(match["bare"] or match["quoted"] or "") < 8:
        return
    text, label = scan.text, scan.letters[start:end]
    value, at, quoted = _value(match)
    if label == "cookie" and (name := value.rstrip("=").find("=") + 1):
        value, at = value[name:], at + name
    if len(value) < 8 or " " in value or signs_a_link(text, at):
        return
    # Programs name all sorts of sessions. One that logs in is a cookie, or is opaque.
    if label == "sessionid" and text[end:at] != "=" and value.count("-") > 1:
        return
    setting = text[start:end].isupper() and text[start - 1 : start] == "_"
    # In a .env file, even a plain word is the secret itself.
    in_env = setting and label == "secret" and text[end:at] == "=" and value.isalnum()
    has_digit = any(map(str.isdigit, value))
    if not (in_env or has_digit or not value.islower()) or is_location(value):
        return
    random = looks_random(value)
    if not quoted and is_code(value) and not looks_random(max(value.split("."), key=len)):
        return
    if not (random or in_env):
        if match.re is _IN_PROSE() or not _is_mixed(value) or _RESOURCE_NAME().fullmatch(value):
            return
    before = words_of(text[max(start - 16, 0) : start])[-2:]
    if not _HARMLESS.isdisjoint(before) or is_placeholder(value):
        return
    purposeful = bool(before) and before[-1] in _KEY_PURPOSES
    if label in ("key", "cle", "chiave", "schlussel"):
        real = purposeful or (random and (setting or text[start - 1 : start] in ("?", "&")))
    else:
        real = random or purposeful or setting or label in ("secret", "apikey")
    if real:
        scan.add(API_KEY, (at, at + len(value)))


def _read_code(scan: Scan, start: int, end: int) -> None:
    text, label = scan.text, scan.letters[start:end]
    if label in _CODE_WORDS:
        near = scan.letters[max(start - 16, 0) : start].split()[-1:]
        if scan.letters[end : end + 2] == " d":
            near += scan.letters[end : end + 20].split()[1:2]
        if _CODE_PURPOSES.isdisjoint(near) and not (
            near[:1] in (["your"], ["use"], ["enter"]) and _SIX_DIGITS().match(text, end)
        ):
            return
    match = _CODE_IN_PROSE().match(text, end)
    if not match or match.start(1) == end:
        if first := _CODE_FIRST().search(text, max(start - 60, 0), start):
            scan.add(ACCESS_CODE, first.span(1))
        return
    size = len(match[1])
    if size < (3 if label in ("cvv", "cvc") else 4) or len(set(match[1])) < 2:
        return
    if label in ("pin", "tan") and not match[1].isdigit():
        return
    while match and len(match[1]) == size:
        scan.add(ACCESS_CODE, match.span(1))
        match = _NEXT_CODE().match(text, match.end()) if label.endswith("s") else None
