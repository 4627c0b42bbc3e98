"""Levels and gaps that a new version lacks: whether by chance, and what it then adds for each."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data.blocks import NO_LEVEL
from ..data.features import ANY_LEVEL, Feature
from ..errors import counted, listing, quote
from ..model import Model
from ..text import fold_text
from ..types import Floats, Ints, Mask

type Carried = dict[str, dict[str | None, float]]
"""By name, each feature's `carried`."""

_CHANCE_OF_ONE, _CHANCE_OF_GAPS, _CHANCE_OF_LEVELS = 0.002, 0.01, 0.0001
_COMMON_SHARE = 0.1
_FEWEST_CARRIED = 1_000


class _Values(NamedTuple):
    """Levels or gaps of the live version: the rows that had each, and whether it is lost."""

    rows: Floats
    is_lost: Mask

    def loss_is_telling(self, every: Floats, odds: float, total: int, least: float) -> bool:
        """`odds` is the chance that a row is the live version's, of the two versions' rows.

        `every` is the rows of every level and gap, and `least` the chance that tells of them all.
        """
        if not self.is_lost.any():
            return False
        most = self.rows[self.is_lost].max()
        # Among many rare levels, a fresh sample is sure to miss some.
        is_unlikely = (odds ** every[every >= most]).sum() < _CHANCE_OF_ONE
        return bool(is_unlikely or self._chance(odds) < least or most >= _COMMON_SHARE * total)

    def distinct(self) -> _Values:
        """Gaps in as many rows are often in the same rows, as for a house with no garage."""
        pairs = np.unique(np.column_stack([self.rows, self.is_lost]), axis=0)
        return _Values(pairs[:, 0], pairs[:, 1] > 0)

    def _chance(self, odds: float) -> float:
        """That a fresh sample would lose values of so many rows in all, by Chernoff's bound."""
        rows, repeats = np.unique(self.rows, return_counts=True)
        tilts, missed = np.geomspace(1e-3, 10, 20), rows * math.log(odds)
        moments = np.logaddexp(np.log(-np.expm1(missed)), missed + tilts[:, None] * rows) @ repeats
        return math.exp(min((moments - tilts * (self.rows @ self.is_lost)).min(), 0))


def lost_values(live: Model, new: Model) -> tuple[list[str], Carried]:
    """Findings of levels and gaps that are lost; and those that a fresh sample could well miss."""
    total, new_total = (model.report["train"]["rows"] for model in (live, new))
    pairs, shares = list(zip(live.features, new.features, strict=True)), live.parameters.shares

    def rows_with(feature: Feature) -> Floats:
        size = len(feature.levels) + feature.has_gaps
        found = shares.get(feature.name, np.full(size, 1 / max(size, 1)))
        return np.maximum(np.round(total * found[len(found) - size :]), 1)

    levels = [_Values(rows_with(a)[: len(a.levels)], _lost_levels(a, b)) for a, b in pairs]
    gappy = [(old, feature) for old, feature in pairs if old.has_gaps]
    gaps = _Values(
        np.array([rows_with(old)[-1] for old, _ in gappy]),
        np.array([not feature.has_gaps for _, feature in gappy], bool),
    )
    every = np.concatenate([each.rows for each in (gaps, *levels)])
    odds, findings, carried = total / (total + new_total), [], {}
    if gaps.distinct().loss_is_telling(every, odds, total, _CHANCE_OF_GAPS):
        worst = int((gaps.rows * gaps.is_lost).argmax())
        findings.append(
            f"it would refuse a null for {quote(gappy[worst][1].name)}, which has no gaps now, "
            f"and had them in {gaps.rows[worst]:,.0f} of the live version's {total:,} rows"
        )
    for place, ((old, feature), own) in enumerate(zip(pairs, levels, strict=True)):
        places = np.flatnonzero(own.is_lost)
        lost = [old.levels[n] for n in places[np.argsort(-own.rows[places], kind="stable")]]
        if own.loss_is_telling(every, odds, total, _CHANCE_OF_LEVELS):
            findings.append(
                f"{quote(feature.name)} has lost the levels {listing(lost)}, which were in "
                f"{counted(int(own.rows[places].sum()), 'row')} of the live version's {total:,}, "
                f"so it would refuse them{', and any new level' * old.pooled}"
            )
        may_lack = lost or old.carried or old.has_gaps
        if may_lack and (kept := _to_carry(live, new, place, places)):
            carried[feature.name] = kept
    return findings, carried


def _lost_levels(old: Feature, new: Feature) -> Mask:
    is_lost = np.zeros(len(old.levels), bool)
    if old.levels != new.levels and not new.pooled:
        lost = set(_unknown_to(new, old.levels))
        is_lost[:] = [level in lost for level in old.levels]
    return is_lost


def _unknown_to(feature: Feature, levels: Sequence[str]) -> list[str]:
    spelt = set(feature.levels if levels else ())
    if not (unmatched := [level for level in levels if level not in spelt]):
        return []
    known = set(map(fold_text, spelt.difference(levels)))
    return [level for level in unmatched if fold_text(level) not in known]


def _to_carry(live: Model, new: Model, place: int, lost: Ints) -> dict[str | None, float]:
    """With what the live version carried itself. Past a bound, the oldest of that goes."""
    old, feature = live.features[place], new.features[place]
    codes: dict[str | None, int] = {old.levels[code]: code for code in lost.tolist()}
    if old.has_gaps and not feature.has_gaps:
        codes[None] = len(old.levels)
    if old.pooled and not feature.pooled:
        codes[ANY_LEVEL] = len(old.levels) - 1
    earlier: list[str | None] = [None] * (not feature.has_gaps)
    if not feature.pooled:
        unknown = _unknown_to(feature, [level for level in old.carried if level])
        earlier += [ANY_LEVEL, *unknown[: max(len(feature.levels), _FEWEST_CARRIED)]]
    shifts = {level: old.carried[level] for level in earlier if level in old.carried}
    if not (levels := [*codes, *shifts]) or old.type != "category":
        return dict.fromkeys(levels, 0.0)
    # The last row is the average one, which the others are measured from.
    rows = live.design.average_rows(len(levels) + 1, NO_LEVEL)
    rows.shifts = np.zeros(rows.codes.shape)
    rows.codes[: len(codes), old.slot] = list(codes.values())
    rows.shifts[len(codes) : -1, old.slot] = list(shifts.values())
    linear = new.target.scale.apply(live.predictor.best_guesses(rows))
    effects = np.nan_to_num(linear[:-1] - linear[-1], posinf=0, neginf=0)
    return dict(zip(levels, effects.tolist(), strict=True))
