"""Read-only forms of arrays, dicts and lists, so that nobody can edit a trained model."""

from types import MappingProxyType
from typing import Any, TypeVar

from numpy.typing import NDArray

A = TypeVar("A", bound=NDArray[Any])


def read_only(array: A) -> A:
    array.flags.writeable = False
    return array


def freeze(value: Any) -> Any:
    """A copy in which each dict is a read-only mapping, and each list a tuple."""
    if type(value) is dict:
        return MappingProxyType({key: freeze(item) for key, item in value.items()})
    return tuple(map(freeze, value)) if type(value) is list else value


def thaw(value: Any) -> Any:
    """A copy of a frozen value, in dicts and lists again."""
    if type(value) is MappingProxyType:
        return {key: thaw(item) for key, item in value.items()}
    return list(map(thaw, value)) if type(value) is tuple else value
