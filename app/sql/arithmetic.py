"""A model's expression as SQL, in which no row's values can make the whole query fail."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
from sqlglot import exp

from ..core.expression import Expression
from .dialects import Dialect
from .syntax import Sql, chain, enclosed, fill, number, search

_FUNCTIONS = {
    "floor": "FLOOR(:x)",
    "tanh": "TANH(:x)",
    "ln": "CASE WHEN :x > 0 THEN LN(:x) END",
    "exp": "CASE WHEN :x < -705 THEN 0 WHEN :x < 705 THEN EXP(:x) END",
}
_REPEATING_THEIR_FIRST = ("ln", "exp", "piecewise")


class Arithmetic:
    def __init__(self, dialect: Dialect, cells: Mapping[str, Sql], whole: Expression) -> None:
        self._dialect, self._cells = dialect, cells
        self._uses = _count_uses(whole)
        self._written: dict[Expression, Sql] = {}

    def write(self, expression: Expression) -> Sql:
        if expression not in self._written:
            sql = self._write(expression)
            is_shared = self._uses[expression] > 1
            self._written[expression] = self._dialect.steps.keep(sql) if is_shared else sql
        return self._written[expression]

    def _write(self, expression: Expression) -> Sql:
        operands, detail = list(map(self.write, expression.operands)), expression.detail
        match expression.operation:
            case "constant":
                return number(detail)
            case "cell":
                return self._cells[detail]
            case "sum":
                return chain(exp.Add, [enclosed(s) if _is_sum(s) else s for s in operands])
            case "*":
                if expression.operands[0].operation != "constant":
                    operands = list(map(self._dialect.without_underflow, operands))
                return chain(exp.Mul, list(map(enclosed, operands)))
            case "/":
                return exp.Div(this=enclosed(operands[0]), expression=enclosed(operands[1]))
            case "if_gap":
                x, then, otherwise = operands
                if otherwise is x:
                    return fill("COALESCE(:x, :mean)", x=x, mean=then)
                return fill("CASE WHEN :x IS NULL THEN :a ELSE :b END", x=x, a=then, b=otherwise)
            case "piecewise":
                return search(operands[0], list(map(number, detail)), operands[1:])
            case "read":
                moves = [not fraction.equals(0) for fraction in expression.operands[1::2]]
                return self._read(np.asarray(detail, float), operands[::2], operands[1::2], moves)
            case function:
                return fill(_FUNCTIONS[function], x=operands[0])

    def _read(
        self, table: np.ndarray, places: Sequence[Sql], fractions: Sequence[Sql], moves: list[bool]
    ) -> Sql:
        """`moves` is whether a row can lie between the places of each side."""
        if not places:
            return number(table.item())
        strides = [int(np.prod(table.shape[side + 1 :])) for side in range(table.ndim)]
        first = [
            place if stride == 1 else fill(":place * :stride", place=place, stride=stride)
            for place, stride in zip(places, strides, strict=True)
        ]
        steps = ((0, stride)[: 1 + move] for stride, move in zip(strides, moves, strict=True))
        offsets = list(map(sum, product(*steps)))
        corners = self._dialect.entries(table.ravel().tolist(), chain(exp.Add, first), offsets)
        for fraction, move in reversed(list(zip(fractions, moves, strict=True))):
            if move:
                pairs = zip(corners[::2], corners[1::2], strict=True)
                between = ":near * (1 - :part) + :far * :part"
                corners = [fill(between, near=a, far=b, part=fraction) for a, b in pairs]
        return corners[0]


def _is_sum(sql: Sql) -> bool:
    """Its brackets keep the order of the additions, on which their rounding depends."""
    return isinstance(sql, exp.Add | exp.Sub)


def _count_uses(whole: Expression) -> Counter[Expression]:
    """How often each part would be written out."""
    uses, waiting = Counter[Expression](), [whole]
    while waiting:
        expression = waiting.pop()
        waiting += dict.fromkeys(each for each in expression.operands if each not in uses)
        uses.update(expression.operands)
        if expression.operation in _REPEATING_THEIR_FIRST:
            uses.update(expression.operands[:1])
        elif expression.operation == "read":
            uses.update(expression.operands[1::2])
    return uses
