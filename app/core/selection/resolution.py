"""Holds the options against the data and the limits, and fills in those left open."""

from collections.abc import Iterable
from dataclasses import replace

from ..data.features import Feature, by_key, numbers_of
from ..data.profile import Profile
from ..errors import InvalidInputError, TooHeavyError, bad_option, listing, quote
from ..options import FitOptions, Limits
from ..terms.design import WIDE
from ..text import fold_text
from .folds import most_folds
from .search import HIGHEST_AUTO_DEGREE, design_at

_MOST_FOLDS_OF_SMOOTHING = 20
_VECTORS_OF_A_ROW = 20
"""That the interior point method keeps, which outweigh a row that is held as codes."""


def resolve(options: FitOptions, profile: Profile, rows: int, limits: Limits) -> FitOptions:
    features = profile.features
    _check_applies(options, features)
    _check_terms(options, features)
    _check_limits(options, features, rows, limits)
    own, labels = options.family.options, profile.schema.labels
    if labels:
        own["positive_label"] = labels[1]
    return replace(
        options,
        extrapolate=options.extrapolate
        or ("tangent" if options.degree == "auto" else "polynomial"),
        l1_ratio=options.l1_share if options.penalty == "elastic_net" else None,
        order_by=_time_order(options, features, is_clustered=bool(profile.clusters)),
        **own,
    )


def check_roles(options: FitOptions, exposure: str | None, cluster: str | None) -> None:
    if exposure and not options.family.variance_power:
        raise bad_option(
            "exposure needs loss: poisson, gamma or tweedie. Use one of those, or make the "
            "exposure a feature."
        )
    if cluster and options.std_errors != "classical":
        raise bad_option("Clustered errors allow for an uneven spread too. Leave out std_errors.")


def check_exposure_name(name: str, features: Iterable[str]) -> None:
    """For an exposure that is given as a list, which later rows carry under this name."""
    if name in map(fold_text, features):
        raise bad_option(f"A feature is named {name}, as the list is. Rename or exclude it.")


def _too_many_terms(count: int, limits: Limits) -> InvalidInputError:
    shown = f"{count:,}" if count < 10**15 else "over 10^15"
    return InvalidInputError(
        f"The model would have {shown} terms, and the limit is {limits.terms:,}. Lower the degree, "
        "or use fewer features or products. A product has a term for each level of its category.",
        "too_many_terms",
    )


def _check_applies(options: FitOptions, features: tuple[Feature, ...]) -> None:
    numbers = len(numbers_of(features))
    if options.degree not in (1, "auto") and not numbers:
        raise bad_option("A degree applies to numbers and dates, and there is none. Use degree 1.")
    if options.interactions and numbers < 2:
        raise bad_option("interactions needs at least two numbers or dates. Leave it out.")
    if options.seasonality and not any(feature.type == "date" for feature in features):
        raise bad_option("seasonality needs a date feature, and there is none. Leave it out.")


def _check_terms(options: FitOptions, features: tuple[Feature, ...]) -> None:
    if not (options.formula or options.directions):
        return
    named = by_key(features)
    for term in options.formula.terms if options.formula else ():
        for factor in term.factors:
            feature = named[factor.key]
            wanted = {"shrink": ["category"], "trend": ["date", "number"]}.get(term.kind)
            if not factor.is_bare:
                wanted = ["number"] if factor.log else ["number", "date"]
            if wanted and feature.type not in wanted:
                raise bad_option(
                    f"The term {quote(term.text)} needs a {' or '.join(wanted)}, and "
                    f"{quote(feature.name)} is a {feature.type}. Use it as it is, or in smooth."
                )
    numbers = by_key(numbers_of(features))
    for name in (*options.increasing, *options.decreasing):
        if fold_text(name) not in numbers:
            choices = listing([feature.name for feature in numbers.values()]) or "none"
            raise bad_option(
                f"increasing and decreasing take features that are numbers or dates, and "
                f"{quote(name)} is not one. This model has {choices}."
            )


def _check_limits(
    options: FitOptions, features: tuple[Feature, ...], rows: int, limits: Limits
) -> None:
    design = design_at(features, 1 if options.degree == "auto" else options.degree, options)
    if design.term_count > limits.terms:
        raise _too_many_terms(design.term_count, limits)
    most_terms = terms = design.corner - 1 if design.wide else design.coefficient_count
    if options.descends and terms > limits.terms:
        raise InvalidInputError(
            f"Gradient descent takes at most {limits.terms:,} terms and levels, and the model "
            f"would have {terms:,}. Leave the solver and its settings to be chosen.",
            "too_many_terms",
        )
    if design.absorbed > 1 and options.std_errors == "hc3":
        raise bad_option(
            "std_errors: hc3 cannot apply with so many levels in several categories. Use cluster."
        )
    if design.absorbed > 1 and not (options.family.is_smooth or options.has_smoothing):
        raise bad_option(
            f"The {options.loss} loss cannot fit so many levels in several categories. Use loss: "
            "huber or terms: auto, or leave one of them out."
        )
    if options.degree == "auto":
        highest = design_at(features, HIGHEST_AUTO_DEGREE, options)
        most_terms += min(highest.term_count, limits.terms) - design.term_count
    if design.wide:
        most_terms = max(most_terms, WIDE)
    if options.has_smoothing:
        most_terms = max(most_terms, 100 * len(features))
    if (rows + most_terms * (options.folds + 1)) * most_terms**2 > limits.effort:
        raise TooHeavyError("The fit is too heavy for this process.")
    if (options.max_iterations or 0) > limits.iterations:
        raise bad_option(f"max_iterations may be at most {limits.iterations:,}.")
    if options.has_smoothing and options.folds > _MOST_FOLDS_OF_SMOOTHING:
        raise bad_option(f"With smooth terms, folds may be at most {_MOST_FOLDS_OF_SMOOTHING}.")
    if options.folds > (most := most_folds(design)):
        raise bad_option(
            f"With {design.coefficient_count:,} coefficients, folds may be at most {most:,}."
        )
    in_memory = not (options.family.is_smooth or options.has_smoothing)
    terms = design.term_count + len(design.groups) + _VECTORS_OF_A_ROW if design.wide else terms
    if in_memory and 8 * rows * (terms + 1) > limits.quantile_bytes:
        raise InvalidInputError(
            f"A {options.loss} fit holds its terms in memory, and {rows:,} rows of {terms:,} pass "
            f"the limit of {limits.quantile_bytes:,} bytes. Use fewer rows, or loss: huber.",
            "too_many_terms",
        )


def _time_order(options: FitOptions, features: tuple[Feature, ...], *, is_clustered: bool) -> str:
    if options.order_by == "none" or not options.folds:
        return "none"
    if options.order_by is None:
        dates = [f.name for f in features if f.type == "date" and f.min < f.max]
        return dates[0] if len(dates) == 1 and not is_clustered else "none"
    ordered = by_key(numbers_of(features))
    if (time := ordered.get(fold_text(options.order_by))) is None:
        raise bad_option(
            f"order_by names {quote(options.order_by)}, which is not a number or date feature. "
            f"Use one of {listing(['none', *(f.name for f in ordered.values())])}."
        )
    return time.name
