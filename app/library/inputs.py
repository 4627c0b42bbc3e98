"""What Python callers give as rows: frames, labelled rows, and values that stand beside them."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.data.blocks import default_names, refuse_masked
from ..core.errors import InvalidInputError, bad_option, counted, quote
from ..core.text import fold_text
from ..tables.formats.python_values import plain_cell
from ..tables.parsing.style import CLUSTER, EXPOSURE, WEIGHTS, Y
from .options import pop_lists

if TYPE_CHECKING:
    from ..tables.formats.frames import Frame

LIST_KEYS = (Y, WEIGHTS, EXPOSURE, CLUSTER)


def frame_of(x: Any) -> Frame | None:
    """Arrays and lists are spared the loading of polars."""
    if isinstance(x, np.ndarray | list | tuple | dict | int | float):
        return None
    return _frame_class().of(x)


@cache
def _frame_class() -> type[Frame]:
    """Even a repeated import takes a tenth of a row's prediction."""
    from ..tables.formats.frames import Frame

    return Frame


def is_labelled(x: Any) -> bool:
    """Whether it is a pandas series or a named tuple, or a list of those."""
    first = x[0] if type(x) is list and x else x
    return hasattr(first, "_asdict") or _is_series(first)


def by_name(x: Any, features: Sequence[str] | None = None) -> Any:
    """Labelled rows as records, unless their labels cannot be meant as these features' names."""
    if not is_labelled(x):
        return x
    rows = x if type(x) is list else [x]
    is_one = features is not None and len(features) == 1
    if _is_series(x) and (features is None or (is_one and x.index.inferred_type != "string")):
        return x  # It is a column.
    records = [row._asdict() if hasattr(row, "_asdict") else row.to_dict() for row in rows]
    labels = {fold_text(str(label)) for label in records[0]}
    if features is None or not labels.isdisjoint(map(fold_text, features)):
        return records
    has_no_names = list(features) == default_names(len(features), flat=is_one)
    is_numbered = not any(isinstance(label, str) for label in records[0])
    return x if has_no_names or is_numbered or (is_one and _is_series(x)) else records


def with_target(y: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with `y` as the name of the target or as its values."""
    if isinstance(y, str) and options.get("target") is not None:
        raise bad_option("The target is named twice. Give it as target alone.")
    return {**options, "target": y} if isinstance(y, str) else {**options, "y": y}


def target_name(y: Any, frame: Frame) -> str | None:
    """That of a series. A column of that name must be the same, as next week's sales are not."""
    from ..tables.formats.frames import as_column

    names = [y.name] if hasattr(y, "name") else list(getattr(y, "columns", ()))
    if len(names) != 1 or names[0] is None or not (name := str(names[0])).strip():
        return None
    namesakes = (p for p, each in enumerate(frame.names) if fold_text(each) == fold_text(name))
    is_same = (frame.column(place).equals(as_column(y, "y")) for place in namesakes)
    return name if all(is_same) else None


def pop_checked_lists(x: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Takes y, and any other values for each row of x, out of the options."""
    lists = pop_lists(options, *LIST_KEYS)
    if Y in lists:
        _refuse_gaps(lists[Y])
    refuse_misaligned(x, lists)
    return lists


def refuse_misaligned(x: Any, lists: Mapping[str, Any]) -> None:
    """Rows are paired by position, which a pandas index in another order belies."""
    given = {f"x[{quote(k)}]": v for k, v in x.items()} if isinstance(x, dict) else {"x": x}
    given |= {key.lower(): values for key, values in lists.items()}
    indexes = {name: each.index for name, each in given.items() if hasattr(each, "iloc")}
    for (first, own), (name, theirs) in pairwise(indexes.items()):
        if not own.equals(theirs) and set(own) == set(theirs):
            raise InvalidInputError(
                f"{first} and {name} have the same index in different orders, so their rows do not "
                f"match. Use {name}.loc[{first}.index], or {name}.to_numpy() to go by position."
            )


def _refuse_gaps(y: Any) -> None:
    refuse_masked(y, "y")
    try:
        array = np.asarray(y if hasattr(y, "dtype") else np.array(y, object)).ravel()
    except ValueError:
        return  # Its shape is refused later.
    gaps = [plain_cell(v) is None for v in array] if array.dtype == object else array != array
    if len(rows := np.flatnonzero(gaps)):
        raise InvalidInputError(
            f"y[{rows[0]}] is {quote(array[rows[0]])}, and y is missing in "
            f"{counted(len(rows), 'row')} in all. Drop those rows, or give each a value."
        )


def _is_series(x: Any) -> bool:
    return hasattr(x, "iloc") and x.ndim == 1
