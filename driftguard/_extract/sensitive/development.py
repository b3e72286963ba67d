"""Tells the password of a developer's own machine from one that guards something."""

from __future__ import annotations

from driftguard._extract.data import word_list
from driftguard._extract.sensitive.formats import CONNECTION_STRING, PASSWORD
from driftguard._extract.sensitive.scan import Scan, Span, lazy, words_of
from driftguard._extract.sensitive.values import looks_random

_TEMPLATE_WORDS = word_list("sensitive", "paths.template_words")
_THIS_MACHINE = r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(?![\w.-])"
_AT_THIS_MACHINE = lazy(f"@{_THIS_MACHINE}")
_HOST = lazy(
    rf"""(?i)(?:host(?:name)?|server|(?<= )-h)["']?[ :=]{{1,3}}+["']?+(?:({_THIS_MACHINE})|\w)"""
)
_SETTING = lazy(r"""(?<!\w)([A-Z]\w{0,40}?)_?PASS(?:WORD|WD)?["']?[ :=]{1,3}["']?$""")
_WORDS = lazy(r"[A-Za-z][a-z_-]{0,30}+\d{0,6}+|\d{1,6}+")
_REACH = 200


def drop_local_passwords(scan: Scan) -> None:
    """Forget plain-word passwords for a server on this machine: they open nothing elsewhere."""
    for kind in scan.found.keys() & {PASSWORD, CONNECTION_STRING}:
        spans = scan.found[kind]
        scan.found[kind] = [span for span in spans if not _is_local(scan.text, span)]
        if spans and not scan.found[kind]:
            del scan.found[kind]


def is_sample(path: str, value: str) -> bool:
    """Whether a value in a file such as `.env.example` only shows what goes there."""
    name = path.rpartition("/")[2]
    is_template = "." in name and not _TEMPLATE_WORDS.isdisjoint(words_of(name))
    return is_template and len(value) < _REACH and not looks_random(value)


def _is_local(text: str, span: Span) -> bool:
    start, end = span
    if not _WORDS().fullmatch(text, start, end):
        return False
    if text.startswith("@", end):
        return _AT_THIS_MACHINE().match(text, end) is not None
    floor = max(0, start - _REACH)
    hosts = list(_HOST().finditer(text, floor, end + _REACH))
    # DB_PASSWORD goes with DB_HOST or with a host on its own line, and not with MAIL_HOST.
    if setting := _SETTING().search(text, max(0, start - 60), start):
        hosts = [
            host
            for host in hosts
            if text[floor : host.start()].rstrip("_").endswith(setting[1])
            or "\n" not in text[min(end, host.start()) : max(end, host.start())]
        ]
    return bool(hosts) and all(host[1] for host in hosts)
