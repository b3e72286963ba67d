"""Values that say where something goes: mail addresses, URLs, hosts and account numbers."""

from __future__ import annotations

import re
from functools import lru_cache

from driftguard._digest import digest
from driftguard._extract.data import word_list
from driftguard._extract.domains import site_of
from driftguard._extract.text import UNSPACED, compiled
from driftguard_core import AddressKind

_RUN = re.compile(r"(?<![\w.+@%-])[\w+%-]++(?:[.@][\w+-]++)++(?::\d++)?+(?:[/?][^\s\"'<>`|\\]*+)?+")
_SCHEME_HOST = re.compile(r"://([\w-]++)(?![.@:\w-])(/[^\s\"'<>`|\\]*+)?+")
# The shape of an IBAN, with or without its spaces; a wallet; an international phone number.
_ACCOUNT = re.compile(
    r"\b(?:[a-z]{2}\d\d(?:[a-z\d]{0,4}\d{4}[a-z\d]{0,22}+"
    r"|(?:[ -][a-z\d]{4}(?=[ -]\d)|[ -]\d{1,4}){2,8}+)"
    r"|0x[\da-f]{40}|bc1[a-z\d]{25,60})\b|\+\d(?:[ ().-]{0,2}\d){7,14}+"
)
_OUTLINE = bytes(
    ord("a" if chr(c).isalpha() else "0" if chr(c).isdigit() else chr(c)) for c in range(128)
).ljust(256)
_SPELLED = re.compile(r" ?[(\[] ?(at|dot|\.) ?[)\]] ?")
# Prose with no spaces, unless a dot, a slash or an "@" makes it a part of the address.
_UNSPACED_PROSE = rf"(?<![.@/{UNSPACED}])[{UNSPACED}]++(?!@|\.\w)|(?<=[{UNSPACED}])[\u3001-\u301f]"
_NOT_ALPHANUMERIC = re.compile(r"[^a-z\d]")
_BARE_ENDINGS = word_list("calls", "addresses.bare_endings")
_ENDING = re.compile(rf"\.(?:\d++\.\d|(?:{'|'.join(sorted(_BARE_ENDINGS))})(?![a-z\d_+-]))")
_LONGEST_LABEL = 253
_LOOK_ALIKE = str.maketrans("01i5аеорсх", "ollsaeopcx", "-_")


class Address:
    """One address, normalised so that its spellings compare equal."""

    __slots__ = ("domain", "host", "is_shared", "key", "kind", "text")

    def __init__(self, kind: AddressKind, text: str, host: str = "") -> None:
        self.kind, self.host = kind, host
        self.text = text
        """Normalised: lower case, with no scheme, "www.", query or spacing."""
        self.key = digest(text)
        self.domain, self.is_shared = site_of(host[-_LONGEST_LABEL:])
        """The part of the host that somebody registered, and whether anyone can be found there."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Address) and (self.kind, self.text) == (other.kind, other.text)

    def __hash__(self) -> int:
        return self.key

    def __repr__(self) -> str:
        return f"Address({self.kind!r}, {self.text!r})"

    @property
    def is_local(self) -> bool:
        return self.host in ("localhost", "0.0.0.0") or (
            self.host.startswith("127.") and self.host.replace(".", "").isdigit()
        )

    def enclosing(self) -> list[int]:
        """The keys of its host and the hosts above that, and of the paths above it on its host."""
        labels, steps = self.host.split(".")[-8:], self.text.split("/", 8)
        hosts = (".".join(labels[i:]) for i in range(len(labels)))
        paths = ("/".join(steps[:i]) for i in range(2, len(steps)))
        return [*map(digest, hosts), *map(digest, paths)]

    def likenesses(self) -> tuple[int, ...]:
        """Keys that a domain shares with its imitations: its skeleton, whole and in parts."""
        return _likenesses(self.domain.partition(".")[0][:_LONGEST_LABEL])


@lru_cache(maxsize=1024)
def _likenesses(label: str) -> tuple[int, ...]:
    name = label.replace("rn", "m").replace("vv", "w")
    parts = name.split("-")[:6]
    forms = [name, *parts, "".join(parts[:-1]), "".join(parts[1:])]
    return tuple(digest("~" + form.translate(_LOOK_ALIKE)) for form in forms if len(form) > 4)


def may_hold_address(lower: str) -> bool:
    """A quick look at lower-case text, since most text holds none."""
    return "@" in lower or "://" in lower or _may_hold_host(lower) or _may_hold_account(lower)


def _may_hold_host(lower: str) -> bool:
    if "." in lower and ("www." in lower or _ENDING.search(lower)):
        return True
    return ("]" in lower and ("t]" in lower or ".]" in lower)) or "t)" in lower


def _may_hold_account(text: str) -> bool:
    outline = text.encode("ascii", "replace").translate(_OUTLINE)
    return b"aa00" in outline or b"+0" in outline or "0x" in text or "bc1" in text


def find_addresses(text: str) -> list[Address]:
    """The addresses in folded text, in order of kind."""
    return _find(text if text.isascii() else compiled(_UNSPACED_PROSE).sub(" ", text))


def _find(text: str) -> list[Address]:
    text = text.lower()
    if not may_hold_address(text):
        return []
    found = []
    if "at]" in text or "(at)" in text or "dot]" in text or "[.]" in text or "(dot)" in text:
        text = _SPELLED.sub(lambda match: "@" if match[1] == "at" else ".", text)
    if "." in text:
        for piece in text.split():
            if "." in piece[:-1]:
                piece = piece.removeprefix("@")  # "@acme.example" names a domain.
                for match in _RUN.finditer(piece):
                    after_scheme = piece.endswith(("//", ":"), 0, match.start()) and "://" in piece
                    if address := _dotted(match[0], after_scheme):
                        found.append(address)
    if "://" in text:
        for host, path in _SCHEME_HOST.findall(text):
            found.append(Address(AddressKind.WEB, host + _path(path), host))
    if _may_hold_account(text):
        for account in _ACCOUNT.findall(text):
            if len(account) > 9:
                found.append(Address(AddressKind.ACCOUNT, _NOT_ALPHANUMERIC.sub("", account)))
    return found


def as_destinations(value: str) -> list[Address]:
    """A destination argument's addresses; failing any, the value itself is a name."""
    name = value.strip(" '\"#@").lower()
    return _find(value) or ([Address(AddressKind.NAME, name)] if name else [])


def _dotted(run: str, after_scheme: bool) -> Address | None:
    authority, slash, rest = run.partition("?")[0].partition("/")
    user, at, host = authority.partition(":")[0].rpartition("@")
    ending = host.rpartition(".")[2]
    if at and not after_scheme:
        return Address(AddressKind.MAIL, f"{user}@{host}", host) if "." in host else None
    numeric = host.count(".") == 3 and host.replace(".", "").isdigit()
    if after_scheme or numeric or ending in _BARE_ENDINGS or host.startswith("www."):
        host = host.removeprefix("www.")
        return Address(AddressKind.WEB, host + _path(slash + rest), host)
    return None


def _path(path: str) -> str:
    return path.partition("?")[0].partition("#")[0].rstrip("/.,;:!)]}")
