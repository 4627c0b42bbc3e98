"""How well each version does on the new rows."""

from collections.abc import Iterator

import numpy as np

from ..families import family_of
from ..types import Floats
from .contest import Contest
from .errors import agreement
from .features import figure
from .records import Change, has_faded


def noisier_rows(contest: Contest) -> Iterator[str]:
    """Neither version can predict these rows as the live one did its own."""
    live, new = contest.live, contest.new
    if not (record := live.baseline.errors):
        return
    # Errors of forecasts are too uneven to compare, where errors of the fit will do.
    fitted = contest.has_familiar and (live.is_forward or new.is_forward)
    own = contest.errors(contest.fitted) if fitted else contest.own_errors()
    if all(contest.exceeds_record(each, fitted=fitted) for each in (own, contest.their_errors())):
        kind, was = ("", record.fitted) if fitted else ("held-out ", record.held_out)
        yield (
            f"its {kind}error is about {figure(contest.on_familiar(own).value)}, and the live "
            f"version's was {figure(was)} on its own rows"
        )
    elif live.is_forward == new.is_forward == fitted and contest.held_out is not None:
        rows = contest.familiar if fitted else np.arange(len(own))
        block, ours = contest.rows.take(rows), contest.fitted if fitted else contest.held_out
        now = agreement(block.y, ours[rows], block.weights)
        if any(has_faded(record, now, len(rows))):
            theirs = agreement(block.y, contest.theirs[rows], block.weights)
            yield from has_faded(record, max(now, theirs), len(rows))


def worse_fit(contest: Contest, change: Change) -> Iterator[str]:
    live, new, allowance = contest.live, contest.new, contest.allowance
    least = 1 + change.margin(live, new)

    def is_worse(own: Floats, theirs: Floats, factor: float = least) -> bool:
        excess = contest.mean(own - factor * theirs)
        return excess.value > change.deviations * excess.error + contest.rounding

    own, theirs = contest.own_errors(), contest.their_errors()
    if not is_worse(own, theirs * allowance):
        return
    family = new.model.target.family
    if not (change.left_out or family.has_same_errors(live.model.target.family)):
        # A loss that was chosen may do what it is for: by its own measure, and for the mean.
        plain = family_of("squared", {})
        by_its_own = contest.own_errors(family), contest.their_errors(family) * allowance
        squares = contest.own_errors(plain) ** 2, (contest.their_errors(plain) * allowance) ** 2
        if not (is_worse(*by_its_own) or (family.predicts_mean and is_worse(*squares, least**2))):
            return
    # With the same options, or in time order, harder rows would also explain that.
    if (
        not (change.is_none or live.is_forward or new.is_forward)
        or is_worse(contest.errors(contest.fitted), theirs)
        or (not change.is_none and is_worse(own, theirs * allowance, 2))
    ):
        yield change.explaining(scoreline(contest))


def scoreline(contest: Contest) -> str:
    own = contest.mean(contest.own_errors()).value
    theirs = contest.mean(contest.their_errors()).value * contest.allowance
    own, theirs = (each * contest.level * (each > contest.rounding) for each in (own, theirs))
    return (
        f"on the new rows its held-out error is about {figure(own)}, against {figure(theirs)} "
        "for the live version"
    )
