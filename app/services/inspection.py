"""A first look at a table, for someone who has yet to choose its target."""

from typing_extensions import TypedDict

from app.core.blocks import FeatureType
from app.core.errors import InvalidInputError
from app.core.passes import Threads
from app.services.prediction import TableBody
from app.tables import column_types
from app.tables.options import ReadOptions
from app.tables.survey import Surveyor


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
    surveyor = Surveyor(table, Threads(), None)
    surveyor.survey(keys, list(filter(column_types.is_postcode, keys)), work=0)

    def type_of(key: str) -> FeatureType | None:
        try:
            is_code = key in surveyor.as_text
            return "category" if is_code else column_types.feature_type(surveyor, key)
        except InvalidInputError:
            return None

    return Columns(columns=[ColumnView(name=header.names[key], type=type_of(key)) for key in keys])
