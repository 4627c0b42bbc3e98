"""A date is a number of days since 1970-01-01."""

from datetime import datetime, timedelta

EPOCH = datetime(1970, 1, 1)
FIRST_DAY, LAST_DAY = (datetime.min - EPOCH).days, (datetime.max - EPOCH).days
LAST_MOMENT = LAST_DAY + 86_399 / 86_400
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
MONTHS = (
    "January February March April May June July August September October November December"
).split()


def iso_date(days: float) -> str:
    """To the nearest second."""
    seconds = round(days * 86_400)
    if LAST_MOMENT < days <= LAST_DAY + 1:  # Rounding must not carry it into the year 10000.
        seconds = round(LAST_MOMENT * 86_400)
    moment = EPOCH + timedelta(seconds=seconds)
    return moment.isoformat().removesuffix("T00:00:00")
