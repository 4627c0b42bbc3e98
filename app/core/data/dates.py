"""A date is a number of days since 1970-01-01."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from ..expression import Expression
from ..types import Floats, Ints

EPOCH = datetime(1970, 1, 1)
FIRST_DAY, LAST_DAY = (datetime.min - EPOCH).days, (datetime.max - EPOCH).days
LAST_MOMENT = LAST_DAY + 86_399 / 86_400
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
MONTHS = (
    "January February March April May June July August September October November December"
).split()


class Cycle(NamedTuple):
    """A kind of season."""

    names: Sequence[str]
    code_of: Callable[[Floats], Ints]
    code_expression: Callable[[Expression], Expression]
    days: float
    examples: Floats
    """A date in each."""


def _hour(days: Floats) -> Ints:
    return (days % 1 * 24 + 1e-6).astype(np.intp) % 24  # A whole hour may be rounded down.


def _weekday(days: Floats) -> Ints:
    return (np.floor(days).astype(np.intp) + 3) % 7  # 1970-01-01 was a Thursday.


def _month(days: Floats) -> Ints:
    whole_days = np.floor(days).astype(np.intp).astype("datetime64[D]")
    return whole_days.astype("datetime64[M]").astype(np.intp) % 12


def _month_expression(days: Expression) -> Expression:
    """The calendar repeats every 400 years. Counted from March, a year ends with any leap day."""
    in_era = (days // 1 + 719_468) % 146_097
    year = (in_era - in_era // 1_460 + in_era // 36_524 - in_era // 146_096) // 365
    in_year = in_era - (365 * year + year // 4 - year // 100)
    return ((5 * in_year + 2) // 153 + 2) % 12


_HOURS = [f"{hour:02}:00" for hour in range(24)]
SEASONS = {
    "hour": Cycle(_HOURS, _hour, lambda t: (t % 1 * 24 + 1e-6) // 1 % 24, 1, np.arange(24) / 24),
    "weekday": Cycle(WEEKDAYS, _weekday, lambda t: (t // 1 + 3) % 7, 7, np.arange(4.0, 11)),
    "month": Cycle(MONTHS, _month, _month_expression, 365.25, np.arange(15.0, 365, 30)),
}


def iso_date(days: float) -> str:
    """To the nearest second."""
    seconds = round(days * 86_400)
    if LAST_MOMENT < days <= LAST_DAY + 1:  # Rounding must not carry it into the year 10000.
        seconds = round(LAST_MOMENT * 86_400)
    moment = EPOCH + timedelta(seconds=seconds)
    return moment.isoformat().removesuffix("T00:00:00")
