"""A date is a number of days since 1970-01-01."""

from datetime import datetime, timedelta

EPOCH = datetime(1970, 1, 1)
FIRST_DAY, LAST_DAY = (datetime.min - EPOCH).days, (datetime.max - EPOCH).days
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
MONTHS = (
    "January February March April May June July August September October November December"
).split()


def iso_date(days: float) -> str:
    moment = EPOCH + timedelta(seconds=round(days * 86_400))
    return moment.isoformat().removesuffix("T00:00:00")
