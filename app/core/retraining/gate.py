"""Judges a new version against the live one, which has the same features and kind of output."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..model import Model
from .baseline import Trial, Version
from .contest import Contest
from .features import moves, wild_values
from .records import Change, by_their_records, is_newly_poor
from .requests import Carried, lost_values, refused_options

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
    rare_requests: Sequence[str],
    rolled_back: Mapping[int, Model],
) -> Judgement:
    """An import has no `trial`. `rolled_back` is by version."""
    if new.rows < max(_LEAST_SHARE_OF_ROWS * live.rows, min(FEWEST_ROWS, live.rows / 2)):
        return Judgement([f"it has {new.rows:,} rows, and the live version {live.rows:,}"], {})
    lost, carried = lost_values(live.model, new.model)
    refused = [*lost[:_MOST_OF_A_KIND], *refused_options(live.model, new.model, rare_requests)]
    refused += [NEWLY_POOR] * is_newly_poor(live, new, change)
    moved, contest = moves(live, new), trial and Contest(live, new, trial)
    # Each of these would cause those after it, so only the first that is found is told.
    causes = [move.finding for move in moved if move.is_plain][:_MOST_OF_A_KIND]
    causes = causes or list(islice(wild_values(live, new), _MOST_OF_A_KIND))
    if not (contest and contest.is_possible):
        causes = causes or list(by_their_records(live, new, change))
        return Judgement(causes + refused, carried)
    suspects = islice((move for move in moved if move.is_notable), _MOVES_TRIED)
    causes = (
        causes
        or [move.finding for move in islice(filter(contest.is_explained_by, suspects), 1)]
        or [*contest.price_move(), *contest.noisier_rows()]
        or list(contest.targets_out_of_scale())
        or list(contest.worse_fit(change))
        or [
            f"it predicts much as version {version} does, which was rolled back"
            for version, model in rolled_back.items()
            if contest.resembles(model)
        ]
    )
    figures = (
        f"{contest.scoreline}, and the typical prediction moves by {contest.typical_move:+.1%}"
    )
    return Judgement(causes + refused, carried, figures)
