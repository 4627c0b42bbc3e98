"""Whether a new version repeats one that somebody rolled back."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..model import Model
from .baseline import Version
from .contest import Contest, as_rows_of
from .features import figure
from .prices import shares_moved
from .records import target_has_moved

_NEARER, _LEAST_MOVE = 0.5, 0.02


class Rejected(NamedTuple):
    version: int
    is_same_job: bool
    """Whether the new version has its data and its options."""
    target_mean: float | None
    model: Model | None
    """None once it is deleted."""


def repeats(
    live: Version, new: Version, contest: Contest | None, rejected: Sequence[Rejected]
) -> Iterator[str]:
    was, now = live.model.target.mean, new.model.target.mean
    for version, is_same_job, mean, model in rejected:
        which = f"version {version}, which was rolled back"
        is_toward = mean is not None and abs(now - mean) < _NEARER * abs(now - was)
        if is_same_job:
            yield f"it has the data and the options of {which}"
        elif contest and model and _is_nearer(contest, model):
            yield f"it predicts much more like {which}, than like the live version"
        elif is_toward and target_has_moved(live, new, _LEAST_MOVE):
            yield f"its target's mean has moved from {figure(was)} to {figure(now)}, as in {which}"


def _is_nearer(contest: Contest, model: Model) -> bool:
    """By the median move, or by the mean square, which shows a fault in a few rows."""
    theirs = model.predictor.best_guesses(as_rows_of(model, contest.new.model, contest.own_rows))
    target, others = model.target, (theirs, contest.theirs)
    near, far = (np.abs(shares_moved(target, contest.fitted, each)) for each in others)
    sizes = ((size(near), size(far)) for size in (np.median, np.linalg.norm))
    return any(to_theirs < _NEARER * to_live and to_live > 1e-9 for to_theirs, to_live in sizes)
