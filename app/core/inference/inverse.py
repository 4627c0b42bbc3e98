"""The inverse of a fit's curvature, which for many levels is never formed whole."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.sampling import choose_rows
from ..linalg.elimination import Elimination
from ..linalg.lapack import triangle
from ..terms.design import Design
from ..types import Floats, Mask
from .intervals import LevelUncertainty, Uncertainty

_CELLS_KEPT, _MOST_DIRECTIONS, _LEVELS_LOOKED_AT = 40_000, 64, 1_000


@dataclass(frozen=True)
class Inverse:
    """It is R·R' plus the inverse of the absorbed levels' own block.

    R is `root`, with below it a row for each such level: minus its means times `root`.
    """

    root: Floats
    elimination: Elimination | None

    @property
    def is_fitted(self) -> Mask:
        head: Mask = np.asarray(self.root.any(axis=1))
        return np.append(head, self.elimination.is_fitted) if self.elimination else head

    @cached_property
    def _level_squares(self) -> Floats:
        assert self.elimination is not None
        return self.elimination.squared_lengths(self.root)

    @property
    def diagonal(self) -> Floats:
        """With several absorbed categories, their levels' part is only roughly right."""
        assert self.elimination is not None
        levels = self.elimination.reciprocals + self._level_squares
        return np.append(np.vecdot(self.root, self.root), levels)

    def classical_level_errors(self, sigma: float) -> Floats | None:
        if (levels := self.elimination) is None:
            return None
        errors = sigma * np.sqrt(levels.reciprocals + self._level_squares)
        return errors if levels.is_diagonal else errors * np.nan

    def level_errors(
        self, meat_root: Floats, own: Floats | None, undetermined: Floats | None = None
    ) -> Floats | None:
        """By a sandwich. `own` is what each level's variance gains from its own rows."""
        if (levels := self.elimination) is None:
            return None
        if own is None:
            return np.full(len(levels.reciprocals), np.nan)
        errors = np.sqrt((own + levels.squared_lengths(self.root @ meat_root)).clip(0))
        if undetermined is not None and undetermined.any():
            lone = levels.squared_lengths(self.root @ undetermined)
            errors[lone > 1e-12 * (levels.reciprocals + self._level_squares)] = np.nan
        return np.asarray(errors)

    def uncertainty(
        self, design: Design, means: Floats, weight: float, mixing: Floats | None = None
    ) -> Uncertainty:
        """For a row of this weight. A wide level keeps a few directions of R, and a remainder."""
        root = self.root if mixing is None else self.root @ mixing
        if (levels := self.elimination) is None:
            return Uncertainty(root * math.sqrt(weight))
        start, corner = design.narrow.width, design.corner
        shares, between = means[start:], root[start:]

        def times(matrix: Floats) -> Floats:
            return np.concatenate([between @ matrix, -levels.means_times(root @ matrix)])

        squares = self._level_squares if mixing is None else levels.squared_lengths(root)
        squares = np.append(np.vecdot(between, between), squares)
        # Each category's average row moves to the intercept, so that what is left is small.
        averages, spans = [], [slice(s.start - start, s.stop - start) for _, s in design.wide_spans]
        for span in spans:
            own = np.zeros(len(shares))
            own[span] = shares[span]
            by_column = levels.solve(own[corner - start :]) @ levels.levels.border
            averages.append(own[: corner - start] @ between - by_column @ root)

        some = choose_rows(len(shares), _LEVELS_LOOKED_AT)
        absorbed = some[some >= len(between)] - len(between)
        rows = np.vstack([between[some[some < len(between)]], -levels.means_times(root, absorbed)])
        rows -= np.array(averages)[np.searchsorted([s.stop for s in spans], some, "right")]
        count = min(_CELLS_KEPT // len(shares), _MOST_DIRECTIONS, root.shape[1])
        directions = np.linalg.eigh(rows.T * shares[some] @ rows)[1][:, ::-1][:, :count]

        products = times(np.column_stack([directions, *averages]))
        shifts = products[:, :count]
        for place, (span, average) in enumerate(zip(spans, averages, strict=True), count):
            shifts[span] -= average @ directions
            squares[span] += average @ average - 2 * products[span, place]
        rest = (squares - np.vecdot(shifts, shifts)).clip(0)
        rest[len(between) :] += levels.reciprocals

        head = root[:start].copy()
        head[0] += sum(averages)
        along = head @ directions
        across = triangle((head - along @ directions.T).T).T
        size = math.sqrt(weight)
        kept = LevelUncertainty(np.ascontiguousarray(shifts.T) * size, rest * weight)
        if count < root.shape[1]:  # Then it is approximate, and more digits would only take room.
            kept = LevelUncertainty(*map(_shortened, vars(kept).values()))
        return Uncertainty(np.hstack([along, across]) * size, levels=kept)


def _shortened(values: Floats) -> Floats:
    """To four digits."""
    exponents = np.floor(np.log10(np.abs(values) + 1e-300)).clip(-18, 3)
    scales: Floats = 10 ** (3 - exponents)
    return np.round(values * scales) / scales
