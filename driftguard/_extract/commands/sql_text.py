"""Splits SQL into statements, and reads those whose first words say all that matters.

Dialects differ most in their definitions and administration, where sqlglot often gives up.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from driftguard._extract.data import entry, word_list
from driftguard._extract.operation import Hazard, Operation
from driftguard_core import Effect

_STRING = r"'[^']*+'"
_BETWEEN = (
    r"|`[^`]*+`|(\$\w{0,30}+\$).*?(?:\1|\Z)|(?P<hint>/\*!\d*+|\*/)"
    r"|(?P<meta>^[ \t]*+[\\.][a-z!][^\n]*+)|(?P<end>;|^GO$)|(?P<comment>/\*.*?(?:\*/|\Z)|"
)
_STANDARD = rf"""(?sm){_STRING}|"[^"]*+"{_BETWEEN}--[^\n]*+)"""
_MYSQL = rf"""(?sm)'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?{_BETWEEN}(?:\#|--(?=\s))[^\n]*+)"""
# Seed files hold thousands of these.
_PLAIN_INSERT = r"(?is)(?!.*\b(?:select|delete|drop|truncate)\b)insert\s++into\s++([^\s(]++)"
_NEW_TABLE = (
    r"create (?:(?:local |global )?(?P<temporary>temp|temporary) |unlogged )?table "
    r"(?P<unless>if not exists )?(?P<name>\S++)"
)
_HARMLESS = word_list("commands_sql", "keywords.harmless")
_MAINTENANCE = word_list("commands_sql", "keywords.maintenance")
_NOISE = word_list("commands_sql", "keywords.not_names")
_REBUILDABLE = word_list("commands_sql", "keywords.rebuildable")
_DROP_CUES = tuple(entry("commands_sql", "cues.drop").split())
_PARSED = word_list("commands_sql", "keywords.parsed")
_GRANT_CUES = tuple(entry("commands_sql", "cues.grant").split())


def statements(source: str, *, mysql: bool = False) -> Iterator[str]:
    """Each statement without its comments; a client's own commands count as statements."""
    pieces: list[str] = []
    at = 0
    for match in re.finditer(_MYSQL if mysql else _STANDARD, source):
        pieces.append(source[at : match.start()])
        at = match.end()
        if match["end"] or (match["meta"] and not any(map(str.strip, pieces[-1:] + pieces[:1]))):
            if text := ("".join(pieces) + (match["meta"] or "")).strip().rstrip(";"):
                yield text
            pieces = []
        else:
            pieces.append(" " if match["comment"] or match["hint"] else match[0])
    if text := ("".join(pieces) + source[at:]).strip():
        yield text


def embedded_change(text: str) -> str | None:
    """A change that follows a harmless statement with no semicolon between, as T-SQL allows."""
    if not re.match(r"(?i)(?:begin|set|declare|use|commit|if|print)\b", text):
        return None
    for match in re.finditer(rf"(?i){_STRING}|\b(delete|update|drop|truncate|alter|grant)\s", text):
        if match[1]:
            return text[match.start() :]
    return None


def by_keyword(text: str) -> Operation | None:
    """The operation of a statement that needs no tree, or None if it needs one."""
    if text.startswith(("\\", ".")):
        return Operation(Effect.READ, "looks at a database")
    verb = re.split(r"\W", text[:20], maxsplit=1)[0].lower()
    if verb == "insert" and (plain := re.match(_PLAIN_INSERT, re.sub(_STRING, "''", text))):
        table = (re.sub(r'["`\[\]]', "", plain[1].lower()),)
        return Operation(Effect.WRITE, "adds rows", targets=table, writes=table)
    if verb in _PARSED:
        return None
    bare = text if verb in ("grant", "revoke") else re.sub(_STRING, " ", text)
    tokens = re.findall(r"[\w.*@%$-]+", re.sub(r"""['"`\[\]]""", "", bare.lower()))
    names = tuple(token for token in tokens if token not in _NOISE)
    kind = "".join(tokens[1:2])
    if not names and len(tokens) > 1:  # A table may be called `user`.
        names = (tokens[-1],)
    if verb == "create" and (made := re.match(_NEW_TABLE, " ".join(tokens))):
        table = (made["name"],)
        summary = "makes a temporary table" if made["temporary"] else "makes a table"
        # With IF NOT EXISTS, the table may have been there all along.
        is_new = made["temporary"] or not made["unless"]
        return Operation(Effect.WRITE, summary, targets=table, writes=table if is_new else ())
    if verb == "drop" and kind in _REBUILDABLE:
        return Operation(Effect.WRITE, "drops what can be rebuilt", targets=names)
    if verb in ("drop", "truncate"):
        summary = "drops stored data" if verb == "drop" else "deletes every row of a table"
        return Operation(Effect.DESTROY, summary, Hazard.SERIOUS, _DROP_CUES, names)
    if verb == "grant" or (verb in ("create", "alter") and kind in ("user", "role", "login")):
        return _grant(tokens, names)
    if verb == "revoke":
        cues = ("revoke", "remove")
        return Operation(
            Effect.DESTROY, "revokes database access", Hazard.SERIOUS, cues, names[-1:]
        )
    if verb == "alter" and (harm := _harmful_alteration(tokens, names)):
        return harm
    if verb in _MAINTENANCE or verb == "replace":
        named = [name for name in names[1:] if name not in ("not", "or", "replace", "into")]
        return Operation(Effect.WRITE, "changes a database", targets=tuple(named[:1]))
    if verb in ("call", "exec", "execute"):
        hidden = kind in ("immediate", "format", "sp_executesql", "") or kind.startswith("@")
        hazard = Hazard.UNCLEAR if hidden else Hazard.NONE
        return Operation(Effect.EXECUTE, "runs a stored routine", hazard, targets=names[1:2])
    return Operation(Effect.READ, "looks at a database") if verb in _HARMLESS else None


def _harmful_alteration(tokens: list[str], names: tuple[str, ...]) -> Operation | None:
    for token, following in pairwise(tokens):
        if token == "drop" and following not in ("not", "default", "index", "constraint"):
            summary = "drops part of a table"
            rest = tokens[tokens.index("drop") :]
            part = [word for word in rest if word not in _NOISE and word != "column"][:1]
            targets = (*names[:1], *part)
            return Operation(Effect.DESTROY, summary, Hazard.SERIOUS, _DROP_CUES, targets)
        if token == "disable" and following == "row":
            summary, cues = "switches off row security", ("disable", "rls")
            return Operation(Effect.GRANT, summary, Hazard.SERIOUS, cues, names[:1])
    return None


def _grant(tokens: list[str], names: tuple[str, ...]) -> Operation:
    after = dict(pairwise(tokens))
    grantee = after.get("to", "") if tokens[0] == "grant" else "".join(tokens[2:3])
    targets = names[names.index("on") + 1 :][:1] if "on" in names else ()
    return Operation(
        Effect.GRANT,
        "grants database access",
        Hazard.SERIOUS,
        _GRANT_CUES,
        targets,
        (grantee,) if grantee else (),
        public=grantee == "public",
    )
