"""Measures of error that a few odd rows cannot decide."""

import math

import numpy as np

from ..families.family import Family
from ..types import Floats

_ORDINARY_SHARE, _SHARE_OF_OUTCOMES = 0.99, 0.999


def row_errors(family: Family, y: Floats, predictions: Floats) -> Floats:
    """By the family's own measure, with the few worst counted as the next worst row is."""
    share = _ORDINARY_SHARE
    if not family.is_additive:
        share = _SHARE_OF_OUTCOMES  # The worst hundredth may be every row that has a claim.
        # Another family's predictions may be such as this one never gives.
        margin = 1e-9 * np.abs(y).mean()
        predictions = predictions.clip(family.support[0] + margin, family.support[1] - margin)
    errors = family.validation_errors(y, family.link.apply(predictions), predictions)
    # An exact fit's deviance can round to just below 0.
    rank = math.ceil(share * len(errors)) - 1
    return np.asarray(np.minimum(errors, np.partition(errors, rank)[rank]).clip(min=0))


def agreement(y: Floats, predictions: Floats, weights: Floats | None) -> float:
    """Spearman's rank correlation, or 0 where either is constant."""
    weights = np.ones(len(y)) if weights is None else weights / weights.max()
    left, right = _centred_ranks(y, weights), _centred_ranks(predictions, weights)
    size = math.sqrt((weights @ left**2) * (weights @ right**2))
    return float(weights @ (left * right) / size) if size > 1e-9 else 0.0


def _centred_ranks(values: Floats, weights: Floats) -> Floats:
    places = np.unique(values, return_inverse=True)[1]
    shares = np.bincount(places, weights) / weights.sum()
    return np.asarray((shares.cumsum() - shares / 2 - 0.5)[places])
