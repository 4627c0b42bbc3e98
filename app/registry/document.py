"""A model, with what is stored beside it."""

from dataclasses import dataclass, replace

from msgspec.structs import asdict

from ..core.model import Model
from ..tables.parsing.style import Style, Styles
from .formats import encoding
from .formats import format_2 as stored
from .packing import pack, unpack


@dataclass(frozen=True, kw_only=True)
class Document:
    name: str
    table_options: dict[str, str | bool | list[str]]
    styles: Styles
    model: Model

    def without_rows(self) -> "Document":
        return replace(self, model=replace(self.model, points=None))

    def encode(self) -> bytes:
        common, fields = self.styles.common, stored.Style.__struct_fields__
        table = stored.Table(
            options=self.table_options,
            edition=common.edition,
            na_values=common.na_values,
            last_year=common.last_year,
            columns={
                key: stored.Style(**{name: getattr(style, name) for name in fields})
                for key, style in self.styles.columns.items()
            },
        )
        return encoding.encode(pack(self.model, self.name, table))

    @staticmethod
    def decode(data: bytes | str) -> "Document":
        return Document.of(encoding.decode(data))

    @staticmethod
    def of(document: stored.Document) -> "Document":
        table = document.table
        common = Style(edition=table.edition, na_values=table.na_values, last_year=table.last_year)
        columns = {key: common._replace(**asdict(own)) for key, own in table.columns.items()}
        return Document(
            name=document.name,
            table_options=table.options,
            styles=Styles(common, columns),
            model=unpack(document),
        )
