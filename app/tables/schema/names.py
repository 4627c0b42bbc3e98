"""What a column's name says of it."""

import re
from functools import lru_cache

_POSTCODE = re.compile(r"(.*[\W_])?(zip([\W_]?code|5)?|post(al)?[\W_]?code|plz|c[oó]digo.postal)")
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_NUMBER = "(no|nr|num|number)"
_ID = re.compile(
    rf"(.* )?(id|idx)|(row |record )?index|level 0|unnamed \d+|no|nr|row ?names?|"
    rf"(row|record|line|obs|seq|sequence|serial|s|sl|sr|si|lfd) ?{_NUMBER}|row"
)
_MAYBE_ID = re.compile(rf"order( {_NUMBER})?|serial|seq|sequence|obs|observation|record|sr|sl|sn")
_CODE = re.compile(r"(.* )?(p?id|code|no|nr|number|class|subclass|type|fips|sku|key)")
_GROUP = re.compile(
    r"(.* )?(id|code|sku|fips)|.+ key|id .+|(store|shop|user|customer|client|product|item|firm|"
    r"company|school|patient|subject|person|household|hh|route|site|group|region|state|city)"
    r"(id| ?(no|nr|nbr|num|number))"
)
_DATE = "date|datetime|timestamp|dt|datum|fecha|dob|ymd|yyyymmdd"
_PERIOD = "day|month|period|week|quarter|ym|yyyymm|yearmonth|yrmo|monat|mes|time"
_NAMES_A_DATE = re.compile(rf"(.* )?\w*date( key| id)?|({_DATE})( .*)?|.* ({_DATE})( key| id)?")
_NAMES_A_PERIOD = re.compile(rf"(.* )?({_PERIOD})( key| id| start| end| ending)?|.* (at|on)")
_NAMES_AN_AMOUNT = re.compile(r".*\b(per|to|since|candidate|mandate)\b.*")
_NAMES_A_COUNT = re.compile(
    r"(n|num|number of|no of|count of|anzahl) .+|(.* )?(count|cnt|nb|claims|visits|clicks)"
)
_NAMES_A_MEASURE = re.compile(
    r"price|cost|amount|score|rating|grade|percent|temp|\b(value|age|rate|pct|fare)\b"
)


@lru_cache(maxsize=4_096)
def _words(name: str) -> str:
    """In lower case, with one space between words however they were parted."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_postcode(key: str) -> bool:
    return bool(_POSTCODE.fullmatch(key))


def is_code(name: str) -> bool:
    return bool(_CODE.fullmatch(_words(name)))


def is_pandas_index(name: str) -> bool:
    return bool(_PANDAS_INDEX.fullmatch(name))


def is_id(name: str) -> bool:
    return name == "#" or bool(_ID.fullmatch(_words(name)))


@lru_cache(maxsize=4_096)
def may_be_id(name: str) -> bool:
    return may_number_rows(name) or names_a_group(name)


def may_number_rows(name: str) -> bool:
    """An `Order` may do that, or be a quantity."""
    return is_id(name) or bool(_MAYBE_ID.fullmatch(_words(name)))


def names_a_group(name: str) -> bool:
    """As `store_id` does. `lines of code` is an amount."""
    return bool(_GROUP.fullmatch(words := _words(name))) and " of " not in words


def names_a_date(name: str) -> bool:
    words = _words(name)
    return bool(_NAMES_A_DATE.fullmatch(words)) and not _NAMES_AN_AMOUNT.fullmatch(words)


def names_a_birth(name: str) -> bool:
    return bool(re.search(r"birth|\b(born|dob)\b", _words(name)))


def names_a_count(name: str) -> bool:
    words = _words(name)
    return bool(_NAMES_A_COUNT.fullmatch(words)) and not names_a_measure(name)


def names_a_measure(name: str) -> bool:
    return bool(_NAMES_A_MEASURE.search(_words(name)))


def names_a_temperature(name: str) -> bool:
    return bool(re.search("temp|kelvin|colou?r", name.lower()))


def names_a_period(name: str) -> bool:
    words = _words(name)
    return bool(_NAMES_A_PERIOD.fullmatch(words)) and not _NAMES_AN_AMOUNT.fullmatch(words)


def names_the_time(name: str) -> bool:
    """As `year` does, and `year built` does not."""
    is_year = re.fullmatch(r"(sale |fiscal |calendar )?(year|yr)( sold)?", _words(name))
    return bool(is_year) or is_only_a_period(name)


def is_only_a_period(name: str) -> bool:
    """Unlike `sales last month`, such a column holds nothing but the period itself."""
    return bool(re.fullmatch(f"(?!time)({_PERIOD})( start| end| ending)?|.* (at|on)", _words(name)))
