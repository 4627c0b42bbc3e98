"""How well a fit does on its own rows, and on held-out ones."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..data.blocks import Block
from ..data.sampling import choose_rows
from ..families.scores import ErrorSums, Fitted, Scores
from ..families.target import Target
from ..selection.folds import ForwardFolds
from ..selection.search import Choice
from ..selection.split import grams_validate
from ..terms.design import Design
from ..types import Floats, Ints
from .intervals import CALIBRATION_ROWS, Conformal, Uncertainty

FEWEST_VALIDATED_ROWS = 5


@dataclass(frozen=True)
class Evaluation:
    sums: ErrorSums
    fitted: Floats
    """The linear prediction for each row of the sample."""
    train: Scores
    validation: Scores | None
    validated_rows: Ints
    poor: bool


def evaluate(choice: Choice, beta: Floats) -> Evaluation:
    split, design, target = choice.winner.split, choice.winner.design, choice.winner.target
    sample = Fitted(split.sample.y, design.linear(split.sample, beta), split.sample.weights)
    if split.is_sampled:
        sums = split.data.reduce(partial(_sums, design, target, beta))
    else:
        sums = target.error_sums(sample, target.mean)
    train = target.family.scores(sums, sample)

    rows = _validated_rows(choice)
    if choice.held_out is None or not len(rows):
        return Evaluation(sums, sample.linear, train, None, rows, poor=False)
    weights = None if split.even_weights is None else split.even_weights[rows]
    held_out = Fitted(sample.y[rows], choice.held_out.linear[rows], weights)
    validation = target.score(held_out)
    as_summed = not split.has_dominant_rows and (split.scored is None or split.scored.all())
    has_grams = split.is_sampled and as_summed and grams_validate(choice.options)
    if has_grams and (train["r2"] or 1) < 1 - 1e-7:
        in_sample = target.score(held_out._replace(linear=sample.linear[rows]))
        validation = _on_every_row(choice, validation, train, in_sample)
    validation["folds"] = sum(bool(np.isfinite(b[0])) for b in choice.held_out.betas.values())
    poor = target.family.is_poor(validation, held_out)
    return Evaluation(sums, sample.linear, train, validation, rows, poor)


def _sums(design: Design, target: Target, beta: Floats, block: Block) -> ErrorSums:
    rows = Fitted(block.y, design.linear(block, beta), block.weights)
    return target.error_sums(rows, target.mean)


def _validated_rows(choice: Choice) -> Ints:
    """Scores from just the shuffled folds that happened to fit would flatter, so then none."""
    split, nothing = choice.winner.split, np.empty(0, np.intp)
    if choice.held_out is None or split.data.rows < FEWEST_VALIDATED_ROWS:
        return nothing
    predictions = choice.winner.target.predictions(choice.held_out.linear)
    rows = np.flatnonzero(np.abs(predictions) < 1e150)
    if split.scored is not None and split.scored[rows].any():
        return rows[split.scored[rows]]
    complete = isinstance(split.folds, ForwardFolds) or len(rows) == len(split.sample)
    return rows if complete else nothing


def _on_every_row(choice: Choice, sampled: Scores, train: Scores, in_sample: Scores) -> Scores:
    """Gram matrices give the squared error of every row. Only the absolute one is estimated."""
    assert choice.held_out is not None
    scored, error = choice.winner.squared_error(choice.held_out)
    mse, variance, mae = error / scored.weight, float(scored.variances[-1]), sampled["mae"]
    if scored.rows == train["rows"] and in_sample["mae"]:
        # The sample's luck is nearly the same for its fitted errors, whose true mean is known.
        mae *= train["mae"] / in_sample["mae"]
    r2 = 1 - mse / variance if variance else None
    return Scores(rows=scored.rows, mse=mse, rmse=mse**0.5, mae=mae, r2=r2)


def calibrate(choice: Choice, rows: Ints, uncertainty: Uncertainty) -> Conformal | None:
    """From the held-out errors of these rows of the sample."""
    winner = choice.winner
    if choice.held_out is None or not len(rows) or not winner.target.family.is_additive:
        return None
    rows = rows[choose_rows(len(rows), CALIBRATION_ROWS)]
    block, linear = winner.split.sample.take(rows), choice.held_out.linear[rows]
    whitened = winner.design.matrix(block).times(uncertainty.root)
    errors = winner.target.transform.apply(block.y) - linear
    return Conformal.calibrate(linear, errors, np.vecdot(whitened, whitened))
