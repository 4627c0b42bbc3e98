"""How far a new version would move the predictions, and whether its rows are the cause."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..errors import quote
from ..families.target import Target
from ..types import Floats
from .contest import Contest
from .features import Move, figure
from .records import DEVIATIONS, MORE_ROWS, MOST_PRICE_MOVE, Change, target_has_moved

_SLIGHT_MOVE, _CLEAR_MOVE = 0.02, 0.08
_MUCH_BETTER = 0.9
_FAR = 5


def shares_moved(target: Target, was: Floats, now: Floats) -> Floats:
    """Near 0 any move is a large share, so those predictions count as larger."""
    sizes = np.abs(was)
    floor = sizes.mean() * (0.25 if target.min >= 0 else 1)
    return np.asarray((now - was) / np.maximum(sizes, floor + 1e-300))


def typical_move(target: Target, was: Floats, now: Floats) -> tuple[float, str]:
    """As a share, and in words."""
    sizes = np.abs(shares_moved(target, was, now))
    row = np.argsort(sizes)[len(sizes) // 2]
    example = f"such as from {figure(was[row])} to {figure(now[row])}"
    return sizes[row], f"the typical prediction would move by {sizes[row]:,.0%}, {example}"


def price_move(contest: Contest) -> Iterator[str]:
    """Better options move prices too, so the rows themselves must have changed."""
    live, rows = contest.live, contest.familiar
    size, finding = typical_move(live.model.target, contest.theirs[rows], contest.fitted[rows])
    if size > MOST_PRICE_MOVE and (
        contest.exceeds_record(contest.their_errors())
        or target_has_moved(live, contest.new, MOST_PRICE_MOVE / 2)
    ):
        yield finding


def contradiction(contest: Contest, change: Change) -> Iterator[str]:
    """The new rows tell another story, as when two towns' names are swapped."""
    live, rows, errors = contest.live, contest.familiar, contest.their_errors()
    if not (live.baseline.errors and contest.has_familiar) or contest.has_new_ground:
        return
    shares = shares_moved(live.model.target, contest.theirs[rows], contest.fitted[rows])
    uneven, theirs = np.abs(shares - np.median(shares)), figure(contest.on_familiar(errors).value)
    # The same options on as many rows of the same kind could not do much better.
    gain = contest.on_familiar(_MUCH_BETTER * errors - contest.own_errors())
    is_like_for_like = change.is_none and contest.new.rows < MORE_ROWS * live.rows
    is_beaten = is_like_for_like and gain.value > DEVIATIONS * gain.error + contest.rounding
    if uneven.mean() > _SLIGHT_MOVE and contest.exceeds_record(errors):
        other = f"on its own was {figure(live.baseline.errors.held_out)}"
    elif np.median(uneven) > _CLEAR_MOVE and is_beaten:
        other = f"the new one's {figure(contest.on_familiar(contest.own_errors()).value)}"
    else:
        return
    yield (
        f"its rows contradict the live version, whose error on them is about {theirs}, and "
        f"{other}; a hundredth of the predictions would move by "
        f"{np.quantile(np.abs(shares), 0.99):,.0%} or more"
    )


def targets_out_of_scale(contest: Contest) -> Iterator[str]:
    """Such as the last day's prices in cents, which a trend would follow."""
    (model, baseline), rows = contest.live, contest.rows
    target, y = model.target, rows.y
    if target.labels or target.min < 0 or rows.offset is not None:
        return
    factors = np.maximum(y / target.max, target.min / y / 4)
    is_late = np.zeros(len(y), bool)
    for feature in (each for each in model.design.numbers if each.name in baseline.clocks):
        is_late |= rows.numbers[:, feature.slot] > feature.max
    is_far = (factors > _FAR) & (y > 0)
    are_several = is_far.sum() >= 3 * max(len(y) / contest.live.rows, 1)
    if are_several or (is_far & is_late & (factors > 2 * _FAR)).any():
        yield (
            f"{quote(target.name)} has values such as {figure(y[is_far][-1])}, and in the "
            f"live version's rows was {figure(target.min)} to {figure(target.max)}"
        )


def is_in_other_units(contest: Contest, move: Move) -> bool:
    """Whether the live version does clearly better once the feature's move is undone.

    If the rows were merely other ones, such as larger houses, it would do worse.
    """
    old, new, rows = move.old, move.new, contest.rows
    values, numbers = rows.numbers[:, old.slot], rows.numbers.copy()
    before = min(contest.errors(contest.theirs), contest.their_errors(), key=np.mean)
    ways = [old.mean + (values - new.mean) * (old.max - old.min) / (new.max - new.min or 1)]
    ways += [values * old.mean / new.mean] if old.mean * new.mean > 0 else []
    for undone in ways:
        numbers[:, old.slot] = undone
        after = contest.live.model.predictor.best_guesses(replace(rows, numbers=numbers))
        gain = contest.mean(0.98 * before - contest.errors(after))
        if gain.value > DEVIATIONS * gain.error + contest.rounding:
            return True
    return False
