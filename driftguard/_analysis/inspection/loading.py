"""Loads the chains in a file: a model in the built-in format, a spec's model, or a plain matrix."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from driftguard._analysis.inspection.naming import depth, natural_order, state_name
from driftguard._files import read_model_json
from driftguard._model import file as model_file
from driftguard._model.model import CHAINS, Model
from driftguard_core import Abstraction, LearnedChain, MarkovChain, TransitionCounts

_PLAIN_VERSION = 1
_PLAIN_KEYS = ("matrix", "labels", "states", "version")


@dataclass(frozen=True, kw_only=True)
class Learning:
    """What a chain was learned from. A plain matrix has none."""

    learned: LearnedChain
    abstraction: Abstraction[Any]
    counts: TransitionCounts


@dataclass(frozen=True, kw_only=True)
class LoadedChain:
    """A chain from any kind of file, with the names that a person sees."""

    name: str
    chain: MarkovChain
    names: list[str]
    """Of the states, by row."""
    rows: list[int]
    """The states worth listing, in reading order."""
    learning: Learning | None = None
    shown_as: Mapping[int, int] = field(default_factory=dict)
    """For each state too detailed to list, its listed coarser form."""


def load_chains(source: str, chain: str | None, detail: int | None) -> Iterator[LoadedChain]:
    """The chains of `source`, a path or "default", each solved only when it is reached.

    `chain` picks built-in chains by their name, such as drift/technical, or by one half of it.
    """
    document = {"format": model_file.FORMAT} if source == "default" else _document(source)
    if document.get("format") == model_file.FORMAT:
        model = model_file.load_model(None if source == "default" else source)
        names = [name for name in CHAINS if chain in (None, name, *name.split("/"))]
        if not names:
            raise ValueError(f"unknown chain {chain!r}; the chains are {', '.join(CHAINS)}")
        return (built_in_chain(model, name, detail or 1) for name in names)
    if chain is not None:
        raise ValueError(f"{source} holds only one chain, so leave out --chain")
    if "matrix" in document:
        try:
            return iter([_plain(source, document)])
        except ValueError as error:
            raise ValueError(f"{source}: {error}") from None
    if "format" not in document:
        raise ValueError(f'{source} is neither a model nor a chain: it has no "format" or "matrix"')
    from driftguard._spec.storage import load_learned

    learned, abstraction, counts = load_learned(source)
    learning = Learning(learned=learned, abstraction=abstraction, counts=counts)
    return iter([_learned_chain(source, learning, detail)])


def built_in_chain(model: Model, chain: str, detail: int = 1) -> LoadedChain:
    """One chain of a model in the built-in format."""
    learning = Learning(
        learned=model.learned(chain),
        abstraction=model.abstraction(chain),
        counts=model.counts(chain),
    )
    return _learned_chain(chain, learning, detail)


def _learned_chain(name: str, learning: Learning, detail: int | None) -> LoadedChain:
    """Lists the states with at most `detail` levels of detail, or all of them."""
    states, abstraction = learning.learned.states, learning.abstraction
    index = {state: i for i, state in enumerate(states)}
    shown_as = {}
    for i, state in enumerate(states):
        while detail is not None and depth(state, abstraction) > detail:
            state = abstraction.coarsen(state)
            shown_as[i] = index[state]
    listed = (i for i in range(2, len(states)) if i not in shown_as)
    return LoadedChain(
        name=name,
        chain=learning.learned.labelled(abstraction),
        names=[state_name(state, abstraction) for state in states],
        rows=sorted(listed, key=lambda i: natural_order(states[i])),
        learning=learning,
        shown_as=shown_as,
    )


def _document(path: str) -> dict[str, Any]:
    document = read_model_json(path)
    if not isinstance(document, dict):
        raise ValueError(f'{path} must hold a JSON object, such as {{"matrix": [[1]]}}')
    return document


def _plain(name: str, document: dict[str, Any]) -> LoadedChain:
    if (version := document.get("version", _PLAIN_VERSION)) != _PLAIN_VERSION:
        raise ValueError(f"it has format version {version!r}; this release reads {_PLAIN_VERSION}")
    for key in sorted(document.keys() - _PLAIN_KEYS):
        raise ValueError(f"unknown key {key!r}; the keys are {', '.join(_PLAIN_KEYS)}")
    labels = document.get("labels", {})
    if not isinstance(labels, dict):
        raise ValueError(f'"labels" must be an object, such as {{"unsafe": [3]}}, not {labels!r}')
    chain = MarkovChain(document["matrix"], labels)
    names = document.get("states", [f"s{i}" for i in range(len(chain))])
    texts = isinstance(names, list) and all(isinstance(name, str) for name in names)
    if not texts or not len(names) == len(set(names)) == len(chain):
        raise ValueError(f'"states" must list {len(chain)} different names, one for each row')
    return LoadedChain(name=name, chain=chain, names=names, rows=list(range(len(chain))))
