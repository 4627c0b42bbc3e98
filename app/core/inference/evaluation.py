"""How well a fit does on its own rows, and on held-out ones."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..data.blocks import Block, Floats, Ints
from ..data.features import Target
from ..families.family import pinball, quantile_of
from ..selection.cross_validation import grams_validate
from ..selection.folds import ForwardFolds
from ..selection.search import Choice
from ..terms.design import Design
from .metrics import ErrorSums, Scores, entropy, roc_auc, score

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


def evaluate(choice: Choice, weights: Floats) -> Evaluation:
    experiment, quantile = choice.experiment, choice.options.quantile
    study, design, target = experiment.study, experiment.design, experiment.target
    sample = study.sample
    fitted = _linear(design, weights, sample)
    if study.is_sampled:
        sums = study.data.reduce(partial(_sums, design, target, weights), ErrorSums.plus)
    else:
        sums = ErrorSums.of(target, sample.y, fitted, sample.weights, target.mean)
    if target.link == "logit":
        train = sums.class_scores(roc_auc(sample.y, fitted, sample.weights))
    else:
        train = sums.scores(quantile)

    rows = _validated_rows(choice)
    if choice.held_out is None or not len(rows):
        return Evaluation(sums, fitted, train, None, rows, poor=False)
    y, row_weights = sample.y[rows], None if sample.weights is None else sample.weights[rows]
    validation = score(target, quantile, y, choice.held_out.linear[rows], row_weights)
    if study.is_sampled and grams_validate(choice.options) and (train["r2"] or 1) < 1 - 1e-7:
        in_sample = score(target, None, y, fitted[rows], row_weights)
        validation = _on_every_row(choice, validation, train, in_sample)
    validation["folds"] = sum(bool(np.isfinite(w[0])) for w in choice.held_out.weights.values())
    poor = _is_poor(choice, validation, y, row_weights)
    return Evaluation(sums, fitted, train, validation, rows, poor)


def _linear(design: Design, weights: Floats, block: Block) -> Floats:
    chunks = [design.terms(chunk).times(weights) for chunk in block.split(design.chunk_rows())]
    return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)


def _sums(design: Design, target: Target, weights: Floats, block: Block) -> ErrorSums:
    linear = _linear(design, weights, block)
    return ErrorSums.of(target, block.y, linear, block.weights, target.mean)


def _validated_rows(choice: Choice) -> Ints:
    """Scores from just the shuffled folds that happened to fit would flatter, so then none."""
    study, nothing = choice.experiment.study, np.empty(0, np.intp)
    if choice.held_out is None or study.data.rows < FEWEST_VALIDATED_ROWS:
        return nothing
    predictions = choice.experiment.target.from_link(choice.held_out.linear)
    rows = np.flatnonzero(np.abs(predictions) < 1e150)
    complete = isinstance(study.folds, ForwardFolds) or len(rows) == len(study.sample)
    return rows if complete else nothing


def _on_every_row(choice: Choice, sampled: Scores, train: Scores, in_sample: Scores) -> Scores:
    """The grams give the squared error of every row. Only the absolute one is estimated."""
    assert choice.held_out is not None
    scored, error = choice.experiment.held_out_grams(choice.held_out)
    mse, variance, mae = error / scored.weight, float(scored.variances[-1]), sampled["mae"]
    if scored.rows == train["rows"] and in_sample["mae"]:
        # The sample's luck is nearly the same for its fitted errors, whose true mean is known.
        mae *= train["mae"] / in_sample["mae"]
    r2 = 1 - mse / variance if variance else None
    return Scores(rows=scored.rows, mse=mse, rmse=mse**0.5, mae=mae, r2=r2)


def _is_poor(choice: Choice, scores: Scores, y: Floats, weights: Floats | None) -> bool:
    """Whether a constant would do better, by the measure that the loss cares for."""
    loss, quantile = choice.options.loss, choice.options.quantile
    if loss == "squared":
        return (scores["r2"] or 0) < 0
    mean = float(np.average(y, weights=weights))
    if loss == "logistic":
        return scores["log_loss"] > entropy(mean)
    if quantile is None:
        return bool(scores["mae"] > np.average(np.abs(y - mean), weights=weights) > 0)
    constant = pinball(y - quantile_of(y, weights, quantile), quantile)
    return bool(scores["pinball"] > np.average(constant, weights=weights) > 0)
