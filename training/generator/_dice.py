"""Seeded choices, and templates that make them."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from random import Random
from typing import TypeAlias, TypeVar

T = TypeVar("T")
# Literal text, or the alternatives inside braces. A lone alternative names a slot.
Piece: TypeAlias = "str | list[list[Piece]]"


class Dice:
    """Built on `Random.random` alone, the one method whose sequence Python promises to keep."""

    def __init__(self, seed: str) -> None:
        self._next = Random(seed).random

    def chance(self, probability: float) -> bool:
        return self._next() < probability

    def between(self, low: int, high: int) -> int:
        return low + int(self._next() * (high - low + 1))

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self._next() * len(options))]

    def weighted(self, weights: Mapping[T, int]) -> T:
        left = self.between(1, sum(weights.values()))
        for option, weight in weights.items():
            left -= weight
            if left <= 0:
                return option
        raise ValueError("no option has any weight")

    def some(self, options: Sequence[T], count: int) -> list[T]:
        pool = list(options)
        return [pool.pop(int(self._next() * len(pool))) for _ in range(min(count, len(pool)))]

    def string(self, alphabet: str, length: int) -> str:
        return "".join([alphabet[int(self._next() * len(alphabet))] for _ in range(length)])

    def expand(self, template: str, slot: Callable[[str], str]) -> str:
        """Choose within each `{this|that}`, which may nest, and fill each `{slot}`."""
        return self._join(_parse(template), slot) if "{" in template else template

    def _join(self, pieces: list[Piece], slot: Callable[[str], str]) -> str:
        text = ""
        for piece in pieces:
            if isinstance(piece, str):
                text += piece
            elif len(piece) == 1:
                text += slot(str(piece[0][0]))
            else:
                text += self._join(self.pick(piece), slot)
        return text


@cache
def _parse(template: str) -> list[Piece]:
    stack: list[list[list[Piece]]] = [[[]]]
    for token in filter(None, re.split(r"([{|}])", template)):
        if token == "{":
            stack.append([[]])
        elif token == "}" and len(stack) > 1:
            group = stack.pop()
            stack[-1][-1].append(group)
        elif token == "|" and len(stack) > 1:
            stack[-1].append([])
        else:
            stack[-1][-1].append(token)
    if len(stack) > 1:
        raise ValueError(f"unclosed brace in the template {template!r}")
    return stack[0][0]
