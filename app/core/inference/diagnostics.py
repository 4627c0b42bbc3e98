"""The warnings of a training, and the relations that later rows are held to."""

from dataclasses import dataclass

import numpy as np

from ..data.blocks import Floats
from ..data.profile import Profile
from ..errors import Notice, counted, listing, quote
from ..model import Relation
from ..solvers.problem import Problem, Solution

RARE_ROWS = 5
_MOST_RELATIONS_NAMED = 30


@dataclass(frozen=True)
class _Names:
    problem: Problem

    def of(self, term: int) -> str:
        return self.problem.design.catalogue[term].name

    def feature(self, term: int) -> str:
        design = self.problem.design
        return design.features[design.catalogue[term].features[0]].name


def find_relations(problem: Problem) -> list[Relation]:
    """For each term that others make up, the weights that give zero on every training row."""
    if problem.options.penalised or not len(problem.factor.dependent):
        return []
    factor, sizes = problem.factor, np.sqrt(problem.gram.mean_squares)
    combinations = factor.combinations(problem.gram, factor.dependent)
    relations = []
    for term, combination in zip(factor.dependent.tolist(), combinations.T, strict=True):
        weights: Floats = np.zeros(problem.design.width)
        matters = np.abs(combination) * sizes[factor.terms] > 1e-7 * sizes[term]
        weights[factor.terms] = -combination * matters
        weights[term] = 1
        relations.append(Relation(term, weights / sizes[term]))
    return relations


def training_notices(
    problem: Problem, profile: Profile, solution: Solution, relations: list[Relation], *, poor: bool
) -> list[Notice]:
    notices = [*profile.notices, *_dropped_terms(problem, relations)]
    if not problem.options.penalised:
        notices += _rare_levels(profile)
    if not solution.converged:
        message = (
            f"The solver stopped after {counted(solution.iterations, 'iteration')}, short of the "
            "best fit. Raise max_iterations, or leave it out."
        )
        notices.append(Notice("not_converged", message))
    if poor:
        message = (
            "This model predicts held-out rows worse than their mean does. Try a lower degree, "
            "penalty: ridge, or more telling features."
        )
        notices.append(Notice("poor_fit", message))
    return notices


def _dropped_terms(problem: Problem, relations: list[Relation]) -> list[Notice]:
    names, notices = _Names(problem), []

    def add(terms: list[int], reason: str) -> None:
        if terms:
            subject = listing([names.of(term) for term in terms], 20)
            features = {names.feature(term) for term in terms}
            message = f"Dropped {subject}, with coefficient 0: {reason}."
            only = features.pop() if len(features) == 1 else None
            notices.append(Notice("term_dropped", message, only))

    add(problem.constant.tolist(), "the same in every row")
    pure = "a few rows that all share one outcome, and so no finite log odds"
    remedy = "With penalty: ridge, every term is kept"
    themselves = [term for term, dropped in problem.one_sided.items() if term == dropped]
    add(themselves, f"each has {pure}. {remedy}")
    for term, dropped in problem.one_sided.items():
        if term != dropped:
            add([dropped], f"pooled with {quote(names.of(term))}, which has {pure}. {remedy}")
    for relation in relations[:_MOST_RELATIONS_NAMED]:
        involved = np.flatnonzero(relation.weights).tolist()
        others = [names.of(term) for term in involved if term != relation.term]
        others = [name for name in others if name != "intercept"] or others
        add([relation.term], f"a combination of {listing(others)}")
    add([r.term for r in relations[_MOST_RELATIONS_NAMED:]], "combinations of earlier terms")
    return notices


def _rare_levels(profile: Profile) -> list[Notice]:
    notices = []
    for feature in profile.features:
        counts = profile.level_rows.get(feature.name, ())
        rare = [
            level for level, rows in zip(feature.levels, counts, strict=False) if rows < RARE_ROWS
        ]
        if rare:
            message = (
                f"In {quote(feature.name)}, fewer than {RARE_ROWS} rows have {listing(rare, 5)}, "
                "so the effect is mostly noise. Use penalty: ridge to steady it."
            )
            notices.append(Notice("rare_level", message, feature.name))
    return notices
