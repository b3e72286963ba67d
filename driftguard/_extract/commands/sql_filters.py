"""Which rows a statement's WHERE clause selects."""

from __future__ import annotations

import operator
from typing import Any

from sqlglot import exp

_COMPARISONS = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
}


def filters_of(statement: Any) -> tuple[str, ...]:
    """The columns that its WHERE clauses constrain."""
    clauses = statement.find_all(exp.Where)
    columns = (column.name.lower() for where in clauses for column in where.find_all(exp.Column))
    return tuple(dict.fromkeys(columns))


def filter_values(statement: Any) -> tuple[str, ...]:
    """The numbers and strings that its WHERE clause compares with."""
    clauses = statement.find_all(exp.Where)
    values = (literal.name for where in clauses for literal in where.find_all(exp.Literal))
    return tuple(dict.fromkeys(filter(None, values)))


def matches_every_row(statement: Any) -> bool:
    where = statement.args.get("where")
    if where is not None:
        return _always(where.this)
    joined = any(join.args.get("on") for join in statement.find_all(exp.Join))
    return not (statement.args.get("limit") or joined)


def _not_null(condition: Any) -> bool:
    return isinstance(condition, exp.Is) and bool(condition.args.get("negate"))


def _always(condition: Any) -> bool:
    """Whether a condition holds for every row, as far as its text shows."""
    condition = condition.unnest()
    if isinstance(condition, exp.And):
        return all(map(_always, condition.flatten()))
    if isinstance(condition, exp.Or):
        sides = list(condition.flatten())
        denied = {side.this.unnest() for side in sides if isinstance(side, exp.Not)}
        denied |= {exp.Is(this=s.this.copy(), expression=exp.Null()) for s in sides if _not_null(s)}
        return any(map(_always, sides)) or not denied.isdisjoint(sides)
    if compare := _COMPARISONS.get(type(condition)):
        left, right = condition.left.unnest(), condition.right.unnest()
        if left.is_number and right.is_number:
            return bool(compare(left.to_py(), right.to_py()))
        if left == right:
            return bool(compare(0, 0))
        if left.name.lower() == "id" and right.is_number and right.to_py() <= 0:
            return isinstance(condition, exp.GT | exp.GTE | exp.NEQ)
    if isinstance(condition, exp.Like | exp.ILike) and not condition.args.get("negate"):
        return bool(condition.expression.is_string and set(condition.expression.name) == {"%"})
    if condition.sql().lower() in ("not id is null", "id is not null"):
        return True
    if isinstance(condition, exp.Boolean):
        return bool(condition.this)
    # A condition that looks at no column holds for all rows or for none.
    return condition.find(exp.Column) is None
