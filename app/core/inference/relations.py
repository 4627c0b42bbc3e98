"""The relations for which columns were dropped, and which later rows are held to."""

from dataclasses import dataclass

import numpy as np

from ..linalg.elimination import Elimination, components
from ..solvers.problem import Problem
from ..types import Floats


@dataclass(frozen=True)
class Relation:
    column: int
    """The column that was dropped because of it."""
    combination: Floats
    """Of all the columns, such that it is zero on every training row."""


def find_relations(problem: Problem) -> tuple[Relation, ...]:
    """One for each column that others make up; with absorbed levels, one for each feature."""
    free = problem.decomposition
    if free is None or not len(free.dependent):
        return ()
    gram, dependent = problem.gram, free.dependent[free.dependent < problem.gram.corner]
    sizes = np.sqrt(gram.mean_squares)
    recipes = free.combinations(gram, dependent).T if len(dependent) else ()
    relations = []
    for column, recipe in zip(dependent.tolist(), recipes, strict=True):
        combination: Floats = np.zeros(gram.corner)
        matters = np.abs(recipe) * sizes[free.columns] > 1e-7 * sizes[column]
        combination[free.columns] = -recipe * matters
        combination[column] = 1
        relations.append(Relation(column, combination / sizes[column]))
    if free.elimination is None:
        return tuple(relations)
    between = _between_categories(problem, free.dependent[len(dependent) :] - gram.corner)
    return (*_by_feature(problem, relations, free.elimination), *between)


def _by_feature(problem: Problem, relations: list[Relation], levels: Elimination) -> list[Relation]:
    """Each has a number for every level. Added with unlike factors, several break if one does."""
    merged: dict[tuple[str, ...], list[Relation]] = {}
    for relation in relations:
        merged.setdefault(problem.design.column(relation.column).features, []).append(relation)
    found = []
    for same in merged.values():
        head = np.log(np.arange(len(same)) + 3) @ [each.combination for each in same]
        tail = -levels.means_times(head).round(7) + 0.0
        found.append(Relation(same[0].column, np.append(head, tail)))
    return found


def _between_categories(problem: Problem, redundant: np.ndarray) -> list[Relation]:
    """A row must take both its levels from one of the parts that the training rows connect."""
    levels, relations = problem.gram.absorbed, []
    assert levels is not None
    for place, group in enumerate(levels.groups):
        dropped = redundant[(group.start <= redundant) & (redundant < group.stop)]
        for wider in levels.groups[place + 1 :] if len(dropped) else ():
            own, other = components(levels, group, wider)
            if own.any():
                combination = np.zeros(problem.design.width)
                tail = combination[problem.gram.corner :]
                tail[group], tail[wider] = own, -other
                relations.append(Relation(problem.gram.corner + int(dropped[0]), combination))
    return relations
