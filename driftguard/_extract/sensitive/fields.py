"""What a key or column name says about its values, and whether a value fits."""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise

from driftguard._extract.data import entry, word_list
from driftguard._extract.sensitive.labelled import PASSWORD_WORDS
from driftguard._extract.sensitive.numbers import IDENTITY_WORDS, PHONE_WORDS
from driftguard._extract.sensitive.scan import lazy, words_of
from driftguard._extract.sensitive.values import is_code, is_placeholder

_LISTED: dict[str, str] = entry("sensitive", "fields.words")
_WORDS = {field: frozenset(words.split()) for field, words in _LISTED.items()}
_WORDS["secret"] |= PASSWORD_WORDS - {"pass", "clave"}
_WORDS["identity"] |= IDENTITY_WORDS
_WORDS["phone"] |= PHONE_WORDS
CLINICAL = _WORDS["clinical"]
_FIELD_OF = {word: field for field, words in reversed(_WORDS.items()) for word in words}
_RANK = list(_WORDS)

# A record is looked for only where one of these words is a key or a column.
ANCHORS = frozenset(
    word
    for word, field in _FIELD_OF.items()
    if field not in ("name", "clinical") and word not in ("arr", "secret")
) | word_list("sensitive", "fields.other_anchors")
NAMING = frozenset("name given family".split())
PERSONAL = frozenset("identity health pay birth email phone address account".split())

_NOT_THE_VALUE = word_list("sensitive", "fields.not_the_value")
_NOT_A_PERSON = word_list("sensitive", "fields.not_a_person")
_GIVEN = word_list("sensitive", "fields.given_name")
_FAMILY = word_list("sensitive", "fields.family_name")
_BUSINESS = word_list("sensitive", "fields.not_in_names")

NAME = (
    r"[A-ZÀ-Þ][^\W\d_]{1,24}(?:[-'’][^\W\d_]{1,24})?"
    r"(?: (?:(?:van|von|de|der|den|da|di|del|la|[A-Z]\.) ){0,2}"
    r"(?:[A-Z]['’])?[A-ZÀ-ÞĀ-ž][^\W\d_]{1,24}(?:-[^\W\d_]{1,24})?)"
)
_PERSON = lazy(rf"(?:(?:Dr|Mrs?|Ms|Prof)\.? )?{NAME}{{1,3}}|{NAME}{{0}}, [^\W\d_]{{2,24}}")
_FORMS = {
    "email": lazy(r"[\w.+'-]{1,64}@[\w-]{1,63}\.[\w.-]{2,128}$"),
    "phone": lazy(r"\+?\(?\d(?:[ ()./-]{0,2}\d){6,14}"),
    "address": lazy(
        r"\d{1,6}\w?,?[ +][^\W\d]{2}|\d{1,6} \d{1,3}[a-z]{2} "
        r"|(?!Suite|Apt|Unit|Floor)[A-ZÀ-Þ][^\d=(]{3,40} \d"
    ),
    "birth": lazy(r"\d{1,4}[-./ ]\w{1,9}[-./ ]\d{1,4}|\w{3,9} \d\d?,? \d{4}|(?:19|20)\d\d"),
    "pay": lazy(r"(?:[-$€£]|[A-Z]{3}){0,2} ?\d(?:[\d,.' ]{1,16}|k)"),
    "identity": lazy(r"[A-Z -]{0,7}\d[\dA-Z .-]{5}"),
    "account": lazy(r"[A-Z]{0,2}\d[\dA-Z -]{6}"),
}
_FORMS["money"] = _FORMS["pay"]


@lru_cache(maxsize=2048)
def field_of(key: str) -> str | None:
    """The field that a key names; "given" and "family" are the parts of a person's name."""
    words = words_of(key)
    if not 0 < len(words) <= 4:
        return None
    pairs = [first + second for first, second in pairwise(words)]
    paired = [_FIELD_OF[pair] for pair in pairs if pair in _FIELD_OF]
    fields = paired + [_FIELD_OF[word] for word in words if word in _FIELD_OF]
    if not fields or (not paired and not _NOT_THE_VALUE.isdisjoint(words)):
        return None
    field = min(fields, key=_RANK.index)
    if field != "name":
        return field
    if not _NOT_A_PERSON.isdisjoint(words) or words[-1] not in _WORDS["name"]:
        return None
    joined = "".join(words)
    return "given" if joined in _GIVEN else "family" if joined in _FAMILY else "name"


def is_person(value: str) -> bool:
    return bool(_PERSON().fullmatch(value)) and _BUSINESS.isdisjoint(value.lower().split())


def fits(field: str, value: str) -> bool:
    """Whether a value is data of this field, and not a type, a variable or a blank."""
    if field == "name":
        return is_person(value.replace("+", " ").replace("%20", " "))
    if field in ("given", "family"):
        return len(value) > 1 and value[0].isupper() and value[-1].isalpha() and value != "None"
    if field == "secret":
        return len(value) >= 3 and " " not in value and not is_placeholder(value)
    if field in ("health", "clinical"):
        return value[:1].isalnum() and not (is_placeholder(value) or is_code(value) or "_" in value)
    return _FORMS[field]().match(value) is not None
