"""Lets whoever started a training follow it, and stop it by raising from the callback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class _Watch:
    report: Callable[[float], None]
    done: float = 0.0
    passes_left: float = 1.0


_watch: ContextVar[_Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watching(report: Callable[[float], None]) -> Iterator[None]:
    token = _watch.set(_Watch(report))
    try:
        yield
    finally:
        _watch.reset(token)


def expect(passes: float) -> None:
    """State how much work is left, in passes over the whole table."""
    if watch := _watch.get():
        watch.passes_left = passes


def advance(passes: float = 0.0) -> None:
    """Count finished work. With none, this is just a chance to stop."""
    if watch := _watch.get():
        # An iterative solver may outrun the estimate: then approach 1 without reaching it.
        watch.done += (1 - watch.done) * passes / max(watch.passes_left, passes + 0.25)
        watch.passes_left = max(watch.passes_left - passes, 0.0)
        watch.report(watch.done)
