"""A first look at a table, for someone who has yet to choose its target."""

from typing_extensions import TypedDict

from ..core.data.blocks import FeatureType
from ..core.data.passes import Threads
from ..core.errors import InvalidInputError
from ..tables.options import ReadOptions
from ..tables.schema import column_types
from ..tables.schema.scan import Scanner
from .prediction import TableBody


class ColumnView(TypedDict):
    name: str
    type: FeatureType | None
    """None where training would refuse a cell of it."""


class Columns(TypedDict):
    columns: list[ColumnView]


def inspect(body: TableBody, reading: ReadOptions) -> Columns:
    table = body.open(reading, wanted=[])
    header = table.header
    keys = [key for key in header.keys if key not in header.unnamed]
    scanner = Scanner(table, Threads(), None)
    scanner.scan(keys, list(filter(column_types.is_postcode, keys)), work=0)

    def type_of(key: str) -> FeatureType | None:
        try:
            is_code = key in scanner.as_text
            return "category" if is_code else column_types.feature_type(scanner, key)
        except InvalidInputError:
            return None

    return Columns(columns=[ColumnView(name=header.names[key], type=type_of(key)) for key in keys])
