"""How one column writes its cells, and what one of its cells turns out to be."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...core.data.blocks import FeatureType
from ...core.text import fold_text

Kind = Literal["blank", "gap", "number", "date", "infinity", "text"]
Readable = Literal["number", "date"]
Reading = Literal["usual", "other"]
Notation = Literal["magnitudes", "duration", "minutes:seconds", "dotted times", "year first"]
Edition = Literal[1, 2]

Y, WEIGHTS, EXPOSURE, CLUSTER = "Y", "WEIGHTS", "EXPOSURE", "CLUSTER"
"""The keys of JSON's own lists, which no column's name folds to."""

_DECIMALS: dict[str | None, Reading] = {".": "usual", ",": "other"}
_ORDERS: dict[bool | None, Reading] = {False: "usual", True: "other"}


class Style(NamedTuple):
    """Options start it, a column's own cells fill it in, and a model remembers it."""

    type: FeatureType | None = None
    """None until it is known. A category's cells are all kept as text."""
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    unit: str | None = None
    notation: Notation | None = None
    """Whether 5M is large, 5m minutes, 5:30 not hours, 18.10.10 a time, or 24-01-31 in 2024."""
    digits: str | None = None
    """How a whole number is a date: a `strptime` pattern, or as a spreadsheet's serial."""
    date_format: str | None = None
    last_year: int = 2068
    """The latest that a year of two digits can be."""
    na_values: tuple[str, ...] = ()
    strays: frozenset[str] = frozenset()
    """Tags that rule out a cell which would otherwise be read. For one table only."""
    edition: Edition = 2
    """In 1, a zoned time is in UTC, bytes are hexadecimal, and a sheet's formats are ignored."""

    @property
    def as_text(self) -> bool:
        return self.type == "category"

    def as_category(self) -> Style:
        return Style(type="category", na_values=self.na_values, edition=self.edition)

    def as_type(self, kind: FeatureType) -> Style:
        return self.as_category() if kind == "category" else self._replace(type=kind)

    def reading(self, kind: str | None) -> Reading | None:
        return _ORDERS.get(self.day_first) if kind == "date" else _DECIMALS.get(self.decimal)

    def with_reading(self, kind: Readable, reading: Reading) -> Style:
        if kind == "date":
            return self._replace(day_first=reading == "other")
        return self._replace(decimal="," if reading == "other" else ".")


@dataclass(frozen=True)
class Styles:
    """What a model remembers of its training table. Columns are by key."""

    common: Style
    columns: Mapping[str, Style]
    """Those with anything of their own."""

    @staticmethod
    def to_remember(common: Style, styles: Mapping[str, Style]) -> Styles:
        """Without what a model's features already say, and what held for one table only."""
        lasting = {
            key: style._replace(type=None, strays=frozenset())
            for key, style in styles.items()
            if not style.as_text
        }
        return Styles(common, {key: style for key, style in lasting.items() if style != common})

    def of(self, key: str) -> Style:
        return self.columns.get(key, self.common)

    def of_feature(self, name: str, kind: FeatureType) -> Style:
        return self.of(fold_text(name)).as_type(kind)

    def of_target(self, name: str, features: Iterable[str]) -> Style:
        """The target was JSON's own list, or else the column of its name."""
        key = fold_text(name)
        return self.of(Y if Y in self.columns or key in map(fold_text, features) else key)


class ParsedCell(NamedTuple):
    """A number or a date may read two ways; a way in which it cannot be read gives None."""

    kind: Kind
    tags: tuple[str, ...]
    """Its kind, and whatever else about it bears on how its column is read.

    After `number:` or `date:`, the tag `usual` or `other` means that it reads only that way,
    `either` that it reads both ways, and `leaning` that of the two the usual one is likely.
    """
    usual: float | None = None
    """With a decimal point, or with the month first."""
    other: float | None = None
    """With a decimal comma, or with the day first."""
    unit: str | None = None

    @staticmethod
    def of(
        kind: Readable,
        usual: float | None,
        other: float | None,
        *tags: str,
        leans: bool = False,
        unit: str | None = None,
    ) -> ParsedCell | None:
        if usual != other:
            only = _only_reading(usual, other)
            tags = (f"{kind}:{only or ('leaning' if leans else 'either')}", *tags)
        elif usual is None:
            return None
        return ParsedCell(kind, (kind, *tags), usual, other, unit)

    @property
    def only_reading(self) -> Reading | None:
        return _only_reading(self.usual, self.other)

    def value(self, reading: Reading | None) -> float | None:
        """By this reading, or else by the only one that it has."""
        first, second = (self.other, self.usual) if reading == "other" else (self.usual, self.other)
        return second if first is None else first


def _only_reading(usual: float | None, other: float | None) -> Reading | None:
    return "usual" if other is None else "other" if usual is None else None


BLANK, GAP = ParsedCell("blank", ()), ParsedCell("gap", ("gap",))
INFINITY, TEXT = ParsedCell("infinity", ("infinity",)), ParsedCell("text", ("text",))
