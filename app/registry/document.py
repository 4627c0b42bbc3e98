"""A model, with what is stored beside it."""

from dataclasses import dataclass, field, replace

import msgspec
from msgspec.structs import asdict

from ..core.model import Model
from ..core.retraining.baseline import Baseline, Version
from ..tables.parsing.style import Style, Styles
from ..tables.schema.names import names_the_time
from .formats import encoding
from .formats import format_2 as stored
from .packing import pack, pack_baseline, unpack, unpack_baseline
from .provenance import Provenance


@dataclass(frozen=True, kw_only=True)
class Document:
    name: str
    table_options: dict[str, str | bool | list[str]]
    styles: Styles
    model: Model
    baseline: Baseline | None = None
    """None in a model of format 1."""
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def version(self) -> Version:
        model = self.model
        return Version(model, self.baseline or Baseline.guessed(model, named_as_time(model)))

    def without_rows(self) -> Document:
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
        note, data, asked = vars(self.provenance).values()
        document = pack(
            self.model,
            name=self.name,
            table=table,
            baseline=pack_baseline(self.baseline),
            note=note,
            data=data and stored.Data(**data),
            asked=asked,
        )
        return encoding.encode(document)

    @staticmethod
    def decode(data: bytes | str) -> Document:
        return Document.of(encoding.decode(data))

    @staticmethod
    def of(document: stored.Document) -> Document:
        table = document.table
        common = Style(edition=table.edition, na_values=table.na_values, last_year=table.last_year)
        columns = {key: common._replace(**asdict(own)) for key, own in table.columns.items()}
        return Document(
            name=document.name,
            table_options=table.options,
            styles=Styles(common, columns),
            model=unpack(document),
            baseline=unpack_baseline(document.baseline),
            provenance=Provenance(
                document.note, msgspec.to_builtins(document.data), document.asked
            ),
        )


def named_as_time(model: Model) -> list[str]:
    return [each.name for each in model.design.numbers if names_the_time(each.name)]
