"""Whether a new version answers every request that the live one does."""

import math
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..data.features import ANY_LEVEL, Feature
from ..errors import counted, listing, quote
from ..model import Model
from ..options import PredictOptions
from ..text import fold_text
from ..types import Floats, Mask

Carried: TypeAlias = dict[str, list[str | None]]
"""By feature, the levels that a version prices at the average. None stands for a gap."""

_CHANCE_OF_ONE, _CHANCE_OF_GAPS, _CHANCE_OF_LEVELS = 0.002, 0.01, 0.0001
_COMMON_SHARE = 0.1
_FEWEST_CARRIED = 1_000
Requests: TypeAlias = dict[str, float]
"""The highest `interval` that was asked for, or 0, by the `interval_method` and `estimate`."""

# Better options often lose the others, so those count only if some caller has lately made them.
_USUAL_REQUESTS = [("auto", 0.9), ("auto", 0.95), ("conformal", 0.9), ("auto mean", 0.0)]


def request_of(options: PredictOptions) -> Requests:
    kind = f"{options.interval_method} {options.estimate or ''}".strip()
    return {kind: options.interval or 0.0} if options.interval or options.estimate else {}


def all_of(*several: Requests) -> Requests:
    return dict(sorted((pair for each in several for pair in each.items()), key=itemgetter(1)))


def refused_options(live: Model, new: Model, lately: Requests) -> Iterator[str]:
    for kind, interval in [*_USUAL_REQUESTS, *lately.items()]:
        method, _, estimate = kind.partition(" ")
        given = {"interval": interval, "interval_method": method, "estimate": estimate}
        asked: dict[str, Any] = {k: v for k, v in given.items() if v and v != "auto"}
        options = PredictOptions(**asked)
        if live.predictor.answers(options) and not new.predictor.answers(options):
            words = " with ".join(f"{name}: {value}" for name, value in asked.items())
            yield f"it would refuse {words}, which the live version answers"
            break
    logged = {fold_text(feature.name) for feature in new.design.logged}
    for feature in live.design.numbers:
        if feature.min <= 0 and fold_text(feature.name) in logged:
            yield (
                f"it takes the logarithm of {quote(feature.name)}, and so would refuse values "
                f"such as {feature.min:g}, which the live version was trained on"
            )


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

    def distinct(self) -> "_Values":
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
    for (old, feature), own in zip(pairs, levels, strict=True):
        places = np.flatnonzero(own.is_lost)
        lost = [old.levels[n] for n in places[np.argsort(-own.rows[places], kind="stable")]]
        if own.loss_is_telling(every, odds, total, _CHANCE_OF_LEVELS):
            findings.append(
                f"{quote(feature.name)} has lost the levels {listing(lost)}, which were in "
                f"{counted(int(own.rows[places].sum()), 'row')} of the live version's {total:,}, "
                f"so it would refuse them{', and any new level' * old.pooled}"
            )
        if kept := _to_carry(old, feature, lost):
            carried[feature.name] = kept
    return findings, carried


def _lost_levels(old: Feature, new: Feature) -> Mask:
    is_lost = np.zeros(len(old.levels), bool)
    if old.levels != new.levels and not new.pooled:
        lost = set(_unknown_to(new, old.levels))
        is_lost[:] = [level in lost for level in old.levels]
    return is_lost


def _unknown_to(feature: Feature, levels: Sequence[str]) -> list[str]:
    spelt = set(feature.levels)
    if not (unmatched := [level for level in levels if level not in spelt]):
        return []
    known = set(map(fold_text, spelt.difference(levels)))
    return [level for level in unmatched if fold_text(level) not in known]


def _to_carry(old: Feature, new: Feature, lost: list[str]) -> list[str | None]:
    """With what the live version carried itself. Past a bound, the oldest of that goes."""
    earlier = [] if new.pooled else _unknown_to(new, [each for each in old.carried if each])
    room = max(len(new.levels), _FEWEST_CARRIED)
    needs_gap = not new.has_gaps and (old.has_gaps or None in old.carried)
    takes_any = not new.pooled and (old.pooled or ANY_LEVEL in old.carried)
    return [*[None] * needs_gap, *[ANY_LEVEL] * takes_any, *lost, *earlier[:room]]
