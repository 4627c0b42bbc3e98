"""Options as Python callers give them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..core.errors import refuse_unknown_options
from ..services.recipes import LISTS
from ..services.requests import OptionSet
from ..tables.formats.python_values import plain_cell

_ROLES = ("target", *LISTS)


def plain_options(options: Mapping[str, Any], known: OptionSet) -> dict[str, Any]:
    """As JSON would have them. None is as if left out, and one item will do for a list."""
    refuse_unknown_options(options, known.fields)
    given = ((name, value) for name, value in options.items() if value is not None)
    return {name: _plain(name, value, is_list=name in known.lists) for name, value in given}


def _plain(name: str, value: Any, *, is_list: bool) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if not is_list or (name == "terms" and isinstance(value, str)):
        return str(value) if name in _ROLES and _is_name(name, value) else value
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return list(map(plain_cell if name == "na_values" else str, items))


def pop_lists(options: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Those that are given as a value for each row, by their keys, and not as a column's name."""
    given = {
        key: options.pop(key.lower(), None)
        for key in keys
        if not _is_name(key.lower(), options.get(key.lower()))
    }
    return {key: values for key, values in given.items() if values is not None}


def _is_name(option: str, value: Any) -> bool:
    """A frame's columns may be numbered, or have several levels."""
    return type(value) in (str, int) or (option == "target" and isinstance(value, tuple))
