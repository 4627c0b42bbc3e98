"""Puts a model's readings and arithmetic together, as one SELECT."""

from collections.abc import Iterator

from sqlglot import exp

from ..core.data.features import Feature
from ..core.errors import InvalidInputError
from ..core.expression import cell
from ..core.model import Model
from ..core.options import PredictOptions
from ..core.predict.expression import prediction_expression
from ..core.predict.predictor import check_exposure
from ..core.text import fold_text
from ..registry.document import Document
from .arithmetic import Arithmetic
from .dialects import DIALECTS, Dialect
from .levels import carried_shift, read_levels
from .numbers import Reading, read_number
from .options import SqlOptions
from .syntax import case, chain, fill, name

_EXPOSURE = "\0exposure"


def write_sql(document: Document, identity: str, options: SqlOptions) -> str:
    """`identity` is the model's id or name, which holds nothing that could end a comment."""
    model, dialect = document.model, DIALECTS[options.dialect]()
    model.predictor.check(PredictOptions(estimate=options.estimate))
    exposure = _exposure(model, options)
    offsets = [carried_shift(each) for each in model.design.categories if each.carried]
    offsets += [cell(_EXPOSURE).apply("ln")] if exposure else []
    expression = prediction_expression(model.parameters, offsets, options.estimate)

    readings = dict(_readings(dialect, document, options, max(expression.degree, 1)))
    if exposure:
        style = document.styles.of(fold_text(model.target.exposure or "")).as_type("number")
        readings[_EXPOSURE] = read_number(dialect, exposure, style, fills_gaps=True, degree=1)
    cells = {key: reading.value for key, reading in readings.items()}
    refusals = [each.is_refused for each in readings.values() if each.is_refused]
    refusals += [fill(":x <= 0", x=cells[feature.name]) for feature in model.design.logged]
    value = fill("CAST(:x AS DOUBLE)", x=Arithmetic(dialect, cells, expression).write(expression))
    result = case([(chain(exp.Or, refusals), exp.Null())], value)

    steps = dialect.steps.leading_to(result)
    _check_width(dialect, max((len(s.made) + len(s.passed_on) for s in steps), default=0))
    parts = reversed((options.table or document.name).split("."))
    table = exp.Table(**dict(zip(("this", "db", "catalog"), map(name, parts), strict=False)))
    return _heading(identity, dialect) + dialect.select(table, steps, result)


def _readings(
    dialect: Dialect, document: Document, options: SqlOptions, degree: int
) -> Iterator[tuple[str, Reading]]:
    """By the names of the expression's cells."""
    takes_average = options.unknown == "average"
    for feature in document.model.features:
        style = document.styles.of_feature(feature.name, feature.type)
        if feature.type == "category":
            yield from read_levels(dialect, feature, style, takes_average=takes_average).items()
        else:
            fills = takes_average or None in feature.carried
            reading = read_number(dialect, feature, style, fills_gaps=fills, degree=degree)
            yield feature.name, reading


def _exposure(model: Model, options: SqlOptions) -> Feature | None:
    """As a feature whose gaps are filled with one unit."""
    if options.exposure == "none":
        return None
    if options.exposure:
        check_exposure(model.target)
    column = options.exposure or model.target.exposure
    return Feature(column, "number", 0, mean=1.0) if column else None


def _check_width(dialect: Dialect, columns: int) -> None:
    if columns > dialect.most_columns:
        raise InvalidInputError(
            f"This model is too large for {dialect.title}: its SQL would need {columns:,} columns "
            f"at once, and the limit there is {dialect.most_columns:,}. Use the dialect duckdb, or "
            "train with fewer features or a lower degree.",
            "too_large_for_dialect",
        )


def _heading(identity: str, dialect: Dialect) -> str:
    return (
        f"-- Adds the column prediction, by the Slopewise model {identity}, in {dialect.title}.\n"
        "-- It expects typed columns, named as the model's features: numbers as numbers with no\n"
        f"-- unit, dates as {dialect.date_types}, and gaps as NULL.\n"
        "-- A row that the service would refuse gets NULL.\n"
    )
