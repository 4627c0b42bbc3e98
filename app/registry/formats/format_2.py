"""Stored format 2, which is also the export.

The columns of a model are its intercept's and then each term's, in order. `relations` and
`uncertainty` count them so.
"""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np

VERSION = 2
Array = np.ndarray[Any, Any]
"""Of floats. In JSON it is a list of numbers, or of such lists."""
_Label = bool | int | float | str


class _Part(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class _Feature(_Part, kw_only=True, tag_field="type"):
    name: str
    has_gaps: bool


class Number(_Feature, kw_only=True, tag="number"):
    min: float
    max: float
    mean: float


class Date(Number, kw_only=True, tag="date"):
    """In days since 1970-01-01."""


class Category(_Feature, kw_only=True, tag="category"):
    levels: tuple[str, ...]
    pooled: bool
    """Whether the last level stands for every one that is not listed."""


Feature = Number | Date | Category


class Penalty(_Part, kw_only=True):
    alpha: float
    l1_ratio: float
    standardize: bool


class AnyTerm(_Part, kw_only=True, tag_field="kind"):
    features: Annotated[list[str], msgspec.Meta(min_length=1)]
    penalty: Penalty | None
    beta: Array
    """The coefficient of each of its columns."""
    means: Array
    """Each column's mean over the training rows."""


class Polynomial(AnyTerm, kw_only=True, tag="polynomial"):
    """Monomials of (x - centre) * scale: by degree, and within one in the order of `features`."""

    degree: Annotated[int, msgspec.Meta(ge=1, le=20)]
    interactions: bool
    centre: tuple[float, ...]
    scale: tuple[float, ...]
    tangent_beyond: tuple[tuple[float, float], ...] | None


class Product(AnyTerm, kw_only=True, tag="product"):
    """Of powers of numbers or of their logarithms, and of each level but a category's first."""

    logs: tuple[bool, ...]
    powers: tuple[int, ...]
    shares: tuple[tuple[float, ...], ...]
    """For each category, of the rows at each level."""


class Gaps(AnyTerm, kw_only=True, tag="gaps"):
    """A column for each feature, which is 1 where that is missing."""


class Categorical(AnyTerm, kw_only=True, tag="categorical"):
    """A column for each level, and then one for a gap if the feature has gaps."""


class Seasonal(AnyTerm, kw_only=True, tag="seasonal"):
    """A column for each weekday from Monday, or for each month from January."""

    season: Literal["weekday", "month"]


Term = Polynomial | Product | Gaps | Categorical | Seasonal


class Axis(_Part, kw_only=True):
    """Its places are its knots, levels or seasons, and then one for a gap if there were any.

    Hours are 25 knots, from midnight to midnight.
    """

    feature: str
    season: Literal["hour", "weekday", "month"] | None
    knots: Array
    shares: Array
    """Of the training rows, at each place. An unseen level is that mixture."""


class Smooth(_Part, kw_only=True):
    """A value for each place of one axis, or for each pair of places of two."""

    kind: Literal["smooth", "shrink", "trend"]
    axes: Annotated[list[Annotated[int, msgspec.Meta(ge=0)]], msgspec.Meta(min_length=1)]
    """By their order in the list of them."""
    values: Array
    degrees_of_freedom: float
    variances: Array | None
    slopes: tuple[float, float]
    """Below a curve's first knot, and above its last."""
    drift: Array | None
    """At each knot of a trend, the standard deviation that a forecast gains."""


class Spread(_Part, kw_only=True):
    """For each level on a category's axis, the factor by which intervals are wider."""

    axis: Annotated[int, msgspec.Meta(ge=0)]
    factors: Array


class Smoothing(_Part, kw_only=True):
    axes: list[Axis]
    terms: list[Smooth]
    limits: tuple[float | None, float | None]
    """The least and the greatest prediction, on the scale of the fit."""
    leverage_rate: Annotated[float, msgspec.Meta(ge=0)]
    spread: Spread | None


class Target(_Part, kw_only=True):
    name: str
    min: float
    max: float
    mean: float
    link: str
    labels: tuple[_Label, _Label] | None
    ceiling: float | None
    room: Annotated[float, msgspec.Meta(gt=0)] | None = None
    smearing: float
    lift: float
    exposure: str | None = None
    is_count: bool = False


class LevelUncertainty(_Part, kw_only=True):
    """For each level of the wide terms."""

    shifts: Array
    squares: Array


class Uncertainty(_Part, kw_only=True):
    root: Array
    """With a row for each column, but for those of wide terms."""
    sigma: float | None
    degrees: int | float | None
    dispersion: Annotated[float, msgspec.Meta(ge=0)] | None = None
    levels: LevelUncertainty | None = None


class LevelTable(_Part, kw_only=True):
    """The wide terms' standard errors, or -1, and their levels that have no coefficient."""

    errors: Array
    references: tuple[int, ...]


class Conformal(_Part, kw_only=True):
    knots: Array
    spreads: Array
    scores: Array


class Relation(_Part, kw_only=True):
    column: int
    combination: Array


class Notice(_Part, kw_only=True):
    code: str
    message: str
    feature: str | None
    total: int | None = None


class Effect(_Part, kw_only=True):
    column: str
    size: float
    margin: float | None


class TermSummary(_Part, kw_only=True):
    term: str
    features: tuple[str, ...]
    degrees_of_freedom: float


class Importance(_Part, kw_only=True):
    dimensions: tuple[tuple[str, str | None], ...]
    """Each is a feature, with one of its seasons or none."""
    size: Annotated[float, msgspec.Meta(ge=0)]


class Points(_Part, kw_only=True):
    x: Array | None
    y: Array
    fitted: Array
    worst: Points | None = None
    latest: Points | None = None


class Style(_Part, kw_only=True, omit_defaults=True):
    """How a column's cells are read."""

    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    unit: Annotated[str, msgspec.Meta(min_length=1, max_length=400)] | None = None
    notation: (
        Literal["magnitudes", "duration", "minutes:seconds", "dotted times", "year first"] | None
    ) = None
    digits: Annotated[str, msgspec.Meta(pattern=r"^(serial|(%[YymdHMS]){1,6})\Z")] | None = None
    date_format: str | None = None
    last_year: Annotated[int, msgspec.Meta(ge=1_900, le=9_999)]


class Table(_Part, kw_only=True):
    """How the training table was read."""

    options: dict[str, str | bool | list[str]]
    edition: Literal[1, 2]
    """Of the rules for cells. Models of format 1 were trained under the first."""
    na_values: Annotated[tuple[str, ...], msgspec.Meta(max_length=100)]
    last_year: Annotated[int, msgspec.Meta(ge=1_900, le=9_999)]
    columns: dict[str, Style]
    """By folded name, those that have a style of their own. `Y` is a target given as a list."""


class Options(_Part, kw_only=True):
    """The fitting options. A later one needs a default: what a document without it meant."""

    solver: str
    degree: int
    extrapolate: str | None
    interactions: bool
    fit_intercept: bool
    loss: str
    quantile: float | None
    positive_label: _Label | None
    penalty: str
    alpha: float | None
    l1_ratio: float | None
    target_transform: str
    folds: int
    order_by: str | None
    seasonality: tuple[str, ...]
    std_errors: str
    learning_rate: float | None
    max_iterations: int | None
    tolerance: float | None
    standardize: bool
    max_levels: int | None
    missing: str
    terms: tuple[str, ...] = ()
    increasing: tuple[str, ...] = ()
    decreasing: tuple[str, ...] = ()
    power: float | None = None


class Bins(_Part, kw_only=True):
    """A category is binned by its codes."""

    edges: Array
    counts: Array
    """Below the first edge, between each two, and from the last one up."""
    gaps: Annotated[float, msgspec.Meta(ge=0)]


class Errors(_Part, kw_only=True):
    fitted: Annotated[float, msgspec.Meta(ge=0)]
    held_out: Annotated[float, msgspec.Meta(ge=0)]
    uncertainty: Annotated[float, msgspec.Meta(ge=0)]
    agreement: float | None
    rows: Annotated[int, msgspec.Meta(ge=1, le=2**53)]


class Baseline(_Part, kw_only=True):
    """Of a sample of the training rows: what drift and the next version are measured against."""

    features: list[Bins]
    prediction: Bins
    clocks: tuple[str, ...]
    errors: Errors | None
    distinct_rows: Annotated[int, msgspec.Meta(ge=1, le=2**53)]


class Data(_Part, kw_only=True, omit_defaults=True):
    sha256: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]
    bytes: Annotated[int, msgspec.Meta(ge=0)]
    files: Annotated[
        list[Annotated[str, msgspec.Meta(max_length=255)]], msgspec.Meta(max_length=100)
    ]
    file_count: int | None = None


class Document(_Part, kw_only=True):
    format: str
    format_version: int
    name: str
    table: Table
    options: Options
    target: Target
    features: list[Feature]
    intercept: float
    terms: list[Term]
    wide: Annotated[int, msgspec.Meta(ge=0)] = 0
    """How many of the last terms are categories whose levels `metrics` does not list."""
    level_table: LevelTable | None = None
    smoothing: Smoothing | None = None
    uncertainty: Uncertainty
    conformal: Conformal | None
    relations: list[Relation]
    metrics: dict[str, Any]
    """As the API gives them, under keys that its contract fixes."""
    warnings: list[Notice]
    effects: list[Effect]
    summary: list[TermSummary] = []
    importances: list[Importance] = []
    points: Points | None
    carried: dict[str, list[tuple[str | None, float]]] = {}
    """By feature, levels that only earlier versions saw, and what each adds to the average.

    Null stands for a gap, and an empty text for any level.
    """
    baseline: Baseline | None = None
    note: Annotated[str, msgspec.Meta(max_length=1_000)] | None = None
    data: Data | None = None
    asked: dict[str, _Label | list[_Label]] | None = None
    """The options of its training, as they were given."""
