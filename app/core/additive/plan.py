"""From the formula and the features to the components that a fit starts with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..data.blocks import Block
from ..data.features import Dimension, Feature, by_key
from ..errors import InvalidInputError, quote
from ..formula import SmoothKind
from ..options import FitOptions
from ..terms.axes import Axis
from ..terms.design import WIDE
from ..text import fold_text
from .bases import (
    NO_KNOTS,
    Basis,
    choose_knots,
    curve_bases,
    distinct_values,
    level_basis,
    make_axis,
)
from .components import Component
from .trends import season_bases, seasons_of, time_axis, trend_bases

_FIRST_VARIANCES = {"rough": 0.05, "gap": 0.05, "whole line": 0.01}
USUAL_FIRST_VARIANCE = 0.3
_FEW_FEATURES, _MOST_CURVES = 3, 150
_LEVELS_AS_COLUMNS, _NAMED_LEVELS_AS_COLUMNS = 1_000, 1_500
_EVENTS_OF_A_LEVEL, _FEW_LEVELS = 50, 30


def wide_to_shrink(
    sample: Block, features: Sequence[Feature], options: FitOptions
) -> list[Feature]:
    """The categories whose shrunk levels are too many to be columns, the widest first."""
    if (formula := options.formula) is None:
        return []
    named = {key for term in formula.smooth for key in term.keys}
    paired = {key for term in formula.smooth if len(term.keys) == 2 for key in term.keys}
    sizes = [f.code_count for key, f in by_key(features).items() if key in named]
    is_crowded = (
        sum(size for size in sizes if size <= _LEVELS_AS_COLUMNS) > _NAMED_LEVELS_AS_COLUMNS
    )
    most = _LEVELS_AS_COLUMNS
    if options.family.variance_power:  # As columns, levels of few events would be overfitted.
        events = sample.y.sum() if options.family.dispersion else np.count_nonzero(sample.y)
        most = min(max(int(events) // _EVENTS_OF_A_LEVEL, _FEW_LEVELS), most)
    wide = [
        feature
        for key, feature in by_key(features).items()
        if key not in paired
        and (key in named or (formula.auto and not options.is_plain(feature.name)))
        and feature.code_count > (min(WIDE, most) if is_crowded and key in named else most)
    ]
    return sorted(wide, key=lambda feature: -feature.code_count)


@dataclass
class Plan:
    kinds: dict[Axis, SmoothKind] = field(default_factory=dict)
    """Each axis, with the kind of its own term."""
    bases: dict[Axis, dict[str, Basis]] = field(default_factory=dict)
    named: set[Axis] = field(default_factory=set)
    """Those that the caller asked for."""
    pairs: list[tuple[Axis, Axis]] = field(default_factory=list)
    """Likewise."""
    directions: dict[Axis, int] = field(default_factory=dict)

    @staticmethod
    def of(
        sample: Block, features: Sequence[Feature], options: FitOptions, apart: Sequence[Feature]
    ) -> Plan:
        """The categories that are `apart` are not to be columns."""
        plan, formula = Plan(), options.formula
        if formula is None:
            return plan
        named = {key for term in formula.smooth for key in term.keys}
        trends = {term.keys[0] for term in formula.smooth if term.kind == "trend"}
        left_open = by_key(f for f in features if formula.auto and not options.is_plain(f.name))
        dates = [key for key, feature in left_open.items() if feature.type == "date"]
        timing = dates if len(dates) == 1 else [fold_text(options.order_by or "")]
        trends |= (left_open.keys() & timing) - named
        axes, wide = {}, by_key(apart)
        named -= wide.keys()
        for key, feature in by_key(features).items():
            if key in named or (key in left_open and key not in wide):
                seasons = seasons_of(sample, feature) if feature.type == "date" else []
                fine = key in named or len(features) <= _FEW_FEATURES
                axis = axes[key] = plan._add(sample, feature, seasons, key in trends, fine)
                if key in options.directions:
                    plan.directions[axis] = options.directions[key]
                elif key in left_open:
                    plan._add_seasons(sample, feature, seasons, options)
        plan.named = {axes[key] for key in named}
        pairs = {frozenset(term.keys): term.keys for term in formula.smooth if len(term.keys) == 2}
        plan.pairs = [(axes[first], axes[second]) for first, second in pairs.values()]
        return plan

    def _add(
        self, sample: Block, feature: Feature, seasons: list[str], is_trend: bool, fine: bool
    ) -> Axis:
        if feature.code_count > _NAMED_LEVELS_AS_COLUMNS:
            raise InvalidInputError(
                f"{quote(feature.name)} has {feature.code_count:,} levels, and a surface takes at "
                f"most {_NAMED_LEVELS_AS_COLUMNS:,}. Put it in shrink instead, or set max_levels.",
                "too_many_terms",
            )
        if feature.type == "category":
            axis = make_axis(sample, feature, NO_KNOTS)
            self.kinds[axis], self.bases[axis] = "shrink", {"levels": level_basis(axis)}
        elif is_trend and feature.min < feature.max:
            axis = time_axis(sample, feature)
            self.kinds[axis], self.bases[axis] = "trend", trend_bases(axis, seasons)
        else:
            axis = make_axis(sample, feature, choose_knots(*distinct_values(sample, feature)))
            self.kinds[axis], self.bases[axis] = "smooth", curve_bases(axis, fine=fine)
        return axis

    def _add_seasons(
        self, sample: Block, feature: Feature, seasons: list[str], options: FitOptions
    ) -> None:
        for season in (each for each in seasons if each not in options.seasonality):
            axis = make_axis(sample, feature, NO_KNOTS, season)
            self.kinds[axis], self.bases[axis] = "shrink", season_bases(axis)

    def first_components(self) -> list[Component]:
        """A wide table starts with lines and levels alone."""
        own = (each for axis in self.bases for each in self._components_of(axis))
        return [each for each in own if not self._is_deferred(each)] + self._weekly_components()

    def deferred_components(self, ranked: Sequence[Axis]) -> list[Component]:
        """The curves of a wide table's strongest features, given all of them in that order."""
        own = (each for axis in ranked[:_MOST_CURVES] for each in self._components_of(axis))
        return list(filter(self._is_deferred, own))

    def _is_deferred(self, component: Component) -> bool:
        is_curved = component.kind in ("whole line", "rough", "gentle") and not component.is_whole
        return is_curved and len(self.kinds) > _MOST_CURVES

    def _components_of(self, axis: Axis) -> Iterator[Component]:
        """The more features there are, the less each is expected to explain."""
        share, is_asked = (
            min(1, 10 / len(self.kinds)),
            axis in self.named or axis in self.directions,
        )
        for kind, basis in self.bases[axis].items():
            if len(basis.variances):
                variance = share * _FIRST_VARIANCES.get(kind, USUAL_FIRST_VARIANCE)
                yield Component(kind, (basis,), variance, is_whole=is_asked or kind == "level")

    def _weekly_components(self) -> list[Component]:
        """Weekends often have other hours. A trend that came first would take that for its own."""
        bases = {axis.dimension: each for axis, each in self.bases.items()}
        return [
            Component(f"weekly {kind}", (basis, days["season"]), USUAL_FIRST_VARIANCE, True)
            for (name, season), hours in bases.items()
            if season == "hour" and (days := bases.get(Dimension(name, "weekday")))
            for kind, basis in hours.items()
            if len(basis.variances) and len(days["season"].variances)
        ]
