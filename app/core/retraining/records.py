"""The gate's bounds, and what two versions' own records show without any rows, as in an import."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import listing, quote
from ..linalg.vectors import Mean
from .baseline import Errors, Version
from .features import figure

MOST_PRICE_MOVE = 0.25
NOISIER, MORE_ROWS = 1.25, 1.25
DEVIATIONS, _SURE = 3.0, 3.5
_FADED = 0.8


class Change(NamedTuple):
    """In the options that shape the fit, as they were asked for."""

    is_none: bool
    left_out: tuple[str, ...] = ()
    """If it is only that these are no longer given, as when someone forgets them."""

    def margin(self, live: Version, new: Version) -> float:
        """By what share a new version may be worse. A fit to few rows owes more to their luck."""
        luck = 0 if self.left_out else 0.5 / math.sqrt(min(live.rows, new.rows))
        return (0.08 if self.is_none else 0.01) + luck

    @property
    def deviations(self) -> float:
        """How sure it must be that it is worse. Forgotten options get no benefit of the doubt."""
        return DEVIATIONS if self.is_none else 0 if self.left_out else 2

    def explaining(self, finding: str) -> str:
        lacks = f"it lacks the live version's {listing(self.left_out)}, which like would keep, and "
        return lacks * bool(self.left_out) + finding


def is_above(
    now: Mean, record: Errors, factor: float, rounding: float, deviations: float = _SURE
) -> bool:
    # As a ratio, since a larger error also has a larger standard error.
    if not now.value > factor * record.held_out + rounding:
        return False
    if not record.held_out:
        return True
    noise = math.hypot(now.error / now.value, record.uncertainty / record.held_out)
    return math.log(now.value / record.held_out) > deviations * noise


def has_faded(record: Errors, now: float, rows: int, deviations: float = _SURE) -> Iterator[str]:
    """Where the features explain little anyway, shuffled targets hardly raise the error."""
    if record.agreement is not None and now < _FADED * record.agreement:
        was, left = (math.atanh(min(max(each, 0), 0.999)) for each in (record.agreement, now))
        if was - left > deviations * math.sqrt(1 / rows + 1 / record.rows):
            yield (
                f"its features say less of the targets: their rank correlation with the "
                f"predictions is {now:.2f}, and the live version's was {record.agreement:.2f}"
            )


def is_newly_poor(live: Version, new: Version, change: Change) -> bool:
    """With the same options, a few odd rows can earn that warning for a model that is as good."""
    was, now = (any(n.code == "poor_fit" for n in each.model.warnings) for each in (live, new))
    before, after = live.baseline.errors, new.baseline.errors
    if was or not (now and change.is_none and before and after):
        return now and not was
    if new.is_forward or before.agreement is None or after.agreement is None:
        return not new.is_forward
    return any(has_faded(before, after.agreement, after.rows, deviations=2.5))


def target_has_moved(live: Version, new: Version, share: float) -> bool:
    was, now = live.model.target, new.model.target
    size = abs(was.mean) if was.min >= 0 else max(abs(was.mean), _spread(live))
    noise = math.hypot(*(_spread(each) / math.sqrt(each.rows) for each in (live, new)))
    return abs(now.mean - was.mean) > max(share * size, _SURE * noise)


def _spread(version: Version) -> float:
    """The target's standard deviation, or a guess from its range if the fit is exact."""
    target, train = version.model.target, version.model.report["train"]
    if target.labels:
        return math.sqrt(max(target.mean * (1 - target.mean), 0))
    unexplained = 1 - (train.get("r2") or 0)
    is_exact = unexplained < 1e-9 or train.get("mse", 0) <= 0
    return (target.max - target.min) / 4 if is_exact else math.sqrt(train["mse"] / unexplained)


def by_their_records(live: Version, new: Version, change: Change) -> Iterator[str]:
    was, now = live.model.target, new.model.target
    if target_has_moved(live, new, MOST_PRICE_MOVE):
        yield f"the mean of {quote(now.name)} is {figure(now.mean)}, and was {figure(was.mean)}"
        return
    record, own = live.baseline.errors, new.baseline.errors
    if not (record and own and was.family.has_same_errors(now.family)):
        return
    level = max(now.mean / was.mean, 1) if was.mean > 0 and was.min >= 0 and not was.labels else 1
    error, rounding = Mean(own.held_out / level, own.uncertainty / level), 1e-6 * _spread(live)
    least, is_in_order = 1 + change.margin(live, new), live.is_forward or new.is_forward
    if live.rows == new.rows and was.mean == now.mean and not is_in_order:
        # They are the same rows, but the trials of a large table may be of different ones.
        noise = change.deviations * record.uncertainty * (record.rows < live.rows)
        is_worse = error.value > least * record.held_out + noise + rounding
    else:
        factor = 2 if is_in_order else NOISIER if change.is_none else least
        factor *= max(live.rows / new.rows, 1) ** 0.25  # Fewer rows teach less.
        is_worse = is_above(error, record, factor, rounding, min(change.deviations + 1.5, _SURE))
        # With the same options, fewer rows raise the held-out error, but not the fitted one.
        is_worse &= not change.is_none or own.fitted / level > NOISIER * record.fitted
    if is_worse:
        yield change.explaining(
            f"its held-out error is about {figure(own.held_out)}, against "
            f"{figure(record.held_out)} for the live version"
        )
    elif own.agreement is not None and not is_in_order:
        yield from has_faded(record, own.agreement, own.rows)
