"""The shapes of answers that are put together in this layer or written straight to bytes."""

from typing import Literal, NotRequired, TypedDict

from ..core.inference.metrics import Metrics
from ..core.inference.scoring import NewScores
from ..core.options import IntervalMethod
from ..core.types import Label
from ..problems import Problem, problem_of
from ..registry.description import ModelView, WarningView
from ..registry.jobs import Job, State


class ModelList(TypedDict):
    models: list[ModelView]
    total: int


class VersionList(TypedDict):
    versions: list[ModelView]
    total: int


class Explanation(TypedDict):
    baseline: float
    contributions: dict[str, float]
    base: NotRequired[float]
    multipliers: NotRequired[dict[str, float]]
    """For counts and costs. With `base`, their product is the prediction."""


class Predictions(TypedDict):
    model: str
    predictions: list[float | None]
    """Null only for a row that `unknown: skip` has left without one."""
    labels: NotRequired[list[Label | None]]
    lower: NotRequired[list[float | None]]
    upper: NotRequired[list[float | None]]
    interval_method: NotRequired[IntervalMethod]
    explanations: NotRequired[list[Explanation | None]]
    warnings: list[WarningView]


class _OfModel(TypedDict):
    model: str


class ModelMetrics(_OfModel, Metrics):
    """How good the fit is."""


class ModelScores(_OfModel, NewScores):
    groups: NotRequired[dict[str, NewScores]]
    """With `by`, for each of that column's levels."""
    warnings: list[WarningView]


class JobView(TypedDict):
    id: str
    state: State
    progress: float
    model: str | None
    error: Problem | None


def job_view(job: Job) -> JobView:
    error = problem_of(job.error) if job.error else None
    return JobView(id=job.id, state=job.state, progress=job.progress, model=job.model, error=error)


class Health(TypedDict):
    status: Literal["ok"]
    database: NotRequired[Literal["up", "away"]]
