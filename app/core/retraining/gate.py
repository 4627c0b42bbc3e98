"""Judges a new version against the live one, which has the same features and kind of output."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from .accuracy import noisier_rows, scoreline, worse_fit
from .baseline import Trial, Version
from .contest import Contest
from .features import moves, wild_values
from .levels import Carried, lost_values
from .prices import contradiction, is_in_other_units, price_move, shares_moved, targets_out_of_scale
from .probes import probed_move
from .records import MORE_ROWS, Change, by_their_records, is_newly_poor
from .requests import Requests, refused_options
from .rollbacks import Rejected, repeats

FEWEST_ROWS = 30
"""With a live version of fewer, someone is experimenting."""
NEWLY_POOR = "it has the warning poor_fit, and the live version does not"
_LEAST_SHARE_OF_ROWS = 0.2
_MOST_OF_A_KIND = 2
_MOVES_TRIED = 5


class Judgement(NamedTuple):
    findings: list[str]
    """Each is a reason to hold it back."""
    carried: Carried
    figures: str = ""


@np.errstate(all="ignore")
def judge(
    live: Version,
    new: Version,
    trial: Trial | None,
    change: Change,
    requests: Requests,
    rejected: Sequence[Rejected],
) -> Judgement:
    """An import has no `trial`. `requests` is what callers have lately asked for."""
    if few := list(_too_few_rows(live, new)):
        return Judgement(few, {})
    lost, carried = lost_values(live.model, new.model)
    refused = [*lost[:_MOST_OF_A_KIND], *refused_options(live.model, new.model, requests)]
    refused += [NEWLY_POOR] * is_newly_poor(live, new, change)
    moved = moves(live, new)
    has_new_ground = new.rows > MORE_ROWS * live.rows and any(move.share for move in moved)
    contest = trial and Contest(live, new, trial, has_new_ground=has_new_ground)
    contest = contest if contest and contest.is_possible else None

    def findings() -> Iterator[Iterator[str]]:
        """Each kind would cause those after it, so only the first that is found is told."""
        yield (move.finding for move in moved if move.is_plain)
        yield wild_values(live, new)
        if contest:
            suspects = islice((move for move in moved if move.is_notable), _MOVES_TRIED)
            yield (move.finding for move in suspects if is_in_other_units(contest, move))
            yield price_move(contest)
            yield noisier_rows(contest)
            yield contradiction(contest, change)
            yield targets_out_of_scale(contest)
            yield worse_fit(contest, change)
        else:
            yield by_their_records(live, new, change)
            yield probed_move(live, new, change)
        yield repeats(live, new, contest, rejected)

    causes = next(filter(None, (list(islice(kind, _MOST_OF_A_KIND)) for kind in findings())), [])
    return Judgement(causes + refused, carried, _figures(contest) if contest else "")


def _too_few_rows(live: Version, new: Version) -> Iterator[str]:
    was, now = live.baseline.distinct_rows, new.baseline.distinct_rows
    if new.rows < max(_LEAST_SHARE_OF_ROWS * live.rows, min(FEWEST_ROWS, live.rows / 2)):
        yield f"it has {new.rows:,} rows, and the live version {live.rows:,}"
    elif was and now and now < _LEAST_SHARE_OF_ROWS * was:
        yield f"its rows are copies of about {now:,}, and the live version had at least {was:,}"


def _figures(contest: Contest) -> str:
    shares = shares_moved(contest.live.model.target, contest.theirs, contest.fitted)
    return (
        f"{scoreline(contest)}; the typical prediction moves by {np.median(np.abs(shares)):.1%}, "
        f"and their level by {np.median(shares):+.1%}"
    )
