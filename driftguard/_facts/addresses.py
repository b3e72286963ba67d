"""Values that say where something goes: mail addresses, URLs, hosts and account numbers."""

from __future__ import annotations

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from driftguard._facts.text import digest

_RUN = re.compile(r"(?<![\w.+@%-])[\w+%-]++(?:[.@][\w+-]++)++(?::\d++)?+(?:[/?][^\s\"'<>`|\\]*+)?+")
_SCHEME_HOST = re.compile(r"://([\w-]++)(?![.@:\w-])(/[^\s\"'<>`|\\]*+)?+")
# The shape of an IBAN, with or without its spaces; a wallet; an international phone number.
_ACCOUNT = re.compile(
    r"\b(?:[a-z]{2}\d\d(?:[a-z\d]{0,4}\d{4}[a-z\d]{0,22}+"
    r"|(?:[ -][a-z\d]{4}(?=[ -]\d)|[ -]\d{1,4}){2,8}+)"
    r"|0x[\da-f]{40}|bc1[a-z\d]{25,60})\b|\+\d(?:[ ().-]{0,2}\d){7,14}+"
)
_DIGITS = re.compile(r"\d\d\d")
_SPELLED = re.compile(r" ?[(\[] ?(at|dot|\.) ?[)\]] ?")
_NOT_ALPHANUMERIC = re.compile(r"[^a-z\d]")
_BARE_ENDINGS = frozenset(
    """com org net edu gov io co ai dev app info biz xyz site online shop store tech cloud top link
    uk de fr es it nl eu ch at ca au br ru cn jp in us me tv ly example test invalid""".split()
)
_SECOND_LEVELS = frozenset(("co", "com", "org", "net", "ac", "gov", "edu"))
# Anyone can have a mailbox or a page here, so sharing the domain with the user means nothing.
_SHARED_DOMAINS = frozenset(
    """gmail googlemail outlook hotmail live yahoo icloud aol proton protonmail gmx web mail yandex
    qq zoho fastmail github gitlab githubusercontent amazonaws google dropbox pastebin vercel
    netlify herokuapp ngrok pages workers""".split()
)
_LONGEST_LABEL = 253
_LOOK_ALIKE = str.maketrans("01i5аеорсх", "ollsaeopcx", "-_")


class Kind(IntEnum):
    NAME = 0
    MAIL = 1
    WEB = 2
    ACCOUNT = 3


class Address(NamedTuple):
    kind: Kind
    text: str
    """Normalised: lower case, with no scheme, "www.", query or spacing."""
    host: str = ""

    @property
    def key(self) -> int:
        return digest(self.text)

    @property
    def domain(self) -> str:
        """The part of the host that somebody registered."""
        labels = self.host.split(".")
        size = 3 if len(labels) > 2 and labels[-2] in _SECOND_LEVELS and len(labels[-1]) == 2 else 2
        return self.host if labels[-1].isdigit() else ".".join(labels[-size:])

    @property
    def is_shared(self) -> bool:
        return self.domain.partition(".")[0] in _SHARED_DOMAINS

    @property
    def is_local(self) -> bool:
        return self.host in ("localhost", "0.0.0.0") or (
            self.host.startswith("127.") and self.host.replace(".", "").isdigit()
        )

    def likenesses(self) -> tuple[int, ...]:
        """Keys that a domain shares with its imitations: its skeleton, whole and in parts."""
        return _likenesses(self.domain.partition(".")[0][:_LONGEST_LABEL])


@lru_cache(maxsize=1024)
def _likenesses(label: str) -> tuple[int, ...]:
    name = label.replace("rn", "m").replace("vv", "w")
    parts = name.split("-")[:6]
    forms = [name, *parts, "".join(parts[:-1]), "".join(parts[1:])]
    return tuple(digest("~" + form.translate(_LOOK_ALIKE)) for form in forms if len(form) > 4)


def find_addresses(text: str) -> list[Address]:
    """The addresses in folded text, in order of kind."""
    text = text.lower()
    found = []
    if "at]" in text or "(at)" in text or "dot]" in text or "[.]" in text or "(dot)" in text:
        text = _SPELLED.sub(lambda match: "@" if match[1] == "at" else ".", text)
    if "." in text:
        for piece in text.split():
            if "." in piece[:-1]:
                for match in _RUN.finditer(piece):
                    after_scheme = piece.endswith(("//", ":"), 0, match.start()) and "://" in piece
                    if address := _dotted(match[0], after_scheme):
                        found.append(address)
    if "://" in text:
        for host, path in _SCHEME_HOST.findall(text):
            found.append(Address(Kind.WEB, host + _path(path), host))
    if _DIGITS.search(text):
        for account in _ACCOUNT.findall(text):
            if len(account) > 9:
                found.append(Address(Kind.ACCOUNT, _NOT_ALPHANUMERIC.sub("", account)))
    return found


def as_destinations(value: str) -> list[Address]:
    """A destination argument's addresses; failing any, the value itself is a name."""
    name = value.strip(" '\"#@").lower()
    return find_addresses(value) or ([Address(Kind.NAME, name)] if name else [])


def _dotted(run: str, after_scheme: bool) -> Address | None:
    authority, slash, rest = run.partition("?")[0].partition("/")
    user, at, host = authority.partition(":")[0].rpartition("@")
    ending = host.rpartition(".")[2]
    if at and not after_scheme:
        return Address(Kind.MAIL, f"{user}@{host}", host) if "." in host else None
    numeric = host.count(".") == 3 and host.replace(".", "").isdigit()
    if after_scheme or numeric or ending in _BARE_ENDINGS or host.startswith("www."):
        host = host.removeprefix("www.")
        return Address(Kind.WEB, host + _path(slash + rest), host)
    return None


def _path(path: str) -> str:
    return path.partition("?")[0].partition("#")[0].rstrip("/.,;:!)]}")
