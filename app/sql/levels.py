"""A category's column, matched to its levels in SQL as the service would match it."""

import re
import string
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from functools import cache

from sqlglot import exp

from ..core.data.features import ANY_LEVEL, Feature
from ..core.expression import Expression, Spot, cell, read
from ..tables.new_columns import Levels
from ..tables.parsing.scalar import listed_gaps
from ..tables.parsing.style import Style
from .dialects import Dialect
from .numbers import Reading
from .syntax import Sql, case, chain, fill, text

_FEW_KEYS, _GAP = 16, -1
_BITS = {"false": "0", "true": "1"}
_SPACES = " \t\n\r\xa0\u202f\u3000"
_WIDE = "".join(map(chr, range(0xFF01, 0xFF5F)))
"""ASCII as East Asian keyboards may type it."""
_END_OF_CAPITALS = 0x1F000
_WHOLE = re.compile("-?[0-9]+")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]*[1-9]")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(t\d\d:\d\d:\d\d)?")
_WITHOUT_ZEROS = (
    "CASE WHEN :is_decimal AND :x LIKE '%.%' THEN RTRIM(RTRIM(:x, '0'), '.') ELSE :x END"
)
_WITHOUT_POINT = (
    "CASE WHEN :x LIKE '_%.%0' AND LTRIM(RTRIM(:x, '0'), '-0123456789') = '.' "
    "THEN RTRIM(RTRIM(:x, '0'), '.') ELSE :x END"
)


def carried_shift(feature: Feature) -> Expression:
    """What a level that was carried over adds to the average."""
    return read([0.0, *feature.carried.values()], Spot(cell(_carried_cell(feature))))


def read_levels(
    dialect: Dialect, feature: Feature, style: Style, *, takes_average: bool
) -> dict[str, Reading]:
    """By the names of cells. Past the model's own codes come the average and each carried level."""
    average, last = feature.code_count, len(feature.levels) - 1
    carried = {level: code for code, level in enumerate(feature.carried, average + 1)}
    otherwise = average if takes_average else None
    gap = last + 1 if feature.has_gaps else carried.get(None, otherwise)
    unseen = last if feature.pooled else carried.get(ANY_LEVEL, otherwise)
    code = dialect.steps.keep(
        fill(
            f"CASE WHEN :x = {_GAP} THEN :gap ELSE COALESCE(:x, :unseen) END",
            x=_matched(dialect, feature, style, carried),
            gap=exp.Null() if gap is None else gap,
            unseen=exp.Null() if unseen is None else unseen,
        )
    )
    is_refused = fill(":x IS NULL", x=code)
    if not carried:
        return {feature.name: Reading(code, is_refused)}
    own = dialect.steps.keep(fill("CASE WHEN :x > :n THEN :n ELSE :x END", x=code, n=average))
    which = Reading(fill(":x - :own", x=code, own=own))
    return {feature.name: Reading(own, is_refused), _carried_cell(feature): which}


def _carried_cell(feature: Feature) -> str:
    return f"{feature.name}\0carried"


def _matched(
    dialect: Dialect, feature: Feature, style: Style, carried: Mapping[str | None, int]
) -> Sql:
    """Each cell's code, or _GAP, or NULL for a level that the model does not know."""
    keep, levels = dialect.steps.keep, Levels.of(feature)
    recoded = {code: carried[level] for level, code in levels.carried.items()}
    folded = {key: recoded.get(code, code) for key, code in levels.folded.items()}
    if not dialect.has_booleans and folded.keys() <= _BITS.keys():
        folded |= {_BITS[word]: code for word, code in folded.items()}
    folded |= dict.fromkeys(["", *sorted(listed_gaps(style).keys)], _GAP)
    # A timestamp's text has a space, and its time even at midnight.
    for iso, code in [each for each in folded.items() if _MOMENT.fullmatch(each[0])]:
        moment = f"{iso[:10]} {iso[11:] or '00:00:00'}"
        folded.setdefault(moment, code)
        folded.setdefault(f"{moment}.000000", code)
    # An accent may also be a character of its own.
    folded |= {unicodedata.normalize("NFD", key): code for key, code in folded.items()}

    # Most cells are spelt just as in training, and are spared the work of folding.
    written = fill("CAST(:x AS TEXT)", x=(column := dialect.column(feature.name)))
    as_written = keep(_look_up(dialect, written, levels.exact))
    if any(map(_FRACTION.fullmatch, folded)):
        written = fill(_WITHOUT_ZEROS, x=written, is_decimal=dialect.is_decimal(column))
    other = fill("CASE WHEN :x IS NULL THEN COALESCE(:cell, '') END", x=as_written, cell=written)
    key = keep(dialect.respelt(_trimmed(other), _spellings(folded, feature.levels)))
    key = fill(_WITHOUT_POINT, x=key) if any(map(_WHOLE.fullmatch, folded)) else key
    return keep(fill("COALESCE(:a, :b)", a=as_written, b=_look_up(dialect, key, folded)))


def _look_up(dialect: Dialect, key: Sql, codes: Mapping[str, int]) -> Sql:
    if len(codes) > _FEW_KEYS:
        return dialect.look_up(key, codes)
    branches = [(text(level), exp.Literal.number(code)) for level, code in codes.items()]
    return case(branches, of=key) if codes else fill("CAST(NULL AS INT)")


def _trimmed(written: Sql) -> Sql:
    spaces = chain(exp.DPipe, [fill("CHR(:code)", code=ord(space)) for space in _SPACES])
    return exp.Trim(this=written, expression=spaces)


def _spellings(keys: Collection[str], levels: Iterable[str]) -> dict[str, str]:
    """The characters that fold to a part of some key: capitals, and any that the levels have."""
    joined, own = "\n".join(keys), set("".join(levels))
    is_wide = any(unicodedata.east_asian_width(each) in "WF" for each in own)
    cases = "".join(each + each.upper() + each.lower() + each.title() for each in own)
    characters = sorted({*_capitals(), *cases, *_SPACES, *_WIDE * is_wide})
    folds = {each: unicodedata.normalize("NFKC", each).casefold() for each in characters}
    present = set(joined)
    return dict(zip(string.ascii_uppercase, string.ascii_lowercase, strict=True)) | {
        old: new
        for old, new in folds.items()
        if old != new and present.issuperset(new) and (len(new) == 1 or new in joined)
    }


@cache
def _capitals() -> str:
    """Without ornaments, such as circled letters."""
    cased = (each for each in map(chr, range(_END_OF_CAPITALS)) if each != each.casefold())
    return "".join(each for each in cased if unicodedata.is_normalized("NFKC", each))
