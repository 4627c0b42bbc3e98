"""How well a fit does on its own rows, and on held-out ones."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..data.blocks import Block
from ..data.sampling import choose_rows
from ..errors import Notice
from ..families.scores import ErrorSums, Fitted, Scores
from ..families.target import Target
from ..points import Points
from ..selection.cross_validation import CrossValidation
from ..selection.folds import ForwardFolds
from ..selection.search import Choice
from ..selection.split import grams_validate
from ..terms.design import Design
from ..types import Floats, Ints
from .intervals import CALIBRATION_ROWS, Conformal, Leverage, Uncertainty
from .outcomes import calibrate_outcomes
from .totals import biased_total
from .training_errors import training_errors

FEWEST_VALIDATED_ROWS = 5
_ENOUGH_KNOWN = 200


@dataclass(frozen=True)
class Evaluation:
    sums: ErrorSums
    of_fit: ErrorSums
    """The same, but at the likelihood's maximum, where the rows set aside have no error."""
    points: Points
    train: Scores
    validation: Scores | None
    validated_rows: Ints
    poor: bool
    notices: list[Notice]


def evaluate(choice: Choice, beta: Floats, solved: Floats) -> Evaluation:
    """`solved` is beta as the solver left it."""
    winner, split, target = choice.winner, choice.winner.split, choice.winner.target
    sample = split.sample.fitted(winner.design.linear(split.sample, beta))
    sums, points = training_errors(
        split, winner.design, target, sample, partial(winner.design.linear, beta=beta)
    )
    train, of_fit = target.family.scores(sums, sample), sums
    if winner.problem.aside:
        of_fit = winner.problem.data.reduce(partial(_sums, winner.design, target, solved))
        of_fit.own |= {key: value for key, value in sums.own.items() if key == "null_deviance"}

    rows, forward = _validated_rows(choice), isinstance(split.folds, ForwardFolds)
    validation, held_out = _validation(choice, rows, sample, train)
    poor = bool(validation and target.family.is_poor(validation, held_out))
    notices = biased_total(target, held_out, held_out=bool(validation), forward=forward)
    if split.cluster_folds:
        other = CrossValidation(replace(split, folds=split.cluster_folds), choice.options)
        again = replace(
            choice, winner=other, held_out=other.hold_out([choice.options.strength]).column(0)
        )
        validation = _validation(again, _validated_rows(again), sample, train)[0]
    return Evaluation(sums, of_fit, points, train, validation, rows, poor, notices)


def _validation(
    choice: Choice, rows: Ints, sample: Fitted, train: Scores
) -> tuple[Scores | None, Fitted]:
    """And the rows that it is of. With none, the sample stands in for those."""
    split, target = choice.winner.split, choice.winner.target
    if choice.held_out is None or not len(rows):
        return None, sample
    block = replace(split.sample, weights=split.even_weights)
    held_out = block.fitted(choice.held_out.linear).take(rows)
    validation = target.score(held_out)
    as_summed = not split.has_dominant_rows and (split.scored is None or split.scored.all())
    has_grams = split.is_sampled and as_summed and grams_validate(choice.options)
    if has_grams and (train["r2"] or 1) < 1 - 1e-7:
        in_sample = target.score(held_out._replace(linear=sample.linear[rows]))
        validation = _on_every_row(choice, validation, train, in_sample)
    validation["folds"] = sum(bool(np.isfinite(b[0])) for b in choice.held_out.betas.values())
    return validation, held_out


def _sums(design: Design, target: Target, beta: Floats, block: Block) -> ErrorSums:
    return target.error_sums(block.fitted(design.linear(block, beta)), target.mean)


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
    if choice.held_out is None or not len(rows) or not winner.target.family.has_outcome_intervals:
        return None
    # Intervals are for the levels that the model knows.
    if len(known := rows[~choice.held_out.is_new[rows]]) >= min(len(rows) / 2, _ENOUGH_KNOWN):
        rows = known
    rows = rows[choose_rows(len(rows), CALIBRATION_ROWS)]
    block, linear = winner.split.sample.take(rows), choice.held_out.linear[rows]
    means = winner.problem.whole_gram.means
    leverage = Leverage(winner.design, means, uncertainty)(winner.design.matrix(block))
    if winner.target.family.variance_power:
        of_linear = uncertainty.variance(leverage)
        return calibrate_outcomes(winner.target, block.y, linear, of_linear)
    return Conformal.calibrate(linear, winner.target.transform.apply(block.y) - linear, leverage)
