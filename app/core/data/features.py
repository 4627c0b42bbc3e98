"""What a model remembers of its features and its target."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import numpy as np

from ..errors import InvalidInputError, bad_option, listing, quote
from .blocks import FeatureType, Floats, Label

OTHER = "(other)"
EPOCH = datetime(1970, 1, 1)
FIRST_DAY, LAST_DAY = (datetime.min - EPOCH).days, (datetime.max - EPOCH).days


def fold_text(text: str) -> str:
    """The form in which names and levels are compared."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def label_text(label: Label) -> str:
    """A value as a level: 10001.0 is `10001`, and True is `true`."""
    if isinstance(label, bool):
        return str(label).lower()
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def label_key(label: Label) -> str:
    return fold_text(label_text(label))


def iso_date(days: float) -> str:
    moment = EPOCH + timedelta(seconds=round(days * 86_400))
    return moment.isoformat().removesuffix("T00:00:00")


def order_labels(values: Sequence[Label], positive: Label | None) -> tuple[Label, Label]:
    """A yes-or-no target's two values, the positive one last."""
    if len(values) != 2:
        raise InvalidInputError(
            f"The logistic loss needs a target with exactly two values, but it has "
            f"{len(values):,}: {listing(values, 3)}. Use a yes-or-no target, or another loss."
        )
    keys = list(map(label_key, values))
    if positive is not None:
        if (wanted := label_key(positive)) not in keys:
            raise bad_option(f"positive_label must be {listing(values)}, not {quote(positive)}.")
        last = keys.index(wanted)
    elif any(isinstance(value, str) for value in values):
        last = int(keys[1] > keys[0])
    else:
        last = int(float(values[1]) > float(values[0]))
    return values[1 - last], values[last]


@dataclass(frozen=True)
class Feature:
    name: str
    type: FeatureType
    has_gaps: bool = False
    min: float = 0.0
    max: float = 0.0
    mean: float = 0.0
    levels: tuple[str, ...] = ()
    """A gap's code comes after the last level's."""
    pooled: bool = False
    """Whether the last level is OTHER, which stands for every level not listed."""

    def show(self, value: float) -> str:
        return iso_date(value) if self.type == "date" else f"{value:.10g}"


@dataclass(frozen=True)
class Target:
    name: str
    link: Literal["identity", "log", "logit"]
    min: float
    max: float
    mean: float
    labels: tuple[Label, Label] | None = None
    ceiling: float | None = None
    """The ln y past which predictions grow only as a logarithm."""

    def to_link(self, y: Floats) -> Floats:
        return np.log(y) if self.link == "log" else y

    def from_link(self, linear: Floats) -> Floats:
        if self.link == "identity":
            return linear
        with np.errstate(over="ignore"):
            if self.link == "logit":
                return np.asarray(1 / (1 + np.exp(-linear)))
            return np.exp(self.damp(linear))

    def damp(self, linear: Floats) -> Floats:
        """A straight line in ln y still explodes in y, so far above the data it is bent."""
        if self.ceiling is None or not (linear > self.ceiling).any():
            return linear
        excess = np.maximum(linear - self.ceiling, 0)
        return np.asarray(np.minimum(linear, self.ceiling) + np.log1p(np.log1p(excess)))

    @property
    def link_centre(self) -> float:
        """A value amid the target, on the scale of the fit."""
        if self.link == "logit":
            return 0.0
        return math.log(self.mean) if self.link == "log" else self.mean
