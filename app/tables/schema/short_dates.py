"""What dates with two-digit years leave open: the century, and which part is the year."""

from collections.abc import Collection, Sequence
from datetime import date
from itertools import islice

from ..parsing.dates import date_fields, full_year, parse_date
from ..parsing.scalar import tidy_cell
from ..parsing.spellings import MONTH_NUMBERS
from ..parsing.style import Style
from .column_stats import ColumnStats
from .names import names_a_birth

YEARS_AHEAD = 10
_LOOKED_AT = 2_000
_Triple = tuple[int, int, int]


def last_year(short_years: Collection[int], this_year: int, *, is_past: bool = False) -> int:
    """Where the century turns: in the widest break among the years, from ten ago to twenty ahead.

    So the births of 30 to 99 stay together in the past, and the leases of 25 to 45 ahead.
    """

    def merit(turn: int) -> tuple[int, int]:
        years = [full_year(short, turn) for short in short_years]
        return min(years) - max(years), -abs(turn - this_year - YEARS_AHEAD)

    return max(range(this_year - 10, this_year + (1 if is_past else 20)), key=merit)


def is_year_first(stats: ColumnStats, style: Style) -> bool:
    """Whether its dates are like 95-01-31, and can be nothing else."""
    if not stats.count("text") or style.date_format or style.day_first is not None:
        return False
    if not _triple(tidy_cell(stats.first("text").text)) and not stats.count("date"):
        return False
    turned = style._replace(notation="year first")
    texts = [text for text in _spellings(stats) if _triple(text)]
    wrong = [sum(not parse_date(text, each) for text in texts) for each in (turned, style)]
    return wrong[0] < wrong[1] and not wrong[0]


def rival_reading(stats: ColumnStats, style: Style) -> str | None:
    """What else the cells may well be, if their last part is as likely a day as a year."""
    if style.date_format or style.notation:
        return None
    texts = _spellings(stats)
    if triples := list(filter(None, map(_triple, texts))):
        turned = style._replace(notation="year first")
        if style.day_first is not None or not all(
            parse_date(text, turned) for text in texts if _triple(text)
        ):
            return None
        year = [full_year(c, style.last_year) for _, _, c in triples]
        as_read = [
            [(y, b, a) for y, (a, b, _) in zip(year, triples, strict=True)],
            [(y, a, b) for y, (a, b, _) in zip(year, triples, strict=True)],
        ]
        firsts, lasts = ({each[n] for each in triples} for n in (0, 2))
        fewer_years = len(firsts) < len(lasts) or (lasts == {1} and len(firsts) > 1)
        return "the year first" if _favours(triples, as_read, fewer_years) else None
    pairs = list(filter(None, map(_month_and_number, texts)))
    if not pairs or not all(1 <= number <= 31 for _, number in pairs):
        return None
    months, numbers = ({each[n] for each in pairs} for n in (0, 1))
    by_year = [(number, month) for month, number in pairs]
    return "a month and a day" if _favours(pairs, [by_year], len(months) < len(numbers)) else None


def _favours(
    rival: Sequence[tuple[int, ...]], as_read: Sequence[Sequence[tuple[int, ...]]], otherwise: bool
) -> bool:
    """Tables tend to be in order of time. Failing that, days vary more than years do."""
    ours, theirs = any(map(_in_order, as_read)), _in_order(rival)
    return otherwise if ours == theirs or len(rival) < 4 else theirs


def _in_order(values: Sequence[tuple[int, ...]]) -> bool:
    ordered = sorted(values)
    return list(values) in (ordered, ordered[::-1])


def _spellings(stats: ColumnStats) -> list[str]:
    return list(map(tidy_cell, islice(stats.spellings, _LOOKED_AT)))


def _triple(text: str) -> _Triple | None:
    fields = match.groupdict() if (match := date_fields(text)) else {}
    if not (fields.get("first") and fields.get("short_year")):
        return None
    return int(fields["first"]), int(fields["second"]), int(fields["short_year"])


def _month_and_number(text: str) -> tuple[int, int] | None:
    fields = match.groupdict() if (match := date_fields(text)) else {}
    if fields.keys() != {"name", "short_year"} or "'" in text:
        return None
    return MONTH_NUMBERS[fields["name"].lower()], int(fields["short_year"])


def with_century(stats: ColumnStats, style: Style, name: str) -> Style:
    years = list(map(int, stats.by_prefix("year:")))
    turn = last_year(years, date.today().year, is_past=names_a_birth(name))
    return style._replace(last_year=turn)
