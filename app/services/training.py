"""Runs a training where it does no harm, and stores its model."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import anyio
from anyio import to_thread

from ..core import progress
from ..core.errors import TooHeavyError
from ..core.options import Limits
from ..registry.description import ModelView
from ..registry.idempotency import Repeatable
from ..registry.repository import Draft
from ..settings import Settings
from .catalog import Catalog
from .scratch import Budget, Workspace
from .workers import Lane

_LIGHT_SECONDS = 0.2
_LIGHT_EFFORT = 1e8


@dataclass
class Order:
    """A training to carry out, and how far it has got."""

    fit: Callable[[Limits], Draft]
    workspace: Workspace
    requested_at: float
    repeatable: Repeatable | None
    looks_light: bool
    job: str | None = None
    started: bool = field(default=False, init=False)

    @property
    def progress_file(self) -> Path:
        return self.workspace.folder / "progress"

    def progress(self) -> float:
        try:
            return float(self.progress_file.read_text())
        except (OSError, ValueError):
            return 0.0


class Trainer:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self._catalog, self._limits = catalog, settings.limits
        processes, seconds = settings.training_processes, settings.max_training_seconds
        self._lane = Lane("training", processes, seconds)
        self._light_seconds = min(_LIGHT_SECONDS, seconds)
        self._light_turns = anyio.CapacityLimiter(1)
        self.places = Budget(settings.max_trainings_waiting + processes, "trainings waiting")

    async def train(self, order: Order) -> ModelView:
        catalog = self._catalog
        if order.repeatable and not order.job:
            answer = await to_thread.run_sync(catalog.repository.first_answer, order.repeatable)
            if answer:
                return answer
        draft = await self._fit(order)
        store = partial(catalog.add, draft, order.requested_at, order.repeatable, order.job)
        return await to_thread.run_sync(store)

    async def _fit(self, order: Order) -> Draft:
        if order.looks_light:
            try:
                return await to_thread.run_sync(self._fit_here, order, limiter=self._light_turns)
            except TooHeavyError:
                pass  # A small body can ask for a great deal of work.
        file = order.progress_file if order.job else None
        work = partial(_fit_and_report, order.fit, self._limits, file)
        return await self._lane.run(work, partial(setattr, order, "started", True))

    def _fit_here(self, order: Order) -> Draft:
        from scipy import linalg, special  # noqa: F401  # Loading is no part of the fit's time.

        deadline = time.thread_time() + self._light_seconds

        def watch(_done: float) -> None:
            if time.thread_time() > deadline:
                raise TooHeavyError("The fit is too slow for this process.")

        with progress.watching(watch):
            return order.fit(replace(self._limits, effort=_LIGHT_EFFORT))


def _fit_and_report(fit: Callable[[Limits], Draft], limits: Limits, file: Path | None) -> Draft:
    if file is None:
        return fit(limits)
    written = 0.0

    def report(done: float) -> None:
        nonlocal written
        if done >= written + 0.004:
            written = done
            file.write_text(f"{done:.3f}")

    with progress.watching(report):
        return fit(limits)
