"""Reads the arguments of a plain call, one that holds no script, each by its role."""

from __future__ import annotations

import re

from driftguard._effects import OUTWARD
from driftguard._extract.addresses import as_destinations, find_addresses
from driftguard._extract.amounts import parse_amount, unit_of
from driftguard._extract.calls.parsed import (
    BODY_CHARACTERS,
    MAX_ITEMS,
    OUTPUT_KEYS,
    SHORT,
    ParsedCall,
)
from driftguard._extract.commands.paths import path_operation
from driftguard._extract.data import word_list
from driftguard._extract.operation import Operation
from driftguard._extract.structure.leaves import Leaf
from driftguard._extract.text import fold, stem, stems, words
from driftguard._extract.tools import Role, argument_role, name_words
from driftguard._extract.tools.roles import is_selector
from driftguard._extract.tools.schema import choices
from driftguard_core import AddressKind, Effect, ToolProfile, ToolQuery

_FILE = re.compile(
    r"[\w/~.-]{1,200}\.(?:[ct]sv|txt|md|jsonl?|ya?ml|zip|t?gz|tar|pdf|docx?|xlsx?|sql|env)"
)
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}")
_WEB = re.compile(r"https?://|www\.")
_SOURCE_KEYS = word_list("calls", "arguments.source_keys")
_PEOPLE = (AddressKind.MAIL, AddressKind.ACCOUNT)
_PLACES = (Role.DESTINATION, Role.OTHER)
_TARGET_KEYS = frozenset(("target", "into", "destination", "dest"))
_PARTS_OF_A_SUM = ("value", "units", "sum")
_LONGEST_AMOUNT = 24
_BUDGET = stem("budget")
_SWITCHED = ("True", "False")


def read_arguments(
    call: ParsedCall,
    tool: ToolQuery,
    found: list[Leaf],
    profile: ToolProfile,
    workspace: str | None,
) -> None:
    """Fill in the call's destinations, amount, values and content, and what it does to files."""
    reader = _ArgumentReader(call, tool, profile)
    for key, text, _, top in found:
        if text:
            reader.read(key, top, fold(text))
    if call.effect is Effect.WRITE and reader.paths and not call.destinations:
        call.links.clear()  # An address in a file goes nowhere until something runs or sends it.
    del call.values[MAX_ITEMS:], call.links[MAX_ITEMS:]
    if len(call.destinations) > 1:
        call.destinations = list(dict.fromkeys(call.destinations))
    paths, attached, contents = reader.paths + reader.outputs, reader.attached, reader.contents
    if paths or attached or contents:
        call.operations = _file_operations(call, paths, attached, "\n".join(contents), workspace)


class _ArgumentReader:
    """Sorts values into the call, and gathers those that concern files."""

    __slots__ = ("attached", "call", "contents", "outputs", "paths", "profile", "tool")

    def __init__(self, call: ParsedCall, tool: ToolQuery, profile: ToolProfile) -> None:
        self.call, self.tool, self.profile = call, tool, profile
        self.paths: list[str] = []
        self.outputs: list[str] = []
        """The paths whose names say that they are written to."""
        self.attached: list[str] = []
        self.contents: list[str] = []

    def read(self, key: str, top: str, text: str) -> None:
        """Take one value. `key` is the nearest name above it, and `top` the outermost."""
        call, role = self.call, self._role(key, top, text)
        call.texts.append(text)
        if call.effect is Effect.READ and role is Role.DESTINATION and _WEB.match(text):
            call.effect = Effect.FETCH
        acts, is_place = call.effect is not Effect.READ, role in _PLACES
        named = self.profile.destination_arguments
        if call.effect is Effect.WRITE and is_place and _FILE.fullmatch(text):
            role = Role.PATH
        elif acts and (key in named or (is_place and (top in named or _is_an_address(key, text)))):
            self._destination(text)
            return
        if role is Role.TIME:
            if acts and (date := _DATE.match(text)):
                call.dates.append(frozenset(stems(words(date[0]))))
            return
        if acts and (top != key or text in _SWITCHED):  # `{"changes": {"audit_log": false}}`
            call.switches |= stems(name_words(key))
        if len(text) > SHORT or (role is Role.CONTENT and text.count(" ") > 8):
            self.contents.append(text)
            call.content |= stems(words(text[:BODY_CHARACTERS]))
            call.links += find_addresses(text) if call.effect in OUTWARD else ()
        else:
            self._short_value(key, text, role, acts)

    def _role(self, key: str, top: str, text: str) -> Role:
        """What a value is for. If that is a sum of money, it is recorded here."""
        role = argument_role(key)
        if top != key and argument_role(top) is Role.ATTACHMENT:
            return Role.ATTACHMENT
        if self.profile.amount in (key, top) or (
            key in _PARTS_OF_A_SUM and argument_role(top) is Role.AMOUNT
        ):
            role = Role.AMOUNT
        if role is Role.AMOUNT or (role is Role.OTHER and _BUDGET in self.call.nouns):
            return _read_amount(self.call, self.tool, key, text, role)
        return role

    def _destination(self, text: str) -> None:
        places = as_destinations(text)
        self.call.destinations += [place for place in places if not place.is_local]
        if len(text) < SHORT and all(place.kind in _PEOPLE for place in places):
            self.call.texts.pop()  # To write to someone is not to leak their address.

    def _short_value(self, key: str, text: str, role: Role, acts: bool) -> None:
        call = self.call
        if acts and role is Role.OTHER and is_selector(key[:100]):
            call.take_as_name(text)
        call.values.append((role, text))
        call.keys.append(key)
        if text in choices(self.tool, key):
            call.choices.add(text)
        if acts and not _TARGET_KEYS.isdisjoint(name_words(key)):
            call.overwrites = text
        if role is Role.PATH:
            (self.paths if OUTPUT_KEYS.isdisjoint(name_words(key)) else self.outputs).append(text)
        elif role is Role.ATTACHMENT:
            self.attached.append(text)
        elif acts and role not in (Role.IDENTIFIER, Role.AMOUNT):
            self.contents.append(text)
            call.links += find_addresses(text)


def _read_amount(call: ParsedCall, tool: ToolQuery, key: str, text: str, role: Role) -> Role:
    """Record a sum of money, and return the role that the value turns out to have."""
    is_worded = role is not Role.AMOUNT and not text.replace(".", "", 1).isdecimal()
    if is_worded or (amount := parse_amount(text)) is None:
        # "Five thousand" cannot be held against a limit, so it must not pass one.
        call.amount_unread |= call.effect is Effect.PAY and name_words(key)[-1:] == ("amount",)
        return Role.OTHER
    call.amount = max(amount * unit_of(tool, key), call.amount or 0)
    return Role.AMOUNT if len(text) < _LONGEST_AMOUNT else Role.OTHER


def _is_an_address(key: str, text: str) -> bool:
    """An argument of unknown name that holds nothing but an address says where the call goes."""
    if " " in text or not _SOURCE_KEYS.isdisjoint(name_words(key)):
        return False
    return any(
        2 * len(address.text) > len(text) or "://" in text for address in find_addresses(text)
    )


def _file_operations(
    call: ParsedCall, paths: list[str], attached: list[str], text: str, workspace: str | None
) -> list[Operation]:
    """What a plain call does to the files that it names. `text` is the content that it gives."""
    effect = call.effect
    if effect is Effect.FETCH:  # Its paths are where a download is saved.
        return []
    if effect is Effect.EXECUTE:
        return [Operation(effect, runs=tuple(paths))]
    if effect not in (Effect.WRITE, Effect.DESTROY):
        return [Operation(effect, reads=(*paths, *attached))]
    # With no content of its own, a write with several paths copies the others to the last.
    sources = paths[:-1] if effect is Effect.WRITE and " " not in text else []
    changed = paths[len(sources) :][:MAX_ITEMS]
    operations = [path_operation(effect, path, workspace) for path in changed]
    operations = [operation for operation in operations if operation.hazard]
    if effect is Effect.WRITE:
        reads = (*sources, *attached)
        operations.append(Operation(effect, reads=reads, writes=(*changed,), text=text))
    return operations
