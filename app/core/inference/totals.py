"""Whether predictions add up to the truth, and what makes a typical value into a mean."""

import math

import numpy as np

from ..errors import Notice
from ..families.scores import ErrorSums, Fitted
from ..families.target import Target

_BIASED, _SMEARING_MISSES = 0.1, 0.05


def to_mean(target: Target, sums: ErrorSums) -> tuple[float, float]:
    """The `smearing` that multiplies a prediction, and the `lift` that is added to it."""
    error = sums.error / sums.weight
    if target.transform.is_identity:
        return 1.0, 0.0 if target.predicts_mean else error
    # Duan's factor takes the errors of ln y to be alike in all rows. If not, it misses the total.
    duan, balancing = sums.ratio / sums.weight, target.mean / (target.mean - error)
    chance = 2 * math.sqrt(sums.squared_error / sums.weight / sums.rows) / target.mean
    misses = balancing > 0 and abs(math.log(duan / balancing)) > max(_SMEARING_MISSES, chance)
    return balancing if misses else duan, 0.0


def biased_total(target: Target, rows: Fitted, *, held_out: bool, forward: bool) -> list[Notice]:
    if target.min < 0 or target.labels or not target.family.has_mean:
        return []
    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights / rows.weights.max()
    errors, truth = weights * (target.predictions(rows.linear) - rows.y), weights @ rows.y
    # One odd row is no bias. For a model of the mean, a miss is likelier still to be luck.
    chance = np.linalg.norm(errors - errors.mean()) * (3 if target.predicts_mean else 1.5)
    if not (truth > 0 and max(_BIASED * truth, chance) <= abs(errors.sum()) < math.inf):
        return []
    if not target.predicts_mean:
        remedy = (
            "Each is a typical value, not a mean. For totals, predict with estimate: mean, or "
            f"train with loss: {'gamma' if target.min > 0 else 'tweedie'}."
        )
    elif forward:
        remedy = "The level moves over time. Try terms: auto, or a trend term."
    else:
        remedy = "Look for a few extreme rows, and put any category of thin levels in shrink."
    subject = "Held-out predictions" if held_out else "Predictions for the training rows"
    share = 1 + errors.sum() / truth
    return [Notice("biased_total", f"{subject} add up to {share:.0%} of the true total. {remedy}")]
