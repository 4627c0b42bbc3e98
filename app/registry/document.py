"""A model, with what is stored beside it."""

from dataclasses import dataclass, replace

from ..core.model import Model
from ..tables.options import Spelling
from .formats import encoding
from .formats import format_2 as stored
from .packing import pack, unpack


@dataclass(frozen=True, kw_only=True)
class Document:
    name: str
    table_options: dict[str, str | bool | list[str]]
    spelling: Spelling
    model: Model

    def without_rows(self) -> "Document":
        return replace(self, model=replace(self.model, points=None))

    def encode(self) -> bytes:
        decimal, day_first = self.spelling.decimal, self.spelling.day_first
        table = stored.Table(options=self.table_options, decimal=decimal, day_first=day_first)
        return encoding.encode(pack(self.model, self.name, table))

    @staticmethod
    def decode(data: bytes | str) -> "Document":
        return Document.of(encoding.decode(data))

    @staticmethod
    def of(document: stored.Document) -> "Document":
        table = document.table
        return Document(
            name=document.name,
            table_options=table.options,
            spelling=Spelling(table.decimal, table.day_first),
            model=unpack(document),
        )
