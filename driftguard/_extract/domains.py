"""Who owns a host, by the Public Suffix List."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import TYPE_CHECKING

from driftguard._extract.data import word_list

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_SHARED = word_list("calls", "addresses.shared_domains")


@lru_cache(maxsize=1024)
def site_of(host: str) -> tuple[str, bool]:
    """The part of the host that somebody registered, and whether anyone can be found there."""
    domain = host
    if host.count(".") > 1 and not host.rpartition(".")[2].isdigit():
        if (domain := _suffixes().privatesuffix(host) or "") == "":
            return host, True
    return domain, domain.partition(".")[0] in _SHARED


def is_public_suffix(host: str) -> bool:
    """Whether anyone can register a name under it, as under co.uk or github.io."""
    return "." in host and not host[-1].isdigit() and _suffixes().privatesuffix(host) is None


@cache
def _suffixes() -> PublicSuffixList:
    """Loaded on first use, since most hosts have two labels and need no list."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_encoded_idn=False)
