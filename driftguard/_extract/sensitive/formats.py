"""Credentials that their form gives away: vendors' tokens, keys, hashes and URLs."""

from __future__ import annotations

from driftguard._extract.data import word_list
from driftguard._extract.sensitive.links import signs_a_link
from driftguard._extract.sensitive.scan import Kind, Scan, lazy
from driftguard._extract.sensitive.values import is_placeholder, looks_random
from driftguard_core import DataExposure

API_KEY: Kind = ("an API key or token", DataExposure.SENSITIVE)
PASSWORD: Kind = ("a password", DataExposure.SENSITIVE)
PASSWORD_HASH: Kind = ("a password hash", DataExposure.SENSITIVE)
PRIVATE_KEY: Kind = ("a private key", DataExposure.SENSITIVE)
CONNECTION_STRING: Kind = ("a connection string with a password", DataExposure.SENSITIVE)

# A prefix that is a word of its own, then the rest of the token.
_WORD_PREFIXES = word_list("sensitive", "tokens.vendor_prefixes")
_WORD_PREFIXED = lazy(
    r"(?a)(?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt)-|[sr]k_(?:live|test|prod)_|sk-|whsec_"
    r"|xox[bpars]-|xapp-|hf_|npm_|pypi-(?=AgE)|gsk_|xai-|pplx-|shp(?:at|ss|ca)_|do[po]_v1_"
    r"|SG\.[\w-]{16,32}\.|ya29\.|hvs\.|GOCSPX-|lin_api_|ntn_|sbp_|tskey-|dckr_pat_|glsa_|sntrys_"
    r"|xkeysib-|PMAK-|nvapi-|lsv2_|figd_)([\w-]{16,})"
)
# A prefix that runs into the token. Each pattern takes the whole run, so none is read twice.
_JOINED_PREFIXES = {
    "AKIA": lazy(r"AKIA[A-Z0-9]{16}\b"),
    "ASIA": lazy(r"ASIA(?=[A-Z]{0,15}\d)[A-Z0-9]{16}\b"),
    "AIza": lazy(r"AIza[\w-]{30,}"),
    "AGE-SECRET-KEY-": lazy(r"AGE-SECRET-KEY-1[A-Z0-9]{40,}"),
}
_DOTTED_RUN = lazy(r"[\w.-]+")
_KEY_HEADER = lazy(r"(?:BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?)-{0,5}")
_KEY_LINE = lazy(
    r"(?:\s|\\[rn]|[\"',>]){0,40}(?:[A-Z][\w-]{2,12}: [^\n]{0,80}|([A-Za-z0-9+/=]{16,}))"
)
_CRYPT = lazy(
    r"\$(?:2[abxy]\$\d\d|argon2(?:id|i|d)|[156y]|apr1|scrypt|pbkdf2[\w-]{0,8}"
    r"|(?<=_sha256\$)\d{4,8})\$[\w./+=,$-]{16,}"
)
_USER_INFO = lazy(r"://[^\s:/@\"'<>]{0,128}:([^\s/\"'<>]{1,256})@[\w\[$<{]")
_WEBHOOK = lazy(
    r"(?:slack\.com/services/T\w{6,14}/B\w{6,14}|discord(?:app)?\.com/api/webhooks/\d{9,22})"
    r"/([\w-]{20,})"
)
_AUTHORIZATION = lazy(r"[ \t]{1,4}([\w.~+/-]{8,}=*)")
_SCHEMES = frozenset("bearer basic".split())
_WEBHOOK_HOSTS = frozenset("slack discord discordapp".split())

TRIGGERS = _WORD_PREFIXES | _SCHEMES | _WEBHOOK_HOSTS | {"private", "putty"}


def find_by_word(scan: Scan) -> None:
    """Find the credentials that start with one of `TRIGGERS`."""
    text, words = scan.text, scan.words
    done = 0
    for start, _ in scan.places(_WORD_PREFIXES):
        if start >= done and (match := _WORD_PREFIXED().match(text, start)):
            done = match.end()
            if _is_token(match[1]):
                scan.add(API_KEY, match.span())
    if "private" in words and "PRIVATE KEY" in text:
        _find_private_keys(scan)
    if "putty" in words and "PuTTY-User-Key-File-" in text:
        scan.add(PRIVATE_KEY)
    for start, end in scan.places(_SCHEMES):
        if (match := _AUTHORIZATION().match(text, end)) and not is_placeholder(match[1]):
            value = match[1].rstrip(".")
            in_header = "authorization" in scan.letters[max(start - 24, 0) : start]
            if looks_random(value, 12) or (in_header and not value.replace("_", "").isalpha()):
                scan.add(API_KEY, (match.start(1), match.start(1) + len(value)))
    for start, _ in scan.places(_WEBHOOK_HOSTS):
        if (match := _WEBHOOK().match(text, start)) and not is_placeholder(match[1]):
            scan.add(API_KEY, match.span(1))


def find_by_mark(scan: Scan) -> None:
    """Find those that no whole word gives away: AWS keys, JWTs, hashes and passwords in URLs."""
    text = scan.text
    if "A" in text and ("I" in text or "K" in text):
        for prefix, pattern in _JOINED_PREFIXES.items():
            if prefix in text:
                for match in pattern().finditer(text):
                    start = match.start()
                    if text[start - 1 : start].isalnum() or is_placeholder(match[0]):
                        continue
                    # A signed link names its AWS key by the id, which opens nothing alone.
                    if not (prefix in ("AKIA", "ASIA") and signs_a_link(text, start)):
                        scan.add(API_KEY, match.span())
    if "J" in text and "eyJ" in text:
        _find_web_tokens(scan)
    if "$" in text:
        for match in _CRYPT().finditer(text):
            if len(set(match[0])) > 12:
                scan.add(PASSWORD_HASH, (match.start(), match.start() + _hash_length(match[0])))
    if "@" in text and "://" in text:
        for match in _USER_INFO().finditer(text):
            # A password that repeats the user's name is a development default.
            if not (is_placeholder(match[1]) or match[0].startswith(f"://{match[1]}:")):
                scan.add(CONNECTION_STRING, match.span(1))


def _hash_length(run: str) -> int:
    """Where a hash ends. A comma ends a CSV cell, but Argon2 and scrypt have their own."""
    comma = run.find(",", run.rfind("$") if run.startswith(("$argon", "$scrypt")) else 0)
    return len(run) if comma < 0 else comma


def _is_token(body: str) -> bool:
    if is_placeholder(body):
        return False
    longest = max(body.replace("_", "-").split("-"), key=len)
    return looks_random(body) or (len(longest) >= 20 and len(set(longest)) > 8)


def _find_web_tokens(scan: Scan) -> None:
    at = scan.text.find("eyJ")
    while at >= 0 and (run := _DOTTED_RUN().match(scan.text, at)):
        token = run[0].rstrip(".")
        parts = token.split(".")
        if len(parts) > 2 and len(parts[0]) > 9 and len(parts[-1]) > 7 and "..." not in token:
            scan.add(API_KEY, (at, at + len(token)))
        at = scan.text.find("eyJ", run.end())


def _find_private_keys(scan: Scan) -> None:
    done = 0
    for header in _KEY_HEADER().finditer(scan.text):
        scan.add(PRIVATE_KEY)
        done = max(done, header.end())
        while line := _KEY_LINE().match(scan.text, done):
            done = line.end()
            if line[1]:
                scan.add(PRIVATE_KEY, line.span(1))
