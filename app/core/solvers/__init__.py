"""Each solver turns a problem and a run of alphas into one solution for each."""

from collections.abc import Callable, Iterator, Sequence

from ..errors import FitError, counted
from ..options import SolverName
from .closed_form import closed_form
from .coordinate_descent import coordinate_descent
from .gradient_descent import gradient_descent
from .interior_point import interior_point
from .newton import newton
from .problem import Problem, Solution

_SOLVERS: dict[SolverName, Callable[[Problem, Sequence[float]], Iterator[Solution]]] = {
    "closed_form": closed_form,
    "coordinate_descent": coordinate_descent,
    "gradient_descent": gradient_descent,
    "newton": newton,
}


def solve(problem: Problem, alphas: Sequence[float]) -> Iterator[Solution]:
    """Each alpha is for the terms that leave theirs open.

    Give the strongest first, since each solution is where the next one starts.
    """
    options, name = problem.options, problem.solver
    solver = _SOLVERS[name] if problem.family.is_smooth else interior_point
    for solution in solver(problem, alphas):
        if not solution.converged and options.max_iterations is None:
            raise FitError(
                f"{name} had not converged after "
                f"{counted(solution.iterations, 'iteration')}. Leave the solver and its settings "
                "to be chosen, lower the degree, add a ridge penalty, or set max_iterations to "
                "keep the model as far as it gets.",
                "not_converged",
            )
        yield solution
