"""How far each feature has moved between two versions' training rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ..data.features import Feature
from ..data.wild_values import is_code
from ..errors import quote
from .baseline import Version

_MOST_LOST = 0.5
_OTHER_UNITS, _NOTABLE = 1.4, 0.1


class Move(NamedTuple):
    old: Feature
    new: Feature
    share: float
    """Of the live version's rows, whose values the new rows have left."""
    lost: float | None
    """The same, allowing for any growth in the rows. None if the live version has no bins."""
    is_plain: bool
    """Whether it is too far to be the same data, whatever it does to the predictions."""
    is_clock: bool

    @property
    def finding(self) -> str:
        old, new, name = self.old, self.new, quote(self.new.name)
        if new.has_gaps and new.min == new.max == 0 and not new.levels:
            return f"{name} has nothing but gaps or zeros, unlike the live version's"
        if new.type == "category":
            return f"{name} has moved: {self.share:.0%} of the rows have other levels than before"
        was, now = (
            f"{_show(f, f.min)} to {_show(f, f.max)} with a mean of {_show(f, f.mean)}"
            for f in (old, new)
        )
        if self.is_clock:
            return f"{name} has gone back, or lost its usual values: it is {now}, and was {was}"
        return f"{name} has changed its units or lost its usual values: it is {now}, and was {was}"

    @property
    def is_notable(self) -> bool:
        old, new = self.old, self.new
        size = min(abs(old.mean), (old.max - old.min) / 2) if old.min < 0 else old.mean
        has_moved = abs(new.mean - old.mean) > _NOTABLE * size
        return new.type == "number" and has_moved and self.lost != 0


def moves(live: Version, new: Version) -> list[Move]:
    """Those beyond chance, the farthest first. Time may move forward."""
    found, growth = [], max(new.rows / live.rows, 1)
    has_bins = live.baseline.distinct_rows is not None
    features = zip(live.model.features, new.model.features, strict=True)
    bins = zip(live.baseline.features, new.baseline.features, strict=True)
    for (old, feature), (was, now) in zip(features, bins, strict=True):
        if (is_clock := feature.name in new.baseline.clocks) and feature.max >= old.max:
            continue
        if old.levels != feature.levels:  # Their codes differ, so only their gaps can be compared.
            was = was.merged()
            now = replace(now.merged(), edges=was.edges)
        share = was.share_lost(now)
        lost = was.share_lost(now, growth) if share and growth > 1 else share
        is_plain = lost > _MOST_LOST or (lost > 0 and _is_rescaled(old, feature))
        if share or not has_bins:
            found.append(Move(old, feature, share, lost if has_bins else None, is_plain, is_clock))
    return sorted(found, key=lambda move: -move.share)


def _is_rescaled(old: Feature, new: Feature) -> bool:
    if not all(each.mean > max(-each.min, 0) for each in (old, new)):
        return False
    small, large = sorted((old, new), key=lambda each: each.mean)
    is_wider = large.max - large.min > 1.25 * (small.max - small.min)
    return is_wider and large.mean > _OTHER_UNITS * small.mean


def wild_values(live: Version, new: Version) -> Iterator[str]:
    """Cells such as 999999, where the live version's rows had nothing like them."""
    warned = {n.feature: n.total or 0 for n in new.model.warnings if n.code == "wild_value"}
    before, after = ([*each.model.design.numbers, _target(each)] for each in (live, new))
    for old, feature in zip(before, after, strict=True):
        count, width = warned.get(feature.name, 0), old.max - old.min
        for value, beyond in (
            (feature.max, feature.max - old.max),
            (feature.min, old.min - feature.min),
        ):
            if feature.type == "number" and is_code(value):
                is_wild = beyond > (0.05 if count else 1) * width > 0
            else:  # A long tail has lone values far out.
                is_wild = count > 0 and beyond > (5 if count > 1 else 20) * width
            if is_wild:
                yield (
                    f"{quote(feature.name)} has the wild value {feature.show(value)}, and in the "
                    f"live version's rows was {_show(old, old.min)} to {_show(old, old.max)}"
                )
                break


def _target(version: Version) -> Feature:
    target = version.model.target
    return Feature(target.name, "number", 0, min=target.min, max=target.max)


def _show(feature: Feature, value: float) -> str:
    return feature.show(value // 1) if feature.type == "date" else figure(value)


def figure(value: float) -> str:
    return f"{value:,.0f}" if 9_999 <= abs(value) < 1e15 else f"{value:.4g}"
