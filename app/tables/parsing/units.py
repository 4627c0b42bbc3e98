"""What stands before and after a number: its sign, its magnitude and its unit."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from . import spellings
from .spellings import (
    CURRENCY_SIGNS,
    MAGNITUDES,
    MEASURES,
    MONTH_NUMBERS,
    RUPEE_MAGNITUDES,
    SYNONYMS,
)

_LETTERS = rf"[^\W\d_]|[°%‰\"{CURRENCY_SIGNS}]"
_WORD = rf"(?:{_LETTERS})(?:{_LETTERS}|[.·]){{0,15}}(?:(?<=[mtnds])\^?[23])?"
_NAME = rf"(?:(?:{'|'.join(spellings.QUALIFIERS)})\.? |° )?{_WORD}"
_UNIT = re.compile(rf"(?:/ ?)?{_NAME}(?:(?: ?/ ?| per )(?:100 ?)?{_NAME}){{0,2}}", re.IGNORECASE)
_SIGNED_CURRENCY = re.compile(rf"[a-z]{{0,3}}[{CURRENCY_SIGNS}]")
_BEFORE = re.compile(r"(\(?)([+-]?) ?(.*?) ?([+(-]?)")
_MAGNITUDE = re.compile(
    rf"({'|'.join([*MAGNITUDES, *RUPEE_MAGNITUDES])})s?\.?(?: |$|(?=[/{CURRENCY_SIGNS}]))(.*)",
    re.IGNORECASE,
)
_NOT_UNITS = {*MONTH_NUMBERS, "am", "pm", "st", "nd", "rd", "th"}
# Where a capital M is a thousand million times a small one.
_MEGA = re.compile("M(?=(?i:wh?|v|j|pa|hz|Ω)$)")
# Week 3 and Day 2 are labels.
_LEADING = MEASURES - spellings.SECONDS.keys()


class Affixes(NamedTuple):
    negative: bool
    power: int
    """Of ten, by which the digits are multiplied."""
    unit: str | None


@lru_cache(maxsize=4_096)
def unit_key(unit: str) -> str:
    """The same for each spelling of a unit: KM, kms and kilometres."""
    text = re.sub(r"[ .^]", "", unicodedata.normalize("NFKC", unit).replace(" per ", "/"))
    key = "/".join(map(_part_key, text.split("/")))
    return SYNONYMS.get(key, key)


def _part_key(text: str) -> str:
    key = "M" + text[1:].casefold() if _MEGA.match(text) else text.casefold()
    if len(key) > 2 and key not in spellings.CURRENCY_WORDS:
        key = key.removesuffix("s")
    return SYNONYMS.get(key, key)


@lru_cache(maxsize=4_096)
def is_currency(unit: str) -> bool:
    key = unit_key(unit)
    return key in spellings.CURRENCY_WORDS or bool(_SIGNED_CURRENCY.fullmatch(key))


def is_known(unit: str) -> bool:
    """A lone capital is more often part of a code, as in 2A."""
    return (unit_key(unit) in MEASURES and not re.fullmatch("[A-Z]", unit)) or is_currency(unit)


def needs_no_agreement(unit: str) -> bool:
    """Whether a number with this unit may stand among bare ones, as $5 and 5% may."""
    return unit_key(unit) == "%" or is_currency(unit)


@lru_cache(maxsize=4_096)
def read_affixes(before: str, after: str, own: str, *, magnitudes: bool) -> Affixes | None:
    """None if they are no number's. `own` is the column's unit; with `magnitudes`, 5M is large."""
    if not (match := _BEFORE.fullmatch(before)):
        return None
    bracket, sign, prefix, inner_sign = match.groups()
    if len(signs := bracket + sign + inner_sign) > 1 or (prefix and not _may_lead(prefix, before)):
        return None
    if (signs == "(") != after.endswith(")"):
        return None
    suffix = after.removesuffix(")").strip()
    power, suffix = _magnitude(suffix, prefix or own, is_expected=magnitudes)
    if suffix and not (_UNIT.fullmatch(suffix) and unit_key(suffix) not in _NOT_UNITS):
        return None
    if prefix and suffix:  # As in $25/hour, or $25 USD.
        if not is_currency(prefix) or suffix == "%":
            return None
        same = unit_key(prefix) == unit_key(suffix)
        suffix = "" if same else suffix if suffix[0] == "/" else f" {suffix}"
    unit = prefix + suffix
    return Affixes(signs in ("(", "-"), power - 2 * (unit_key(unit) == "%"), unit or None)


def _may_lead(prefix: str, before: str) -> bool:
    """A4, M25 and RS6 are names, but Rs.500, USD500 and km 45 are quantities."""
    if is_currency(prefix):
        return (
            not prefix.isalpha() or len(prefix) > 2 or before[-1] == " " or prefix in ("Rs", "Rp")
        )
    return prefix == "%" or (len(prefix) > 1 and before[-1] == " " and unit_key(prefix) in _LEADING)


def _magnitude(suffix: str, unit: str, *, is_expected: bool) -> tuple[int, str]:
    """The power of ten that the suffix begins with, and the rest of it."""
    if not (match := _MAGNITUDE.fullmatch(suffix)):
        return 0, suffix
    word, rest = match.groups()
    if word.lower() not in MAGNITUDES:
        is_rupees = unit_key(unit) == "₹" or (is_expected and not unit)
        return (
            (RUPEE_MAGNITUDES[word], rest)
            if is_rupees and word in RUPEE_MAGNITUDES
            else (0, suffix)
        )
    is_money = is_currency(unit) or is_currency(rest)
    if is_expected or is_money or word == "k" or (word == "K" and rest):
        return MAGNITUDES[word.lower()], rest
    return 0, suffix
