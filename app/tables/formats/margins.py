"""What stands around a table's data: titles, the header, a row of units, and footnotes."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from ...core.errors import Notice, quote
from ...core.text import fold_text
from ..parsing.scalar import parse_cell
from ..parsing.units import is_known

HEAD_ROWS = 100
"""How far down a header is looked for, and how far up a footnote."""
Row = Sequence[str]
UNITS, NOTES = "units or further names, not data", "a footnote, not data"
ROWS_COMPARED = 15
_MOST_UNITS_ROWS = 3
_BRACKETED = re.compile(r"[(\[{].*[)\]}]|in \S+")
_THOUSANDS = re.compile(r"\s*[(\[]?(?:[^\w\s]{1,2} ?000s?|000s|[A-Z]{3} '?000s?|1,?000 t)[)\]]?\s*")
_NOTE = re.compile(
    r"(?:[*†‡©]+ ?|[#/]+ |\(\d\) |\[\d\] )[^\W\d]|©|copyright\b|\(\d+ rows?\b|"
    r"(?:(?:data )?sources?|(?:foot)?notes?|n\.?b\.?|quellen?|hinweis|fuente|fonte|bron) ?\d?:",
    re.IGNORECASE,
)


class Wanted(NamedTuple):
    """The names that the header should have, by which it is told from a title."""

    keys: set[str]
    has_target: bool
    """If so, a row of words is of no use, whatever it is."""


class Found(NamedTuple):
    """The row that is likeliest to be the header."""

    row: int
    names: int
    """How many of the wanted names it has."""
    merit: int


def is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))


def _filled(row: Row) -> list[str]:
    return list(filter(None, map(str.strip, row)))


def find_header(rows: Sequence[Row], wanted: set[str]) -> Found:
    found = header_with(rows, wanted)
    return found if found.names else likeliest_header(rows)


def header_with(rows: Sequence[Row], wanted: set[str]) -> Found:
    """The first row that has the most wanted names, and is not far narrower than such rows."""
    merits = []
    for row in rows if wanted else ():
        keys = map(str.strip, fold_text("\0".join(row)).split("\0"))
        names = len(wanted.intersection(keys))
        merits.append((names, names and len(_filled(row))))
    names, cells_most = max(merits, default=(0, 0))
    if not names:
        return Found(0, 0, 0)
    index = next(
        n for n, (has, cells) in enumerate(merits) if has == names and cells > cells_most // 2
    )
    return Found(index, *merits[index])


def likeliest_header(rows: Sequence[Row]) -> Found:
    """Of the wide rows, the one with the most words that has the longest run of rows below it."""
    widest, run, best = max(map(len, map(_filled, rows)), default=0), 0, (0, 0, 0)
    for index in reversed(range(len(rows))):
        row, filled = rows[index], _filled(rows[index])
        if len(filled) > widest // 2 or (len(filled) == 1 and widest == 2 == len(row)):
            words = sum(parse_cell(cell).kind == "text" for cell in set(filled[:50]))
            # An index has no name.
            words += words == len(filled) == len(row) - 1 and not row[0].strip()
            best = max(best, (words, run, -index))
        run = run + 1 if filled else 0
    return Found(-best[2], 0, best[0])


def _measured_columns(rows: Sequence[Row]) -> list[int]:
    """Those in which most of these rows have a number or a date."""
    columns = zip_longest(*rows[:ROWS_COMPARED], fillvalue="")
    kinds = ([parse_cell(cell).kind for cell in column] for column in columns)
    return [n for n, each in enumerate(kinds) if each.count("text") < sum(map(_is_value, each))]


def _is_value(kind: str) -> bool:
    return kind in ("number", "date")


def _kinds(row: Row, columns: Sequence[int]) -> list[str]:
    return [parse_cell(row[n]).kind for n in columns if n < len(row)]


def count_units_rows(rows: Sequence[Row], *, needs_target: bool) -> int:
    """How many of the rows just below the header give units, where the rest have numbers.

    Words alone mark such a row only if it `needs_target`. Else it may be a row to be priced.
    """
    count = sure = 0
    while count < min(_MOST_UNITS_ROWS, len(rows) - 1):
        row = ["[]" if _THOUSANDS.fullmatch(cell) else cell.strip() for cell in rows[count]]
        # Most first rows end in a number, which settles it.
        if any(_is_value(parse_cell(cell).kind) for cell in reversed(row)):
            break
        columns = _measured_columns(rows[count + 1 :])
        texts = [row[n] for n in columns if _kinds(row, [n]) == ["text"]]
        if any(_BRACKETED.fullmatch(text) or is_known(text) for text in texts):
            sure = count + 1
        elif len(texts) < 2:
            break
        count += 1
    return count if needs_target else sure


def count_notes(last: Sequence[Row], first: Sequence[Row], width: int) -> int:
    """How many of a table's last rows are footnotes, with the blank rows among and below them."""
    columns, start = None, len(last)
    for index in reversed(range(len(last))):
        if is_blank(last[index]):
            continue
        row, is_apart = _without_mark(last[index]), index > 0 and is_blank(last[index - 1])
        if columns is None:
            filled = _filled(row)
            if len(row) == width and len(filled) > 1 and not (is_apart or _NOTE.match(filled[0])):
                break  # As most tables end.
            columns = _measured_columns(first)
        verdict = _judge(row, columns, width, is_apart=is_apart)
        if verdict == "data":
            break
        if verdict == "note":
            start = index
    return len(last) - start


def _without_mark(row: Row) -> Row:
    """A footnote's mark may have a cell of its own."""
    filled = _filled(row)
    is_marked = len(filled) == 2 and len(filled[0]) < 3 and " " in filled[1] and not row[-1].strip()
    return ["" if cell.strip() == filled[0] else cell for cell in row] if is_marked else row


def _judge(
    row: Row, columns: Sequence[int], width: int, *, is_apart: bool
) -> Literal["note", "words", "data"]:
    """Mere words are part of a footnote only if one begins above them."""
    opening, *rest = _filled(row)
    kinds, words = _kinds(row, columns), len(opening.split())
    is_alone, is_misfit = not rest and width > 1, len(row) != width or "text" in kinds
    if _NOTE.match(opening):
        if is_misfit or is_alone or (not rest and opening.startswith("(")):
            return "note"
    elif _is_value(parse_cell(opening).kind) or not any(map(str.isalpha, opening)):
        return "data"
    has_values = any(map(_is_value, kinds))
    if is_alone:
        is_note = (is_misfit or words > 1) if is_apart else is_misfit and words > 2
    else:  # Such as "Last updated,2024-03-01".
        is_note = is_apart and is_misfit and words > 1 and (not has_values or len(rest) < width - 1)
    return "note" if is_note else "data" if has_values or not columns else "words"


def left_out(place: str, rows: Sequence[Row], what: str) -> list[Notice]:
    """`place` is that of the first of the rows."""
    if not (rows := [row for row in rows if not is_blank(row)]):
        return []
    more = f", and {len(rows) - 1:,} more" * (len(rows) > 1)
    message = f"Left out {place}, {quote(' '.join(_filled(rows[0])))}{more}: {what}."
    return [Notice("rows_dropped", message, total=len(rows))]
