"""Read-only forms of arrays, dicts and lists, so that nobody can edit a trained model."""

from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any

from numpy.typing import NDArray


class FrozenMap[K, V](Mapping[K, V]):
    """Unlike a MappingProxyType, it can be pickled."""

    def __init__(self, items: Iterable[tuple[K, V]] = ()) -> None:
        self._items = dict(items)

    def __getitem__(self, key: K) -> V:
        return self._items[key]

    def __iter__(self) -> Iterator[K]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)


def read_only[A: NDArray[Any]](array: A) -> A:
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
