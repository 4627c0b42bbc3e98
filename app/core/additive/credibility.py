"""Levels of counts and costs, in which a few events are too skewed for a normal approximation.

A level's multiplier is (observed + λ·r) / (expected + λ), for the average multiplier r: the
credibility estimate of Bühlmann and Straub (1970).
"""

import numpy as np

from ..families.family import Family
from ..solvers.one_outcome import PRIOR_EVENTS
from ..types import Floats, Ints
from .levels import Levels

_STRENGTHS = np.geomspace(1e5, 1e-3, 25)
"""The values of λ that are tried. A usual row's expected is 1."""


def experience(family: Family, y: Floats, base: Floats, weights: Floats) -> Floats:
    """Each row's observed and expected, where `base` is its prediction without its level."""
    expected = weights * family.information(y, base)
    return np.array([expected * y * np.exp(-base), expected])


def by_level(levels: Levels, codes: Ints, rows: Floats) -> Floats:
    return np.array([np.bincount(codes, each, len(levels.effects)) for each in rows])


def best_variance(
    family: Family, levels: Levels, codes: Ints, y: Floats, base: Floats, weights: Floats
) -> float:
    """1/λ, for the λ with the least deviance when each row is left out of its own level."""
    sums = by_level(levels, codes, rows := experience(family, y, base, weights))
    observed, expected = (sums[:, codes] - rows).clip(0)

    def loss(strength: float) -> float:
        ratios = (observed + strength * _average(sums, strength)) / (expected + strength)
        return float(weights @ family.loss_and_slope(y, base + np.log(ratios))[0])

    return 1 / float(_STRENGTHS[np.nan_to_num(list(map(loss, _STRENGTHS)), nan=np.inf).argmin()])


def _average(sums: Floats, strength: float) -> float:
    observed, expected = (sums / (sums[1] + strength)).sum(axis=1)
    return float(max(observed / max(expected, 1e-300), 1e-300))


def credible_effects(family: Family, levels: Levels, sums: Floats, noise: float) -> Floats:
    """A plain level is not shrunk, unless it has no events."""
    (observed, expected), strength = sums, 1 / levels.variance
    average = _average(sums, strength)
    if not levels.is_plain:
        return np.asarray(np.log((observed + strength * average) / (expected + strength)))
    if (seen := observed > 0).any():
        average = np.exp(np.log(observed[seen] / expected[seen]).mean())
    events = expected * family.loss_and_slope(np.zeros(1), np.log([average]))[0] / noise
    unseen = average * PRIOR_EVENTS / (PRIOR_EVENTS + np.nan_to_num(events))
    return np.asarray(np.log(np.where(seen, observed / expected, unseen)))
