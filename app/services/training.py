"""Runs a training where it does no harm, and stores its model."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

import anyio
from anyio import to_thread

from ..core import progress
from ..core.errors import ModelNeededError, TooHeavyError
from ..core.options import Limits
from ..registry.description import ModelView
from ..registry.drafts import Draft
from ..registry.names import parse_id
from ..registry.repository import Origin
from ..settings import Settings
from .catalog import Catalog
from .database_threads import DatabaseThreads
from .recipes import Template
from .scratch import Budget, Workspace
from .workers import Employer, Lane

_LIGHT_SECONDS, _LIGHT_FILE_SECONDS = 0.2, 2
_LIGHT_EFFORT = 1e8
Size = Literal["small JSON", "small file", "large"]


@dataclass
class Order:
    """A training to carry out, and how far it has got."""

    fit: Callable[..., Draft]
    """It takes the limits."""
    workspace: Workspace
    origin: Origin
    size: Size
    started: bool = field(default=False, init=False)

    @property
    def progress_file(self) -> Path:
        return self.workspace.folder / "progress"

    def progress(self) -> float:
        try:
            return float(self.progress_file.read_text())
        except OSError, ValueError:
            return 0.0


class Trainer:
    def __init__(
        self, catalog: Catalog, writes: DatabaseThreads, settings: Settings, employer: Employer
    ) -> None:
        self._catalog, self._writes, self._limits = catalog, writes, settings.limits
        processes, self._seconds = settings.training_processes, settings.max_training_seconds
        self._lane = Lane("training", processes, self._seconds, employer)
        self._passing_lane = Lane("training", 1, self._seconds, employer)
        self._light_turns = anyio.CapacityLimiter(1)
        self.places = Budget(settings.max_trainings_waiting + processes, "trainings waiting")

    async def template(self, like: str) -> Template:
        model = parse_id(like)
        return Template.of(await self._writes.run(self._catalog.document, model))

    async def fit(self, order: Order) -> Draft:
        try:
            return await self._fit(order)
        except ModelNeededError as needed:
            order.fit = partial(order.fit, template=await self.template(needed.detail))
        return await self._fit(order)

    async def _fit(self, order: Order) -> Draft:
        with suppress(TooHeavyError):  # A small body can ask for a great deal of work.
            if order.size == "small JSON":
                work = self._lightly(order, _LIGHT_SECONDS)
                return await to_thread.run_sync(work, limiter=self._light_turns)
            if order.size == "small file" and self._lane.is_full:
                return await self._passing_lane.run(self._lightly(order, _LIGHT_FILE_SECONDS))
        file = order.progress_file if order.origin.job else None
        async with self._lane.turn:
            order.started = True
            return await self._lane.run_in_turn(
                partial(_fit_and_report, order.fit, self._limits, file)
            )

    async def store(self, draft: Draft, origin: Origin) -> ModelView:
        return await self._writes.run(self._catalog.add, draft, origin)

    def _lightly(self, order: Order, seconds: float) -> Callable[[], Draft]:
        limits = replace(self._limits, effort=_LIGHT_EFFORT)
        return partial(_fit_within, min(seconds, self._seconds), order.fit, limits)


def _fit_within(seconds: float, fit: Callable[[Limits], Draft], limits: Limits) -> Draft:
    from scipy import linalg, special  # noqa: F401  # Loading is no part of the fit's time.

    deadline = time.thread_time() + seconds

    def watch(_done: float) -> None:
        if time.thread_time() > deadline:
            raise TooHeavyError("The fit is too slow for this process.")

    with progress.watching(watch):
        return fit(limits)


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
