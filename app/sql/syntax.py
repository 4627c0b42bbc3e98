"""Small pieces of SQL, as SQLGlot's trees. Users' text enters only by `text` and `name`."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import cast

from sqlglot import exp, parse_one

from ..core.errors import InvalidInputError, quote

type Sql = exp.Expr
_LONGEST_CHAIN, _BRANCHES = 32, 8


def number(value: float) -> Sql:
    """With an exponent, or DuckDB would take it for a decimal, which rounds and overflows."""
    digits = repr(float(value))
    return exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)


def text(value: str) -> Sql:
    return exp.Literal.string(_without_nul(value))


def name(value: str) -> exp.Identifier:
    return exp.Identifier(this=_without_nul(value), quoted=True)


def _without_nul(value: str) -> str:
    if "\0" in value:
        shown = quote(value.replace("\0", "\\0"))
        raise InvalidInputError(f"SQL cannot hold {shown}, which has a NUL character in it.")
    return value


@cache
def _parsed(template: str) -> Sql:
    return parse_one(template)


def fill(template: str, **parts: Sql | float) -> Sql:
    """Each `:name` in the template gives way to that part."""
    tree = _parsed(template).copy()
    for place in list(tree.find_all(exp.Placeholder)):
        part = parts[place.name]
        if not isinstance(part, exp.Expr):
            part = exp.Literal.number(part) if isinstance(part, int) else number(part)
        is_operand = isinstance(place.parent, exp.Binary | exp.Predicate)
        place.replace(enclosed(part) if is_operand else part)
    return tree


def enclosed(sql: Sql) -> Sql:
    return exp.Paren(this=sql) if isinstance(sql, exp.Binary | exp.Not) else sql


def chain(operator: type[exp.Binary], parts: Sequence[Sql]) -> Sql:
    """A long one is in groups, since a database parses a chain as a tree of that depth."""
    if len(parts) > _LONGEST_CHAIN:
        starts = range(0, len(parts), _LONGEST_CHAIN)
        groups = (chain(operator, parts[start : start + _LONGEST_CHAIN]) for start in starts)
        return chain(operator, [exp.Paren(this=group) for group in groups])
    joined = parts[0]
    for part in parts[1:]:
        joined = cast(Sql, operator(this=joined, expression=part))
    return joined


def case(
    branches: Iterable[tuple[Sql, Sql]], otherwise: Sql | None = None, of: Sql | None = None
) -> Sql:
    ifs = [exp.If(this=condition, true=result) for condition, result in branches]
    return exp.Case(this=of, ifs=ifs, default=otherwise)


def search(x: Sql, edges: Sequence[Sql], pieces: Sequence[Sql]) -> Sql:
    """The piece between whose edges x lies, in few comparisons. NULL gives NULL."""
    if len(pieces) == 1:
        return pieces[0]
    if len(pieces) > _BRANCHES:
        size = -(-len(pieces) // _BRANCHES)
        starts = range(0, len(pieces), size)
        groups = [search(x, edges[s : s + size - 1], pieces[s : s + size]) for s in starts]
        return search(x, edges[size - 1 :: size], groups)
    conditions = [exp.LT(this=x, expression=edge) for edge in edges]
    return case(zip([*conditions, exp.GTE(this=x, expression=edges[-1])], pieces, strict=True))
