"""The warnings of a training."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from ..data.copies import copies_notice
from ..data.profile import Profile
from ..data.wild_values import wild_values
from ..errors import Notice, counted, listing, quote
from ..families.scores import Statistics
from ..options import FitOptions
from ..selection.split import Split
from ..solvers.problem import Problem, Solution
from ..terms.design import Design
from .relations import Relation

RARE_ROWS = 5
_MOST_RELATIONS_NAMED = 30
_OVERDISPERSED, _FEW_CLUSTERS = 1.5, 10


def table_notices(
    split: Split, options: FitOptions, of_fit: Sequence[Notice], *, poor: bool
) -> tuple[Notice, ...]:
    """All of a training's warnings, among which are those of its fit."""
    profile, sample = split.profile, split.sample
    notices = [*wild_values(profile, sample, split.data, options.family), *profile.notices]
    if split.copies:
        notices.append(copies_notice(split.copies, len(sample), is_sampled=split.is_sampled))
    if 0 < profile.clusters < _FEW_CLUSTERS and options.family.has_standard_errors:
        message = (
            f"There are only {profile.clusters} clusters, so the standard errors may be far too "
            "small. They need some dozens."
        )
        notices.append(Notice("few_clusters", message, profile.schema.cluster))
    notices += of_fit
    if poor:
        advice = "" if options.formula else "penalty: ridge, or "
        advice = f"a lower degree, {advice}" if options.degree != 1 else advice
        if any(notice.code == "biased_total" for notice in of_fit):
            advice = f"the remedy for biased_total, {advice or 'or '}"
        message = (
            "This model predicts held-out rows worse than their mean does. "
            f"Try {advice}more telling features."
        )
        notices.append(Notice("poor_fit", message))
    return tuple(notices)


def plain_notices(
    problem: Problem, profile: Profile, relations: Sequence[Relation]
) -> list[Notice]:
    dropped = _dropped_columns(problem, relations)
    return dropped + _levels_set_aside(problem) + _rare_levels(problem.design, profile)


def solver_notices(problem: Problem, solution: Solution) -> list[Notice]:
    message = (
        f"The solver stopped after {counted(solution.iterations, 'iteration')}, short of the "
        "best fit. Raise max_iterations, or leave it out."
    )
    notices = [] if solution.converged else [Notice("not_converged", message)]
    if solution.endless:
        message = (
            f"{_named(problem.design, solution.endless)} can single out rows whose targets are all "
            "0, so such rows are priced at next to nothing. Use penalty: ridge to steady that."
        )
        notices.append(Notice("one_outcome", message))
    return notices


def dispersion_notices(problem: Problem, profile: Profile, statistics: Statistics) -> list[Notice]:
    """Counts often vary more than Poisson's do, and its standard errors then claim too much."""
    found, degrees = statistics.get("dispersion") or 0, statistics["df_residual"] or 0
    is_classical = problem.options.std_errors == "classical" and not profile.clusters
    if not (is_classical and problem.family.dispersion and degrees >= 1):
        return []
    if found < max(_OVERDISPERSED, 1 + 4 * math.sqrt(2 / degrees)):
        return []
    message = (
        f"The target varies {found:,.1f} times as much as the {problem.family.name} loss assumes, "
        f"so the standard errors are about {math.sqrt(found):,.1f} times too small. Use "
        "std_errors: hc3, or cluster. Predictions and their intervals are not harmed."
    )
    return [Notice("overdispersed", message)]


def _named(design: Design, columns: Sequence[int], most: int = 6) -> str:
    names = [design.column(index).name for index in columns[:most]]
    return listing(names + [""] * (len(columns) - len(names)), most)


def _levels_set_aside(problem: Problem) -> list[Notice]:
    notices, finding = [], "one outcome" if problem.target.labels else "a target of 0"
    for term, span in problem.design.spans if problem.aside else ():
        assert problem.aside is not None
        if columns := (span.start + np.flatnonzero(problem.aside.sides[span])).tolist():
            message = (
                f"Every row with {_named(problem.design, columns)} has {finding}, so the best "
                "coefficient is infinite. Each such level is instead moved from the average as far "
                "as its rows are evidence for, and has no standard error."
            )
            only = term.features[0].name if len(term.features) == 1 else None
            notices.append(Notice("one_outcome", message, only, total=len(columns)))
    return notices


def _dropped_columns(problem: Problem, relations: Sequence[Relation]) -> list[Notice]:
    design, target, notices = problem.design, problem.target, []

    def add(dropped: list[int], reason: str) -> None:
        if dropped:
            subject = _named(design, dropped, 20)
            features = {design.column(index).features[0] for index in {*dropped[:50], dropped[-1]}}
            message = f"Dropped {subject}, with coefficient 0: {reason}."
            only = features.pop() if len(features) == 1 else None
            notices.append(Notice("term_dropped", message, only))

    apart = " that has no level of one outcome" * bool(problem.aside)
    add(problem.constant.tolist(), f"the same in every row{apart}")
    pure = (
        f"a few rows that all share one outcome, and so no finite {target.scale.units(target.name)}"
        ". With penalty: ridge, every term is kept"
    )
    add([c for c, dropped in problem.one_sided.items() if c == dropped], f"each has {pure}")
    for column, dropped in problem.one_sided.items():
        if column != dropped:
            add([dropped], f"pooled with {quote(design.column(column).name)}, which has {pure}")
    if design.wide:
        for dropped_together, reason in _absorbed_columns(problem, relations):
            add(dropped_together, reason)
        return notices
    columns = design.columns
    for relation in relations[:_MOST_RELATIONS_NAMED]:
        involved = np.flatnonzero(relation.combination).tolist()
        others = [columns[index].name for index in involved if index != relation.column]
        others = [name for name in others if name != "intercept"] or others
        add([relation.column], f"a combination of {listing(others)}")
    add([r.column for r in relations[_MOST_RELATIONS_NAMED:]], "combinations of earlier terms")
    return notices


def _absorbed_columns(
    problem: Problem, relations: Sequence[Relation]
) -> Iterator[tuple[list[int], str]]:
    """The columns that each relation stands for, and the features that make them up."""
    design, spans = problem.design, problem.design.by_dimensions()
    dependent = problem.decomposition.dependent if problem.decomposition else np.empty(0, np.intp)
    for relation in {each.column: each for each in relations}.values():
        own = design.column(relation.column).features
        involved = (key for key, columns in spans.items() if relation.combination[columns].any())
        others = list(dict.fromkeys(d.feature for key in involved for d in key))
        columns = [
            c for key, each in spans.items() if tuple(d.feature for d in key) == own for c in each
        ]
        yield (
            np.intersect1d(dependent, [relation.column, *columns]).tolist(),
            f"it follows from {listing([name for name in others if name not in own] or others)}",
        )


def _rare_levels(design: Design, profile: Profile) -> list[Notice]:
    """A penalty steadies a rare level, so only the terms without one are looked at."""
    free = {f.name for term, _ in design.level_spans if not term.penalty for f in term.features}
    notices = []
    for feature in (each for each in design.categories if each.name in free):
        is_rare = profile.level_rows[feature.name] < RARE_ROWS
        if rare := list(compress(feature.levels, is_rare.tolist())):
            message = (
                f"In {quote(feature.name)}, fewer than {RARE_ROWS} rows have {listing(rare, 5)}, "
                "so the effect is mostly noise. To steady it, put it in shrink, or use "
                "penalty: ridge."
            )
            notices.append(Notice("rare_level", message, feature.name))
    return notices
