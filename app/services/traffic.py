"""Counts what this process prices. A request only leaves a note, which is counted later."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import numpy as np
from anyio import to_thread

from ..core.data.blocks import Rows
from ..core.data.sampling import choose_rows
from ..core.errors import UnavailableError
from ..core.options import PredictOptions
from ..core.retraining.requests import Requests, all_of, request_of
from ..registry.traffic import Counts, Hour, TrafficStore, this_hour
from .answers import MOST_COUNTED, Priced
from .database_threads import DatabaseThreads
from .prediction import Served

Report = Callable[[str, int, Mapping[str, int]], None]
"""Is told of a name's new predictions: their rows, and by code those that had a warning."""

logger = logging.getLogger("slopewise")
_PAUSE_SECONDS, _CLOSING_SECONDS = 1.5, 2
_MOST_CELLS = 2_000_000
_FEW_ROWS, _SMALL_REQUESTS_KEPT = 16, 512


class _Tally:
    """What one version has priced since it was last counted."""

    __slots__ = "cells options requests rows samples served skipped to_pass warnings".split()

    def __init__(self, served: Served) -> None:
        self.served, self.rows, self.skipped, self.cells = served, 0, 0, 0
        self.warnings: Counter[str] = Counter()
        self.requests: Requests = {}
        self.options: PredictOptions | None = None
        self.samples: list[tuple[Rows, int]] = []
        """Each with how many rows it stands for."""
        self.to_pass = 0
        """How many more small requests the last sample stands for."""

    def keep(self, priced: Priced, requests: int) -> None:
        """It stands for so many requests."""
        if self.cells < _MOST_CELLS:
            self.cells += priced.sample.numbers.size + priced.sample.codes.size
            self.samples.append((priced.sample, priced.rows * requests))

    def counts(self) -> Counts:
        if not (binning := self.served.binning) or not self.samples:
            return Counts(np.zeros(binning.size if binning else 0), self.requests)
        samples, stood_for = zip(*self.samples, strict=True)
        sizes = [len(each.numbers) for each in samples]
        weights = np.divide(stood_for, sizes).repeat(sizes)
        numbers, codes = [each.numbers for each in samples], [each.codes for each in samples]
        rows = Rows(np.concatenate(numbers), np.concatenate(codes))
        kept = choose_rows(len(rows), 4 * MOST_COUNTED)
        weights = weights[kept] * (self.rows / weights[kept].sum())
        return Counts(binning.count(rows.take(kept), weights, self.skipped), self.requests)


def _counted(tallies: Sequence[_Tally]) -> dict[Hour, Counts]:
    counted: dict[Hour, Counts] = {}
    for tally in (each for each in tallies if each.served.binning or each.requests):
        key = Hour(*tally.served.identity, this_hour())
        try:
            # A model that was loaded anew has two tallies.
            counted[key] = tally.counts() + counted[key] if key in counted else tally.counts()
        except Exception:
            logger.exception("predictions could not be counted")
    return counted


class Traffic:
    """Only the event loop calls it, so it needs no lock."""

    def __init__(self, store: TrafficStore, report: Report) -> None:
        self.store, self._report = store, report
        self._tallies: dict[Served, _Tally] = {}
        self._unwritten: dict[Hour, Counts] = {}
        self._small_requests = self._swept_hour = 0
        self._writes = DatabaseThreads(1)
        self._writing: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()
        self._counting = asyncio.create_task(self._keep_counting())

    def add(self, served: Served, priced: Priced) -> None:
        try:
            tally = self._tallies[served]
        except KeyError:
            tally = self._tallies[served] = _Tally(served)
        tally.rows += priced.rows
        if priced.warnings:
            tally.skipped += priced.skipped
            for code, rows in priced.warnings:
                tally.warnings[code] += rows
        if priced.options is not tally.options:
            tally.options = priced.options
            tally.requests = all_of(tally.requests, request_of(priced.options))
        if priced.rows >= _FEW_ROWS:
            tally.keep(priced, 1)
        elif tally.to_pass:
            tally.to_pass -= 1
        else:  # The more small requests there have been, the fewer of them are kept.
            tally.to_pass = self._small_requests // _SMALL_REQUESTS_KEPT
            self._small_requests += 1 + tally.to_pass
            tally.keep(priced, 1 + tally.to_pass)

    async def count(self) -> None:
        """Turn the tallies into counts, and forget their rows."""
        tallies, self._tallies, self._small_requests = list(self._tallies.values()), {}, 0
        for tally in tallies:
            self._report(tally.served.identity.name, tally.rows - tally.skipped, tally.warnings)
        if tallies:
            self._hold(await to_thread.run_sync(_counted, tallies))

    async def close(self) -> None:
        self._closing.set()
        await self._counting
        for _ in range(2):  # The write that is under way, and then the last counts.
            if writing := self._start_writing():
                await asyncio.wait([writing], timeout=_CLOSING_SECONDS)

    async def _keep_counting(self) -> None:
        while not self._closing.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), _PAUSE_SECONDS)
            await self.count()
            self._start_writing()

    def _hold(self, new: Mapping[Hour, Counts]) -> None:
        for key, counts in new.items():
            earlier = self._unwritten.get(key)
            self._unwritten[key] = earlier + counts if earlier else counts

    def _start_writing(self) -> asyncio.Task[None] | None:
        """While the database is slow or away, counts add up here."""
        if self._unwritten and (not self._writing or self._writing.done()):
            self._writing = asyncio.create_task(self._write())
        return self._writing

    async def _write(self) -> None:
        new, self._unwritten = self._unwritten, {}
        try:
            await self._writes.run(self.store.add, new)
            new = {}
            if self._swept_hour != (hour := this_hour()):
                await self._writes.run(self.store.forget_old)
                self._swept_hour = hour
        except UnavailableError:
            self._hold(new)
        except Exception:
            logger.exception("the counts of predictions could not be stored")
