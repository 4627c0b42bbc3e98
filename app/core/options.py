"""The options of fitting and predicting, declared once for JSON, forms, flags and `fit`."""

import math
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, cast, get_args, get_origin

from .errors import InvalidInputError, bad_option, listing, quote
from .families import FAMILIES, family_of
from .families.family import Family
from .formula import MAX_DEGREE, Formula
from .text import fold_text
from .types import Label

Auto = Literal["auto"]
SolverName = Literal["closed_form", "gradient_descent", "coordinate_descent", "newton"]
if TYPE_CHECKING:
    type LossName = str
else:
    LossName = Literal[*FAMILIES]
PenaltyName = Literal["none", "ridge", "lasso", "elastic_net"]
Transform = Literal["none", "log"]
Season = Literal["weekday", "month"]
IntervalMethod = Literal["conformal", "prediction", "confidence"]
Range = tuple[float, float, str]
"""The least, the most, and the same in words."""

_ABOVE_ZERO, _BELOW_ONE = math.ulp(0.0), 1 - math.ulp(0.5)
_FRACTION = (_ABOVE_ZERO, _BELOW_ONE, "between 0 and 1, such as 0.9")
_NOT_NEGATIVE = (0, 1e100, "a number, 0 or more")
_ONLY_FOR_PLAIN_TERMS = (
    "fit_intercept penalty std_errors learning_rate max_iterations tolerance standardize".split()
)
_LOSSES_WITH_ERRORS = " or ".join(n for n, kind in FAMILIES.items() if kind.has_standard_errors)


class Unset(str):
    """A value that the caller did not give, and so that `terms: auto` or a table may overrule."""


def option[T](
    default: T, description: str, within: Range | None = None, *, or_one: bool = False
) -> T:
    """`or_one` is for a list that may also be given as its only item."""
    metadata = {"description": description, "within": within, "or_one": or_one}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Limits:
    terms: int = 2_000
    iterations: int = 1_000_000
    quantile_bytes: int = 2**30
    levels: int = 200_000
    effort: float = math.inf
    """Rows times terms squared, for a caller that would move a heavy fit elsewhere."""


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """How to fit. None leaves the choice to Slopewise."""

    terms: tuple[str, ...] = option(
        (),
        "auto for the best prediction; or terms such as log(price)*brand and smooth(size).",
        or_one=True,
    )
    increasing: tuple[str, ...] = option(
        (), "Features with which the prediction may only rise.", or_one=True
    )
    decreasing: tuple[str, ...] = option(
        (), "Features with which the prediction may only fall.", or_one=True
    )
    solver: Auto | SolverName = option("auto", "How the loss is minimised.")
    degree: int | Auto = option(
        1,
        "Powers of each number or date; auto tries 1 to 6.",
        (1, MAX_DEGREE, f"a whole number from 1 to {MAX_DEGREE}, or auto"),
    )
    extrapolate: Literal["polynomial", "tangent"] | None = option(
        None, "tangent continues curves straight beyond the data; the default with degree auto."
    )
    interactions: bool = option(False, "Also products of numbers, up to that total degree.")
    fit_intercept: bool = option(True, "Fit a constant term.")
    loss: LossName = option(
        Unset("squared"),
        "squared by default; huber resists outliers; logistic answers yes or no; poisson is for "
        "counts, gamma for costs, and tweedie for costs that are often 0.",
    )
    quantile: float | None = option(None, "For the quantile loss; 0.5 by default.", _FRACTION)
    power: float | None = option(
        None,
        "For the tweedie loss: the variance goes as the mean to this; 1.5 by default.",
        (1.0001, 1.9999, "between 1 and 2, which are the losses poisson and gamma"),
    )
    positive_label: Label | None = option(
        None, "For the logistic loss: the outcome whose probability is predicted."
    )
    penalty: PenaltyName = option("none", "Shrinks the coefficients, but never the intercept.")
    alpha: float | Auto | None = option(
        None, "The penalty's strength; auto, the default, validates it.", _NOT_NEGATIVE
    )
    l1_ratio: float | None = option(
        None, "The lasso's share of an elastic net; 0.5 by default.", (0, 1, "from 0 to 1")
    )
    target_transform: Transform | Auto = option(
        cast(Transform, Unset("none")),
        "none by default; log fits ln y, and predictions come back in y's units.",
    )
    folds: int = option(5, "Cross-validation folds; 0 for none.", (0, 1000, "0, or 2 to 1,000"))
    order_by: str | None = option(
        None, "The feature that gives time order, or none; by default, the only date feature."
    )
    seasonality: tuple[Season, ...] = option((), "Categories to derive from each date.")
    std_errors: Literal["classical", "hc3"] = option(
        "classical", "hc3 holds when the errors' spread varies."
    )
    learning_rate: float | None = option(
        None,
        "Take plain textbook gradient steps of this size.",
        (_ABOVE_ZERO, 1e100, "a number above 0"),
    )
    max_iterations: int | None = option(
        None,
        "Stop here, and keep the model even if unconverged.",
        (1, math.inf, "a whole number, 1 or more"),
    )
    tolerance: float | None = option(
        None, "How near the optimum counts as converged; 0 never stops early.", _NOT_NEGATIVE
    )
    standardize: bool = option(True, "false descends, and penalises, on the raw columns.")
    max_levels: int | None = option(
        None,
        "Keep only so many levels of a category, and pool the rest. By default all are kept.",
        (1, math.inf, "a whole number, 1 or more"),
    )
    missing: Literal["impute", "drop", "error"] = option("impute", "What a gap in a feature does.")

    def __post_init__(self) -> None:
        check_values(self)
        self._settle_unset()
        self._check_family_options()
        self._check_terms()
        for broken, detail in self._conflicts():
            if broken:
                raise bad_option(detail)
        solver, allowed = self.chosen_solver(), self._allowed_solvers()
        if solver not in allowed:
            raise bad_option(
                f"The solver {solver} cannot fit the {self.loss} loss with penalty "
                f"{self.penalty}. Use {' or '.join(allowed)}."
            )
        if self._needs_descent and solver != "gradient_descent":
            name = "standardize: false" if self.learning_rate is None else "learning_rate"
            remedy = "Use it, or leave it out" if "gradient_descent" in allowed else "Leave it out"
            raise bad_option(f"{name} needs the solver gradient_descent. {remedy}.")
        if self._tunes_iterations and solver == "closed_form":
            raise bad_option(
                "closed_form takes no steps, so max_iterations and tolerance cannot apply. "
                "Leave them out, or use the solver gradient_descent."
            )

    def _settle_unset(self) -> None:
        if isinstance(self.loss, Unset):
            object.__setattr__(self, "loss", Unset("huber") if self.is_automatic else "squared")
        if isinstance(self.target_transform, Unset):
            chooses = self.is_automatic and self.family.is_additive
            object.__setattr__(self, "target_transform", "auto" if chooses else "none")

    def _check_terms(self) -> None:
        if self.formula and (
            self.degree != 1 or self.interactions or self.extrapolate == "tangent"
        ):
            raise bad_option(
                "terms takes the place of degree, interactions and extrapolate. Leave those out, "
                "and name terms such as size^2, size*rooms or smooth(size)."
            )
        if not self.has_smoothing:
            return
        directions = self.directions
        if both := [name for name in self.increasing if directions[fold_text(name)] < 0]:
            raise bad_option(f"{quote(both[0])} is in both increasing and decreasing. Choose one.")
        if self.degree != 1:
            raise bad_option(
                "A polynomial cannot be held to one direction. Leave out degree, and use "
                "terms: auto, or a term such as smooth(size)."
            )
        for name, default, *_ in _declarations(FitOptions):
            if name in _ONLY_FOR_PLAIN_TERMS and getattr(self, name) != default:
                raise bad_option(
                    f"{name} cannot apply with increasing, decreasing, or the terms auto, smooth, "
                    "shrink and trend, which have their own way of fitting. Leave it out."
                )
        if self.solver not in ("auto", self._allowed_solvers()[0]):
            raise bad_option(f"The solver {self.solver} fits only plain terms. Leave it out.")

    def _check_family_options(self) -> None:
        for name in (name for kind in FAMILIES.values() for name in kind.option_names()):
            if getattr(self, name) is not None and name not in self.family.option_names():
                owners = [loss for loss, kind in FAMILIES.items() if name in kind.option_names()]
                raise bad_option(f"The option {name} needs loss: {' or '.join(owners)}.")

    def _conflicts(self) -> list[tuple[bool, str]]:
        family = self.family
        return [
            (self.folds == 1, "folds must be 0 for no validation, or 2 or more."),
            (
                not (self.folds or self.has_smoothing)
                and (self.chooses_shape or self.chooses_alpha),
                "An automatic degree, alpha or target_transform needs validation. "
                "Set folds to 2 or more, or give each a value.",
            ),
            (
                self.folds == 0 and self.order_by not in (None, "none"),
                "order_by only orders the folds, so it needs folds of 2 or more.",
            ),
            (
                self.interactions and self.degree == 1,
                "interactions adds products up to the total degree, so it needs degree 2 or more.",
            ),
            (
                self.alpha is not None and self.penalty == "none",
                "alpha needs a penalty: ridge, lasso or elastic_net.",
            ),
            (
                self.l1_ratio is not None and self.penalty != "elastic_net",
                "l1_ratio needs penalty: elastic_net.",
            ),
            (
                not family.is_smooth and self.penalty != "none",
                f"The {self.loss} loss takes no penalty. Use penalty: none, or loss: huber.",
            ),
            (
                family.has_labels and self.target_transform != "none",
                "A yes-or-no target has no logarithm. Use target_transform: none.",
            ),
            (
                not family.is_additive and self.target_transform != "none",
                f"The {self.loss} loss has a scale of its own. Use target_transform: none.",
            ),
            (
                self.std_errors == "hc3" and (self.penalised or not family.has_standard_errors),
                f"std_errors: hc3 needs the {_LOSSES_WITH_ERRORS} loss, with penalty: none.",
            ),
        ]

    @cached_property
    def family(self) -> Family:
        return family_of(self.loss, vars(self))

    @cached_property
    def formula(self) -> Formula | None:
        return Formula.parse(self.terms) if self.terms else None

    @property
    def is_automatic(self) -> bool:
        """Whether `terms` is just `auto`, which also settles the loss and the transform."""
        return self.formula is not None and not self.formula.terms

    @property
    def searches(self) -> bool:
        """Whether `auto` is among the terms."""
        return self.formula is not None and self.formula.auto

    @cached_property
    def has_smoothing(self) -> bool:
        """Whether it takes the fit in `core/additive`, as monotone features do too."""
        return bool(
            self.directions or (self.formula and (self.formula.auto or self.formula.smooth))
        )

    @property
    def directions(self) -> dict[str, int]:
        """By folded name: 1 for an increasing feature, and -1 for a decreasing one."""
        rising, falling = map(fold_text, self.increasing), map(fold_text, self.decreasing)
        return dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)

    def is_plain(self, name: str) -> bool:
        """Whether this feature is in any term that has coefficients."""
        return not self.formula or fold_text(name) in self.formula.plain_keys

    def is_bare(self, name: str) -> bool:
        """Whether this feature is a term just as it is."""
        return not self.formula or fold_text(name) in self.formula.bare_keys

    def _allowed_solvers(self, *, lasso: bool = False) -> list[SolverName]:
        """The fastest comes first."""
        if not self.family.is_quadratic:
            # Gradient descent takes the size of its steps from the bound on the curvature.
            bounded = self.family.most_curvature < math.inf
            return ["newton", "gradient_descent"] if bounded else ["newton"]
        iterative: list[SolverName] = ["coordinate_descent", "gradient_descent"]
        exact = self.penalty in ("none", "ridge") and not lasso
        return ["closed_form", *iterative] if exact else iterative

    @property
    def _needs_descent(self) -> bool:
        return self.learning_rate is not None or not (self.standardize or self.penalised)

    @property
    def descends(self) -> bool:
        """Whether only gradient descent will do, which needs every column in one dense matrix."""
        return self.chosen_solver() == "gradient_descent"

    @property
    def _tunes_iterations(self) -> bool:
        return self.max_iterations is not None or self.tolerance is not None

    def chosen_solver(self, *, lasso: bool = False) -> SolverName:
        """`lasso` is whether some term has one, whatever the option `penalty` is."""
        if self.solver != "auto":
            return self.solver
        fastest = self._allowed_solvers(lasso=lasso)[0]
        if self._needs_descent or (self._tunes_iterations and fastest == "closed_form"):
            return "gradient_descent" if self.family.most_curvature < math.inf else fastest
        return fastest

    @property
    def penalised(self) -> bool:
        return self.penalty != "none" and self.alpha != 0

    @property
    def strength(self) -> float:
        """Alpha, once it is a number."""
        return 0.0 if self.alpha is None or self.alpha == "auto" else self.alpha

    @property
    def l1_share(self) -> float:
        if self.penalty == "elastic_net":
            return 0.5 if self.l1_ratio is None else self.l1_ratio
        return float(self.penalty == "lasso")

    @property
    def chooses_shape(self) -> bool:
        return "auto" in (self.degree, self.target_transform)

    @property
    def chooses_alpha(self) -> bool:
        return self.penalty != "none" and self.alpha in (None, "auto")

    @property
    def expected_passes(self) -> int:
        return 4 if self.family.is_quadratic else 20

    def at_degree(self, degree: int) -> FitOptions:
        if degree == self.degree:
            return self
        return replace(self, degree=degree, interactions=self.interactions and degree > 1)

    def untransformed(self) -> FitOptions:
        return replace(self, target_transform="none")

    def for_refits(self) -> FitOptions:
        """Solvers that run to convergence agree, so folds are fitted by the fastest."""
        if self._needs_descent or self._tunes_iterations or self.solver == "auto":
            return self
        return replace(self, solver="auto")


@dataclass(frozen=True, kw_only=True)
class PredictOptions:
    interval: float | None = option(None, "Adds lower and upper, at this coverage.", _FRACTION)
    interval_method: Auto | IntervalMethod = option("auto", "How the interval is made.")
    explain: bool = option(False, "Adds each feature's contribution to each prediction.")
    estimate: Literal["median", "mean"] | None = option(
        None, "mean gives predictions that add up to totals; a log target's default is median."
    )
    unknown: Literal["error", "average", "skip"] = option(
        "error", "What an unseen level, or a gap where training had none, does; skip gives null."
    )
    warning_rows: int = option(
        10, "How many rows each warning lists.", (0, math.inf, "a whole number, 0 or more")
    )

    def __post_init__(self) -> None:
        check_values(self)
        if self.interval is None and self.interval_method != "auto":
            raise bad_option("interval_method needs an interval, such as 0.9.")


@dataclass(frozen=True, kw_only=True)
class ScoreOptions:
    by: str | None = option(None, "A column. Adds the same figures for each of its levels.")
    against: str | None = option(None, "Another model's id, to compare errors with, row by row.")


def check_values(options: Any) -> None:
    """Hold each option to its declared type and range."""
    for name, default, kind, within, or_one in _declarations(options.__class__):
        value = getattr(options, name)
        if value is default:
            continue
        if or_one and isinstance(value, str):
            value = [value]
        if isinstance(value, list):
            object.__setattr__(options, name, value := tuple(value))
        number = isinstance(value, Real)
        if not _is_a(value, kind) or (within and number and not within[0] <= value <= within[1]):
            raise wrong_value(name, kind, within, value)


def wrong_value(name: str, kind: Any, within: Range | None, value: object) -> InvalidInputError:
    wanted = within[2] if within else _describe(kind)
    return bad_option(f"{name} must be {wanted}, not {quote(value)}.")


@cache
def _declarations(options: Any) -> list[tuple[str, object, Any, Any, bool]]:
    return [
        (f.name, f.default, f.type, f.metadata["within"], f.metadata["or_one"])
        for f in fields(options)
    ]


def _is_a(value: object, kind: Any) -> bool:
    origin, members = get_origin(kind), get_args(kind)
    if origin is Literal:
        return isinstance(value, str) and value in members
    if origin is tuple:
        return isinstance(value, tuple) and all(_is_a(item, members[0]) for item in value)
    if members:
        return any(_is_a(value, member) for member in members)
    if kind in (int, float):
        return isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    return isinstance(value, kind)


def choices(kind: Any) -> list[str]:
    """The words that an option of this type takes."""
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return [word for member in get_args(kind) for word in choices(member)]


def _describe(kind: Any) -> str:
    words = choices(kind)
    if get_origin(kind) is tuple:
        items = "names" if kind == tuple[str, ...] else "texts or numbers"
        return f"a list of {listing(words) if words else items}"
    if words:
        return f"one of {listing(words)}"
    return "true or false" if bool in (kind, *get_args(kind)) else "text"
