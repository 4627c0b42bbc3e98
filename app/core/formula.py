"""The option `terms`, parsed. Nothing here is evaluated, and nothing needs the data."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Literal, NamedTuple

from .errors import InvalidInputError, bad_option, listing, quote
from .text import fold_text

MAX_DEGREE = 20
SmoothKind = Literal["smooth", "shrink", "trend"]
_MOST_ARGUMENTS: dict[SmoothKind, int] = {"smooth": 2, "shrink": 1, "trend": 1}
_LOGARITHMS = ("log", "ln")
_MOST_FACTORS = 6
_TOKEN = re.compile(r"`(?P<quoted>(?:[^`]|``)+)`|(?P<word>[\w.]+)|\S")
_BACKTICKS = "A name with spaces or signs goes between backticks, as in `lot size`."


class Factor(NamedTuple):
    """A column as it is, or its logarithm, to a power."""

    key: str
    """The column's name, folded."""
    log: bool = False
    power: int = 1

    @property
    def is_bare(self) -> bool:
        return not self.log and self.power == 1


class NamedTerm(NamedTuple):
    text: str
    kind: SmoothKind | Literal["plain"]
    factors: tuple[Factor, ...]

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(factor.key for factor in self.factors)


@dataclass(frozen=True)
class Formula:
    terms: tuple[NamedTerm, ...]
    auto: bool
    names: tuple[str, ...]
    """The columns that the terms name, as they were written."""

    @staticmethod
    def parse(texts: Sequence[str]) -> Formula:
        parsers = [_Parser(text) for text in texts]
        terms = [term for parser in parsers for term in parser.terms()]
        names = {fold_text(name): name for parser in parsers for name in parser.names}
        return Formula(tuple(filter(None, terms)), None in terms, tuple(names.values()))

    @cached_property
    def smooth(self) -> tuple[NamedTerm, ...]:
        return tuple(term for term in self.terms if term.kind != "plain")

    @cached_property
    def products(self) -> tuple[tuple[Factor, ...], ...]:
        """The plain terms, in which `a*b` has become `a`, `b` and their product. Each is once."""
        found: dict[frozenset[Factor], tuple[Factor, ...]] = {}
        for term in self.terms:
            for size in range(1, len(term.factors) + 1) if term.kind == "plain" else ():
                for factors in combinations(term.factors, size):
                    found.setdefault(frozenset(factors), factors)
        return tuple(sorted(found.values(), key=len))

    @cached_property
    def plain_keys(self) -> frozenset[str]:
        return frozenset(factor.key for factors in self.products for factor in factors)

    @cached_property
    def bare_keys(self) -> frozenset[str]:
        """The columns that are terms just as they are."""
        return frozenset(f[0].key for f in self.products if len(f) == 1 and f[0].is_bare)

    @cached_property
    def logged_keys(self) -> frozenset[str]:
        return frozenset(factor.key for f in self.products for factor in f if factor.log)

    def check_names(self, columns: Sequence[str]) -> None:
        known = set(map(fold_text, columns))
        for name in (name for name in self.names if fold_text(name) not in known):
            raise InvalidInputError(
                f"There is no column {quote(name)}, named in terms. "
                f"The columns are {listing(columns, 12)}.",
                "missing_column",
            )


class _Parser:
    """text = term, {"+", term};  term = "auto" | kind, "(", names, ")" | factor, {"*", factor}"""

    def __init__(self, text: str) -> None:
        self._text, self._tokens, self._place = text, list(_TOKEN.finditer(text)), 0
        self.names: list[str] = []

    def terms(self) -> Iterator[NamedTerm | None]:
        """None stands for `auto`."""
        yield self._term()
        while self._take("+", ","):
            yield self._term()
        if self._peek():
            advice = "Join factors with *." if self._peek() == ":" else _BACKTICKS
            raise self._refusal(f"{quote(self._peek())} is not expected", advice)

    def _term(self) -> NamedTerm | None:
        start, word = self._offset, self._peek().lower()
        if word == "auto" and self._peek(1) in ("", "+", ","):
            self._place += 1
            return None
        kind = next(
            (kind for kind in _MOST_ARGUMENTS if (kind, "(") == (word, self._peek(1))), None
        )
        factors = self._arguments(kind) if kind else self._product()
        if len(set(factors)) < len(factors):
            raise self._refusal("a column is repeated", "Name it once; its square is size^2.")
        return NamedTerm(self._text[start : self._offset].strip(), kind or "plain", factors)

    def _arguments(self, kind: SmoothKind) -> tuple[Factor, ...]:
        self._place += 2
        keys = [self._name()]
        while len(keys) < _MOST_ARGUMENTS[kind] and self._take(","):
            keys.append(self._name())
        takes = "one column" if _MOST_ARGUMENTS[kind] == 1 else "one or two columns"
        self._close(f"{kind} takes {takes}, by name alone.")
        if self._peek() in ("*", "^"):
            raise self._refusal(f"{kind} cannot be multiplied", "For a pair, use smooth(a, b).")
        return tuple(map(Factor, keys))

    def _product(self) -> tuple[Factor, ...]:
        factors = [self._factor()]
        while self._take("*"):
            factors.append(self._factor())
            if len(factors) > _MOST_FACTORS:
                raise self._refusal(f"a product has over {_MOST_FACTORS} factors", "Use fewer.")
        return tuple(factors)

    def _factor(self) -> Factor:
        if log := self._peek(1) == "(":
            if self._peek().lower() not in _LOGARITHMS:
                advice = "A factor is a name, log(name) or a power. smooth, shrink and trend stand"
                raise self._refusal(
                    f"{quote(self._peek())} is not a function here", f"{advice} alone. {_BACKTICKS}"
                )
            self._place += 2
        key = self._name()
        if log:
            self._close("log takes one column, by name alone.")
        if not self._take("^"):
            return Factor(key, log)
        if (power := self._peek()) not in map(str, range(1, MAX_DEGREE + 1)):
            raise self._refusal("a power is expected", f"Give a whole number, 1 to {MAX_DEGREE}.")
        self._place += 1
        return Factor(key, log, int(power))

    def _name(self) -> str:
        token = self._tokens[self._place] if self._peek() else None
        if token is None or not token.lastgroup:
            raise self._refusal("a column's name is expected", _BACKTICKS)
        self._place += 1
        self.names.append(token[token.lastgroup].replace("``", "`"))
        return fold_text(self.names[-1])

    def _close(self, advice: str) -> None:
        if not self._take(")"):
            raise self._refusal("')' is expected", f"{advice} {_BACKTICKS}")

    def _peek(self, ahead: int = 0) -> str:
        place = self._place + ahead
        return self._tokens[place][0] if place < len(self._tokens) else ""

    def _take(self, *signs: str) -> bool:
        self._place += (found := self._peek() in signs)
        return found

    @property
    def _offset(self) -> int:
        return self._tokens[self._place].start() if self._peek() else len(self._text)

    def _refusal(self, finding: str, advice: str) -> InvalidInputError:
        place = f"at character {self._offset + 1}" if self._peek() else "at its end"
        return bad_option(f"In the term {quote(self._text)}, {finding} {place}. {advice}")
