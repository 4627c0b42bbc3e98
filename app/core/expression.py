"""A model's arithmetic as a value, so that another language can work out the same prediction."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from numpy.typing import ArrayLike

type Operation = Literal[
    "constant", "cell", "sum", "*", "/", "floor", "ln", "exp", "tanh", "if_gap", "piecewise", "read"
]
type Operand = Expression | float


@dataclass(frozen=True, eq=False)
class Expression:
    """A number for each row. One that is used twice is the same object, and is worked out once."""

    operation: Operation
    operands: tuple[Expression, ...] = ()
    detail: Any = None

    @cached_property
    def degree(self) -> int:
        """The most cells that it multiplies together."""
        if self.operation == "read":
            return 0
        degrees = [each.degree for each in self.operands] or [int(self.operation == "cell")]
        return sum(degrees) if self.operation == "*" else max(degrees)

    def equals(self, value: float) -> bool:
        return self.operation == "constant" and bool(self.detail == value)

    def __add__(self, other: Operand) -> Expression:
        return total([self, other])

    def __sub__(self, other: Operand) -> Expression:
        return self + -1 * other

    def __mul__(self, other: Operand) -> Expression:
        first, second = sorted([self, _made(other)], key=lambda each: each.operation != "constant")
        if second.operation == "constant":
            return _made(first.detail * second.detail)
        if first.equals(0) or first.equals(1):
            return second if first.detail else first
        return Expression("*", (first, second))

    __rmul__ = __mul__

    def __truediv__(self, other: Operand) -> Expression:
        return Expression("/", (self, _made(other)))

    def __rtruediv__(self, other: float) -> Expression:
        return _made(other) / self

    def __floordiv__(self, other: float) -> Expression:
        return Expression("floor", (self if other == 1 else self / other,))

    def __mod__(self, other: float) -> Expression:
        return self - other * (self // other)

    def __pow__(self, power: int) -> Expression:
        return self if power == 1 else self ** (power - 1) * self

    def apply(self, function: Literal["ln", "exp", "tanh"]) -> Expression:
        return Expression(function, (self,))

    def if_gap(self, then: Operand, otherwise: Operand) -> Expression:
        return Expression("if_gap", (self, _made(then), _made(otherwise)))

    def piecewise(self, edges: Sequence[float], pieces: Sequence[Operand]) -> Expression:
        """The first piece holds below the first edge, and each other from its edge on."""
        return Expression("piecewise", (self, *map(_made, pieces)), tuple(map(float, edges)))

    def clip(self, low: float = -math.inf, high: float = math.inf) -> Expression:
        below, above = [low] * math.isfinite(low), [high] * math.isfinite(high)
        return self.piecewise([*below, *above], [*below, self, *above])


class Spot(NamedTuple):
    """Where a row lies along one side of a table: at a place, and so far toward the next."""

    place: Expression
    fraction: Operand = 0.0


def cell(feature: str) -> Expression:
    """A number, a date's days, or a level's code. An unseen level has the code after the last."""
    return Expression("cell", detail=feature)


def total(parts: Iterable[Operand]) -> Expression:
    kept = tuple(each for each in map(_made, parts) if not each.equals(0))
    return Expression("sum", kept) if len(kept) > 1 else kept[0] if kept else _made(0)


def read(table: ArrayLike, *spots: Spot) -> Expression:
    """With a spot for each side of the table, which runs straight between its places."""
    return Expression("read", tuple(_made(part) for spot in spots for part in spot), table)


def _made(operand: Operand) -> Expression:
    if isinstance(operand, Expression):
        return operand
    return Expression("constant", detail=float(operand))
