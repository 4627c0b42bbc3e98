"""The last step for a column of numbers or dates: one way to read each of its cells."""

from collections.abc import Mapping

from ...core.errors import Notice
from ..options import ReadOptions
from ..parsing.style import Readable, Style
from . import locale
from .scan import Scanner
from .short_dates import rival_reading, with_century
from .strays import Handling, settle_strays


def settle_readings(
    scanner: Scanner,
    kinds: Mapping[str, Readable],
    options: ReadOptions,
    handling: Handling,
) -> list[Notice]:
    """Gives each column of numbers or dates its type, and one way to read each cell."""
    styles = scanner.styles
    for key, kind in kinds.items():
        if styles[key].type is None:
            styles[key] = typed_style(scanner, key, kind)
    # A later caller need not know how the training table wrote its decimals.
    remembered = (key for key, kind in kinds.items() if kind == "number" and styles[key].decimal)
    lenient = set(() if options.decimal else remembered)
    locale.settle(scanner, kinds)
    found = {k: locale.contrary_cells(scanner, k, kinds[k], lenient=k in lenient) for k in kinds}
    notices = []
    for key, strays in found.items():
        notices += settle_strays(scanner, key, strays, handling)
    return notices


def typed_style(scanner: Scanner, key: str, kind: Readable) -> Style:
    stats, style = scanner.column_stats[key], scanner.styles[key]
    if kind == "number":
        return style._replace(type=kind, day_first=None, digits=None, date_format=None)
    style = style._replace(type=kind, unit=None)
    if not (years := stats.by_prefix("year:")):
        return style
    if rival := rival_reading(stats, style):
        complaint = (
            f"which may have {rival}. Give date_format, such as "
            f"{'%y/%m/%d or %d/%m/%y' if 'year' in rival else '%b-%d or %b-%y'}."
        )
        example = stats.first(*(f"year:{year}" for year in years))
        if mark := next((each for each in "-." if each in example.text[:3]), None):
            complaint = complaint.replace("/", mark)
        raise scanner.refuse(key, example, complaint, "ambiguous_date")
    return with_century(stats, style, scanner.table.header.names[key])
