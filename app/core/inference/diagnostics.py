"""The warnings of a training, and the relations that later rows are held to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.copies import copies_notice
from ..data.profile import Profile
from ..data.wild_values import wild_values
from ..errors import Notice, counted, listing, quote
from ..options import FitOptions
from ..selection.split import Split
from ..solvers.problem import Problem, Solution
from ..terms.design import Design
from ..types import Floats

RARE_ROWS = 5
_MOST_RELATIONS_NAMED = 30


@dataclass(frozen=True)
class Relation:
    column: int
    """The column that was dropped because of it."""
    combination: Floats
    """Of all the columns, such that it is zero on every training row."""


def find_relations(problem: Problem) -> tuple[Relation, ...]:
    """One for each column that others make up."""
    free = problem.decomposition
    if free is None or not len(free.dependent):
        return ()
    sizes = np.sqrt(problem.gram.mean_squares)
    recipes = free.combinations(problem.gram, free.dependent)
    relations = []
    for column, recipe in zip(free.dependent.tolist(), recipes.T, strict=True):
        combination: Floats = np.zeros(problem.design.width)
        matters = np.abs(recipe) * sizes[free.columns] > 1e-7 * sizes[column]
        combination[free.columns] = -recipe * matters
        combination[column] = 1
        relations.append(Relation(column, combination / sizes[column]))
    return tuple(relations)


def table_notices(
    split: Split, options: FitOptions, of_fit: Sequence[Notice], *, poor: bool
) -> tuple[Notice, ...]:
    """All of a training's warnings, among which are those of its fit."""
    profile, sample = split.profile, split.sample
    notices = [*wild_values(profile, sample, split.data, options.family), *profile.notices]
    if split.copies:
        notices.append(copies_notice(split.copies, len(sample), is_sampled=split.is_sampled))
    for feature in profile.features if options.has_smoothing else ():
        if feature.pooled:
            message = (
                f"{quote(feature.name)} has over {options.levels_kept:,} levels, so the rarest "
                f"share one effect, as {quote(feature.levels[-1])}. Raise max_levels to keep them."
            )
            notices.append(Notice("levels_pooled", message, feature.name))
    notices += of_fit
    if poor:
        advice = "" if options.formula else "a lower degree, penalty: ridge, or "
        message = (
            "This model predicts held-out rows worse than their mean does. "
            f"Try {advice}more telling features."
        )
        notices.append(Notice("poor_fit", message))
    return tuple(notices)


def plain_notices(
    problem: Problem, profile: Profile, relations: Sequence[Relation]
) -> list[Notice]:
    return _dropped_columns(problem, relations) + _rare_levels(problem.design, profile)


def solver_notices(solution: Solution) -> list[Notice]:
    message = (
        f"The solver stopped after {counted(solution.iterations, 'iteration')}, short of the "
        "best fit. Raise max_iterations, or leave it out."
    )
    return [] if solution.converged else [Notice("not_converged", message)]


def _dropped_columns(problem: Problem, relations: Sequence[Relation]) -> list[Notice]:
    columns, target, notices = problem.design.columns, problem.target, []

    def add(dropped: list[int], reason: str) -> None:
        if dropped:
            subject = listing([columns[index].name for index in dropped], 20)
            features = {columns[index].features[0] for index in dropped}
            message = f"Dropped {subject}, with coefficient 0: {reason}."
            only = features.pop() if len(features) == 1 else None
            notices.append(Notice("term_dropped", message, only))

    add(problem.constant.tolist(), "the same in every row")
    pure = (
        f"a few rows that all share one outcome, and so no finite {target.scale.units(target.name)}"
        ". With penalty: ridge, every term is kept"
    )
    add([c for c, dropped in problem.one_sided.items() if c == dropped], f"each has {pure}")
    for column, dropped in problem.one_sided.items():
        if column != dropped:
            add([dropped], f"pooled with {quote(columns[column].name)}, which has {pure}")
    for relation in relations[:_MOST_RELATIONS_NAMED]:
        involved = np.flatnonzero(relation.combination).tolist()
        others = [columns[index].name for index in involved if index != relation.column]
        others = [name for name in others if name != "intercept"] or others
        add([relation.column], f"a combination of {listing(others)}")
    add([r.column for r in relations[_MOST_RELATIONS_NAMED:]], "combinations of earlier terms")
    return notices


def _rare_levels(design: Design, profile: Profile) -> list[Notice]:
    """A penalty steadies a rare level, so only the terms without one are looked at."""
    free = {f.name for term, _ in design.level_spans if not term.penalty for f in term.features}
    notices = []
    for feature in (each for each in design.categories if each.name in free):
        counts = zip(feature.levels, profile.level_rows[feature.name], strict=False)
        if rare := [level for level, rows in counts if rows < RARE_ROWS]:
            message = (
                f"In {quote(feature.name)}, fewer than {RARE_ROWS} rows have {listing(rare, 5)}, "
                "so the effect is mostly noise. Use penalty: ridge to steady it."
            )
            notices.append(Notice("rare_level", message, feature.name))
    return notices
