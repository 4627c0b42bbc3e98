"""What a version remembers of its training rows, for later rows to be held against."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..data.blocks import Block, Rows
from ..data.copies import count_distinct
from ..data.sampling import choose_rows
from ..linalg.vectors import Mean
from ..model import Model, Trained
from ..types import Floats
from .bins import Bins, ends_of, values_of
from .errors import agreement, row_errors

_MOST_ROWS, _FEWEST_ROWS, _USUAL_CELLS = 4_000, 1_500, 200_000


def _rows_to_use(model: Model) -> int:
    return min(max(_USUAL_CELLS // len(model.features), _FEWEST_ROWS), _MOST_ROWS)


class Trial(NamedTuple):
    """Some of a version's training rows, with its predictions. It is never stored."""

    rows: Block
    fitted: Floats
    held_out: Floats | None
    """By fits that did not see the row."""

    @staticmethod
    def of(trained: Trained) -> Trial:
        model, sample, validated = trained
        block, linear = sample, None
        places = choose_rows(len(validated.places if validated else sample), _rows_to_use(model))
        if validated:
            block, linear = validated.block, validated.linear[places]
            places = validated.places[places]
        rows = block.take(places)
        held_out = None if linear is None else model.target.predictions(linear)
        return Trial(rows, model.predictor.best_guesses(rows), held_out)


@dataclass(frozen=True)
class Errors:
    """Means of `row_errors` over a trial."""

    fitted: float
    held_out: float
    uncertainty: float
    """The standard error of `held_out`."""
    agreement: float | None
    """Between the targets and the held-out predictions; in time order, the fitted ones."""
    rows: int

    @staticmethod
    def of(model: Model, trial: Trial) -> Errors | None:
        family, y, weights = model.target.family, trial.rows.y, trial.rows.weights
        fitted = Mean.of(row_errors(family, y, trial.fitted), weights)
        if trial.held_out is None:
            held_out, ranks = Mean(*(part * optimism(model) for part in fitted)), None
        else:
            held_out = Mean.of(row_errors(family, y, trial.held_out), weights)
            ranks = agreement(y, trial.fitted if _is_forward(model) else trial.held_out, weights)
        is_finite = math.isfinite(fitted.value + sum(held_out))
        return Errors(fitted.value, *held_out, ranks, len(y)) if is_finite else None

    def as_fitted(self) -> Errors:
        """With the errors of the fit in the place of the held-out ones."""
        return replace(self, held_out=self.fitted, uncertainty=self.uncertainty / self.optimism)

    @property
    def optimism(self) -> float:
        """How many times larger an error is on a row that the version has not seen."""
        return max(self.held_out / self.fitted, 1) if self.fitted else 1.0


def optimism(model: Model) -> float:
    """That of a model with no validation, by its degrees of freedom (Akaike's final error)."""
    rows = model.report["train"]["rows"]
    used = 1 + sum(term.degrees_of_freedom for term in model.terms)
    ratio = (rows + used) / max(rows - used, 1)
    return math.sqrt(ratio) if model.target.family.is_additive else ratio


@dataclass(frozen=True, eq=False)
class Baseline:
    features: tuple[Bins, ...]
    prediction: Bins
    """Of `timeless_predictions`."""
    clocks: tuple[str, ...]
    """The features that tell the time, and so are expected to move forward."""
    errors: Errors | None
    distinct_rows: int | None = None
    """Among those that were binned. None if the bins are `guessed`."""

    @staticmethod
    def of(trained: Trained, trial: Trial, named_as_time: Collection[str]) -> Baseline:
        model, sample = trained.model, trained.sample
        rows = sample.take(choose_rows(len(sample), _rows_to_use(model)))
        clocks = clocks_of(model, named_as_time)
        predictions = timeless_predictions(model, clocks, rows)
        known = predictions[~np.isnan(predictions)]
        least, greatest = (known.min(), known.max()) if len(known) else (0.0, 0.0)
        # The margin is for rounding, which may differ on another machine.
        margin = 1e-9 * max(abs(least), abs(greatest))
        return Baseline(
            tuple(Bins.of(values_of(each, rows), *ends_of(each)) for each in model.features),
            Bins.of(predictions, least - margin, greatest + margin),
            clocks,
            Errors.of(model, trial),
            count_distinct(rows),
        )

    @staticmethod
    def guessed(model: Model, named_as_time: Collection[str]) -> Baseline:
        """For a model of format 1, from its ranges and its metrics."""
        train, validation = model.report["train"], model.report["validation"]
        rows, shares = train["rows"], model.parameters.shares

        def whole(ends: tuple[float, float], gaps: float) -> Bins:
            edges = np.array([ends[0], np.nextafter(ends[1], math.inf)])
            return Bins(edges, np.array([0, rows - gaps, 0]), gaps)

        features = (
            whole(ends_of(f), rows * shares[f.name][-1] if f.has_gaps and f.name in shares else 0)
            for f in model.features
        )
        errors = None
        if not model.target.family.variance_power:
            fitted, held_out = (
                each.get("log_loss", each.get("pinball", each.get("mae", 0.0)))
                for each in (train, validation or train)
            )
            held_out *= 1 if validation else optimism(model)
            errors = Errors(fitted, held_out, held_out / math.sqrt(rows), None, rows)
        prediction = whole((model.target.min, model.target.max), 0)
        return Baseline(tuple(features), prediction, clocks_of(model, named_as_time), errors)


class Version(NamedTuple):
    model: Model
    baseline: Baseline

    @property
    def rows(self) -> int:
        return self.model.report["train"]["rows"]

    @property
    def is_forward(self) -> bool:
        """Whether its held-out errors are of forecasts."""
        return _is_forward(self.model)


def _is_forward(model: Model) -> bool:
    return model.options.order_by not in (None, "none")


def clocks_of(model: Model, named_as_time: Collection[str]) -> tuple[str, ...]:
    trends = (term.features[0] for term in model.parameters.smooth_terms if term.kind == "trend")
    named = {*named_as_time, *trends, model.options.order_by}
    return tuple(f.name for f in model.design.numbers if f.type == "date" or f.name in named)


def timeless_predictions(model: Model, clocks: Collection[str], rows: Rows) -> Floats:
    """For one unit of exposure and one moment, so that a trend or a season is not drift."""
    numbers = rows.numbers.copy() if clocks else rows.numbers
    for feature in (each for each in model.design.numbers if each.name in clocks):
        numbers[:, feature.slot] = feature.mean
    return model.predictor.best_guesses(Rows(numbers, rows.codes))
