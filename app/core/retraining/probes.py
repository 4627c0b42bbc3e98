"""An import brings no rows, so its predictions are compared on rows made up from its bins."""

import math
from collections.abc import Iterator

import numpy as np

from ..data.blocks import Block
from ..types import Floats
from .baseline import Version
from .bins import Bins
from .contest import as_rows_of
from .prices import typical_move
from .records import MOST_PRICE_MOVE, Change

_ROWS = 1_000
_DEVIATIONS, _MOST_LEVERAGE = 2.5, 3


def probed_move(live: Version, new: Version, change: Change) -> Iterator[str]:
    """Features that go together are drawn apart here, and other options may differ there freely."""
    has_relations = live.model.parameters.relations or new.model.parameters.relations
    if not change.is_none or has_relations or new.baseline.distinct_rows is None:
        return
    random, features = np.random.default_rng(0), new.model.features
    columns = np.array([_drawn(bins, random) for bins in new.baseline.features]).T
    is_category = np.array([each.type == "category" for each in features])
    last_codes = [max(len(each.levels) - 1, 0) for each in new.model.design.categories]
    codes = columns[:, is_category].round().clip(0, last_codes).astype(np.intp)
    rows = Block(columns[:, ~is_category], codes, np.zeros(_ROWS), None, np.arange(_ROWS))
    theirs = as_rows_of(live.model, new.model, rows)
    for feature in (each for each in live.model.design.numbers if each.name in new.baseline.clocks):
        rows.numbers[:, feature.slot] = feature.mean  # A moment that both have seen, if any is.
    was, now = live.model.predictor.best_guesses(theirs), new.model.predictor.best_guesses(rows)
    if not np.isfinite(was + now).all():
        return
    size, finding = typical_move(live.model.target, was, now)
    noise = math.hypot(_noise(live, theirs), _noise(new, rows))
    if size > MOST_PRICE_MOVE and np.median(np.abs(now - was)) > _DEVIATIONS * noise:
        yield finding


def _drawn(bins: Bins, random: np.random.Generator) -> Floats:
    """An outer bin may be a long tail, so it is drawn no wider than its neighbour."""
    edges, counts = bins.edges.copy(), bins.counts[1:-1]
    if len(edges) > 3:
        edges[0] = max(edges[0], 2 * edges[1] - edges[2])
        edges[-1] = min(edges[-1], 2 * edges[-2] - edges[-3])
    shares = np.append(0, counts.cumsum()) / max(counts.sum(), 1)
    return np.interp(random.random(_ROWS), shares, edges)


def _noise(version: Version, rows: Block) -> float:
    """How far a sound version's predictions of these rows may be from the truth."""
    model, train = version.model, version.model.report["train"]
    usual = (1 + sum(term.degrees_of_freedom for term in model.terms)) / version.rows
    leverage = max(float(np.median(model.predictor.leverages(rows))), usual, 0)
    if model.target.family.is_additive and leverage > _MOST_LEVERAGE * usual:
        return math.inf  # They are unlike any row that it has seen.
    return math.sqrt(max(train.get("mse", train.get("brier", 0.0)), 0) * leverage)
