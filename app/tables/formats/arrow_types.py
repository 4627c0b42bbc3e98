"""Copies a file without its columns of the Arrow types on which polars fails, or even hangs."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from arro3 import io
from arro3.core import Array, DataType, Field, RecordBatch, RecordBatchReader, Schema

_FOREIGN = re.compile(r"\b(?:Large)?(ListView|Union|RunEndEncoded|Interval|Decimal256)\b")
_READERS: dict[bytes, Callable[[Path], RecordBatchReader]] = {
    b"PAR1": io.read_parquet,
    b"ARRO": io.read_ipc,
    b"\xff\xff\xff\xff": io.read_ipc_stream,
}


def copy_for_polars(path: Path, copy: Path, most_bytes: int) -> dict[int, str] | None:
    """Writes an Arrow stream in which wide decimals are floats, and the other such columns empty.

    Gives the type of each that was emptied, by its place. None if there is no such column,
    or the file is damaged.
    """
    try:
        return _copy(path, copy, most_bytes)
    except KeyboardInterrupt, SystemExit, MemoryError:
        raise
    except BaseException:  # Damage is a bare Exception here, or a panic, which is not even that.
        return None


def _copy(path: Path, copy: Path, most_bytes: int) -> dict[int, str] | None:
    with path.open("rb") as file:
        source = _READERS[file.read(4)](path)
    fields = [source.schema.field(index) for index in range(len(source.schema))]
    foreign = {n: found[1] for n, f in enumerate(fields) if (found := _FOREIGN.search(str(f.type)))}
    if not foreign:
        return None
    emptied = {n: name for n, name in foreign.items() if not DataType.is_decimal(fields[n].type)}
    schema = Schema(
        [Field(f.name, DataType.float64()) if n in foreign else f for n, f in enumerate(fields)]
    )

    def batches() -> Iterator[RecordBatch]:
        size = 0
        for batch in source:
            # One batch too many is written, so that opening the copy finds it too large.
            if size > most_bytes:
                return
            size += 8 * batch.num_rows * len(fields)
            columns = batch.columns
            for index in foreign:
                floats = DataType.float64()
                nulls = Array([None] * batch.num_rows, floats) if index in emptied else None
                columns[index] = columns[index].cast(floats) if nulls is None else nulls
            yield RecordBatch.from_arrays(columns, schema=schema)

    io.write_ipc_stream(RecordBatchReader.from_batches(schema, batches()), copy, compression=None)
    return emptied
