"""Slopewise as a scikit-learn regressor."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from .core.types import Floats
from .library.fitting import fit
from .library.inputs import frame_of

type Names = str | Sequence[str] | None


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The parameters are the options of `slopewise.fit`, and None leaves one at its default.

    A frame may have text, dates and gaps. After `fit`, `model_` is the `slopewise.Model`.
    `unknown` is for predictions; it is `average`, since a fold often lacks some rare level.
    """

    def __init__(
        self,
        *,
        terms: Names = None,
        increasing: Names = None,
        decreasing: Names = None,
        degree: int | str | None = None,
        interactions: bool | None = None,
        extrapolate: str | None = None,
        seasonality: Names = None,
        fit_intercept: bool | None = None,
        loss: str | None = None,
        quantile: float | None = None,
        power: float | None = None,
        positive_label: float | None = None,
        target_transform: str | None = None,
        penalty: str | None = None,
        alpha: float | str | None = None,
        l1_ratio: float | None = None,
        standardize: bool | None = None,
        solver: str | None = None,
        learning_rate: float | None = None,
        max_iterations: int | None = None,
        tolerance: float | None = None,
        folds: int | None = None,
        order_by: str | None = None,
        std_errors: str | None = None,
        max_levels: int | None = None,
        missing: str | None = None,
        categorical: Names = None,
        exclude: Names = None,
        exposure: str | None = None,
        cluster: str | None = None,
        estimate: str | None = None,
        unknown: str = "average",
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, weights: Any = None) -> Self:  # noqa: N803
        """`weights` are inverse variances. They do not count copies, as `sample_weight` must."""
        options = self.get_params()
        del options["estimate"], options["unknown"]
        # As in scikit-learn's own models, so that one grid can try penalties and none.
        penalty = options["penalty"] or "none"
        for name, applies in (("alpha", penalty != "none"), ("l1_ratio", penalty == "elastic_net")):
            if not applies and options.pop(name) is not None:
                warnings.warn(f"{name} has no effect with penalty {penalty}.", stacklevel=2)
        if (frame := frame_of(X)) is None:
            x, y = validate_data(self, X, y, ensure_min_samples=2, y_numeric=True, **_checks(X))
        else:
            x, y = validate_data(self, X, y, skip_check_array=True)
            y = y if np.ndim(y) == 1 else column_or_1d(y, warn=True)
        self.columns_ = None if frame is None else frame.names
        self.model_ = fit(x, y, weights=weights, **options)
        return self

    def predict(self, X: Any) -> Floats:  # noqa: N803
        check_is_fitted(self)
        if self.columns_ and frame_of(X) is not None:
            x = validate_data(self, X, reset=False, skip_check_array=True)
        else:
            x = validate_data(self, X, reset=False, **_checks(X))
            names = self.columns_ or [f"x{place}" for place in range(1, x.shape[1] + 1)]
            if self.columns_ or len(self.model_.features) < len(names):
                x = dict(zip(names, x.T, strict=True))
        return self.model_.predict(x, estimate=self.estimate, unknown=self.unknown)


def _checks(x: Any) -> dict[str, Any]:
    """An array may have text too, as one does that a ColumnTransformer has passed through."""
    cells = np.asarray(x) if frame_of(x) is not None or isinstance(x, list | np.ndarray) else None
    if (
        cells is not None
        and cells.dtype.kind in "OU"
        and any(isinstance(c, str) for c in cells.flat)
    ):
        return {"dtype": object, "ensure_all_finite": False}
    return {"ensure_all_finite": "allow-nan"}
