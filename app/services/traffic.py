"""Counts what this process prices. A request only leaves a note, which a thread counts later."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..core.data.blocks import Rows
from ..core.errors import UnavailableError
from ..core.retraining.requests import rare_requests
from ..core.types import Floats
from ..registry.traffic import Counts, Hour, TrafficStore, this_hour
from .answers import MOST_COUNTED, Priced
from .prediction import Served

logger = logging.getLogger("slopewise")
_WRITE_SECONDS = 1.5
_MOST_WAITING_CELLS = 4_000_000


class Totals(NamedTuple):
    rows: int
    warnings: Mapping[str, int]
    """By code, the rows that had it."""


class Traffic:
    def __init__(self, store: TrafficStore, report: Callable[[str, Totals], None]) -> None:
        """`report` is told of each name's new predictions."""
        self.store, self._report = store, report
        self._waiting: list[Priced] = []
        self._served: dict[str, Served] = {}
        self._cells = 0
        self._unwritten: dict[Hour, Counts] = {}
        self._swept_hour = 0
        self._random = np.random.default_rng()
        self._adding, self._counting = threading.Lock(), threading.Lock()
        self._closed = threading.Event()
        self._writer = threading.Thread(target=self._keep_writing, name="traffic", daemon=True)
        self._writer.start()

    def add(self, served: Served, priced: Priced | None) -> None:
        assert priced is not None
        with self._adding:
            self._served[priced.model] = served
            self._waiting.append(priced)
            self._cells += priced.cells
        if self._cells > _MOST_WAITING_CELLS:  # The thread is slow, or waiting for the database.
            self.count()

    def close(self) -> None:
        self._closed.set()
        self._writer.join(timeout=2)

    def count(self) -> None:
        """Turn the notes into counts, and forget their rows."""
        with self._adding:
            waiting, models = self._waiting, self._served
            self._waiting, self._served, self._cells = [], {}, 0
        by_model: dict[str, list[Priced]] = {model: [] for model in models}
        for priced in waiting:
            by_model[priced.model].append(priced)
        for model, notes in by_model.items():
            served = models[model]
            self._report(served.identity.name, _totals(notes))
            asked = {id(each.options): each.options for each in notes}.values()
            counts = Counts(self._binned(served, notes), set().union(*map(rare_requests, asked)))
            if len(counts.bins) or counts.requests:
                self._keep({Hour(*served.identity, this_hour()): counts})

    def _binned(self, served: Served, notes: Sequence[Priced]) -> Floats:
        """Of very many small requests, a random share stands for all."""
        if not served.binning:
            return np.zeros(0)
        sizes, rows = np.array([[len(n.numbers) for n in notes], [n.rows for n in notes]])
        if not (total := int(rows.sum())):
            return np.zeros(served.binning.size)
        chances = np.minimum(rows * (2 * MOST_COUNTED / total), 1)
        chosen = np.flatnonzero(self._random.random(len(notes)) < chances)
        weights = (rows[chosen] / sizes[chosen] / chances[chosen]).repeat(sizes[chosen])
        some = [notes[place] for place in chosen.tolist()]
        sample = Rows(np.vstack([n.numbers for n in some]), np.vstack([n.codes for n in some]))
        if len(sample) > (most := 4 * MOST_COUNTED):
            kept = self._random.choice(len(sample), most, replace=False)
            sample, weights = sample.take(kept), weights[kept]
        return served.binning.count(sample, weights * (total / weights.sum()))

    def _keep(self, new: Mapping[Hour, Counts]) -> None:
        with self._counting:
            for key, counts in new.items():
                earlier = self._unwritten.get(key)
                self._unwritten[key] = earlier + counts if earlier else counts

    def _keep_writing(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._closed.wait(_WRITE_SECONDS)
            try:
                self.count()
                self._write()
            except Exception:
                logger.exception("predictions could not be counted")

    def _write(self) -> None:
        with self._counting:
            new, self._unwritten = self._unwritten, {}
        if not new:
            return
        try:
            self.store.add(new)
        except UnavailableError:
            self._keep(new)
            return
        if self._swept_hour != (hour := this_hour()):
            with suppress(UnavailableError):
                self.store.forget_old()
                self._swept_hour = hour


def _totals(notes: Sequence[Priced]) -> Totals:
    warnings: Counter[str] = Counter()
    for priced in notes:
        for code, rows in priced.warnings:
            warnings[code] += rows
    return Totals(sum([priced.rows for priced in notes]), warnings)
