"""`Spec`: what is unsafe in a domain, from Python or from a TOML file."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from driftguard._files import parse_toml
from driftguard._spec.abstractions import AbstractionDomain
from driftguard._spec.domain import Domain
from driftguard._spec.errors import SpecError, check_known
from driftguard._spec.predicates import PredicateDomain, TimedRule, check_name
from driftguard_core import Abstraction
from driftguard_core._pctl_syntax import parse

VERSION = 1
_VALIDITY = ("never_reverts", "remembered", "excludes", "terminal")
_KEYS = ("version", "name", "unsafe", "property", "smoothing", "predicates", "rules", *_VALIDITY)
_RULE_KEYS = ("when", "then", "within")

# A spec with one of these names would take that monitor's place.
_BUILT_IN_MONITORS = ("drift", "hijack", "memory")


class Spec:
    """What is unsafe in a domain, and what its states are.

    A state is the truth of `predicates`, of each comparison in `unsafe` and in the timed `rules`,
    and of each rule's progress. A domain may bring its own `abstraction` in their place.

    Four lists name predicates: those that cannot turn false again (`never_reverts`), that are kept
    true once they have held (`remembered`), groups of which at most one holds (`excludes`), and
    those that end a run (`terminal`).

    `property` is a PCTL formula that must hold at every step, in place of a threshold. `smoothing`
    is the count added to every valid step.

    Raises `SpecError` if a part cannot be read, or if nothing says what is unsafe.
    """

    def __init__(
        self,
        name: str,
        *,
        unsafe: str | None = None,
        predicates: Mapping[str, Callable[[Any], object] | str] | None = None,
        rules: Mapping[str, TimedRule] | None = None,
        never_reverts: Sequence[str] = (),
        remembered: Sequence[str] = (),
        excludes: Sequence[Sequence[str]] = (),
        terminal: Sequence[str] = (),
        abstraction: Abstraction[Any] | None = None,
        property: str | None = None,
        smoothing: float = 1.0,
    ) -> None:
        if check_name(name, "a spec") in _BUILT_IN_MONITORS:
            raise SpecError(f"{name!r} is the name of a built-in monitor; choose another")
        if type(smoothing) not in (int, float) or not 0 <= smoothing < math.inf:
            raise SpecError(f"smoothing must be a number from 0 up, not {smoothing!r}")
        if not isinstance(property, str | None):
            raise SpecError(f"property must be a PCTL formula in quotes, not {property!r}")
        if not isinstance(excludes, list | tuple):
            raise SpecError(f'excludes must be a list of groups, as in [["a", "b"]]: {excludes!r}')
        predicates, rules = _table("predicates", predicates), _table("rules", rules)
        validity: dict[str, Any] = dict(
            zip(_VALIDITY, (never_reverts, remembered, excludes, terminal), strict=True)
        )
        self.name, self.unsafe, self.property, self.smoothing = name, unsafe, property, smoothing
        self._domain: Domain
        if abstraction is not None:
            if predicates or rules or any(validity.values()):
                raise SpecError("give an abstraction, or predicates and rules, but not both")
            self._domain = AbstractionDomain(abstraction, unsafe)
        elif unsafe is None and not rules:
            raise SpecError("the spec does not say what is unsafe: give `unsafe` or a timed rule")
        else:
            self._domain = PredicateDomain(predicates, unsafe, rules, **validity)
            if property is not None:
                try:
                    parse(property, [*self._domain.bits, "unsafe", "done"])
                except ValueError as error:
                    raise SpecError(f"property, {error}") from None
        self._definition = {
            "unsafe": unsafe,
            "abstraction": abstraction is not None,
            # A list, since their order is that of the bits. None stands for a function.
            "predicates": [[n, p if isinstance(p, str) else None] for n, p in predicates.items()],
            "rules": [[n, asdict(rule)] for n, rule in rules.items()],
            **{key: sorted(names) for key, names in validity.items() if key != "excludes"},
            "excludes": sorted(map(sorted, excludes)),
        }
        """All that decides which state an observation is in. Counts merge if this is equal."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Spec:
        """Read a TOML file. Raises a `SpecError` that names the file and the fault."""
        path = os.fspath(path)
        try:
            with open(path, "rb") as file:
                table = parse_toml(file.read())
            return cls(**_arguments(table))
        except OSError as error:
            raise SpecError(f"cannot read the spec {path}: {error.strerror}") from None
        except ValueError as error:
            raise SpecError(f"{path}: {error}") from None

    def __repr__(self) -> str:
        return f"<Spec {self.name}>"


def _arguments(table: dict[str, Any]) -> dict[str, Any]:
    if (version := table.pop("version", VERSION)) != VERSION:
        raise SpecError(f"it has format version {version!r}, and this release reads {VERSION}")
    check_known(table, _KEYS, "key", "the spec")
    for key in _table("predicates", table.get("predicates")):
        if key in _KEYS:
            raise SpecError(f"{key!r} is under [predicates]; move it above the first [table]")
    rules = {name: _rule(name, rule) for name, rule in _table("rules", table.get("rules")).items()}
    return {"name": "spec"} | table | {"rules": rules}


def _rule(name: str, given: object) -> TimedRule:
    rule = _table(f"rules.{name}", given)
    if misplaced := [key for key in rule if key in _KEYS]:
        raise SpecError(
            f"{misplaced[0]!r} is under [rules.{name}]; move it above the first [table]"
        )
    check_known(rule, _RULE_KEYS, "key", f"[rules.{name}]")
    if missing := [key for key in _RULE_KEYS if key not in rule]:
        raise SpecError(f"[rules.{name}] lacks {' and '.join(missing)}")
    return TimedRule(**rule)


def _table(name: str, value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping | None):
        raise SpecError(f"{name} must be a table of names, written [{name}], not {value!r}")
    return value or {}
