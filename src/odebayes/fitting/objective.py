"""What a fit minimises: minus the log of likelihood times the priors as declared."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from odebayes.arrays import Floats

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.problem.space import ParameterSpace


class Point(NamedTuple):
    x: Floats
    states: Floats
    objective: float  # inf where the solver fails
    log_likelihood: float


class Quadratic(NamedTuple):
    gradient: Floats
    hessian: Floats  # Gauss-Newton, so never indefinite


@dataclass(frozen=True)
class Objective:
    problem: "Problem"
    use_prior: bool = True

    def at(self, x: Floats, states: Floats | None = None) -> Point:
        """Solves the ODEs unless `states` are given."""
        if states is None:
            states = self.problem.solve(x)
        log_likelihood = float(self.problem.log_likelihood_terms(x, states).sum())
        objective = -log_likelihood
        if self.use_prior:
            objective -= float(self.problem.space.log_declared_prior(x))
        return Point(x, states, objective if np.isfinite(objective) else np.inf, log_likelihood)

    def quadratic(self, point: Point, sensitivities: Floats | None = None) -> Quadratic:
        """Without `sensitivities`, only the observation parameters' entries are right."""
        fit = self.problem.linearize(point.x, point.states, sensitivities, expected=False)
        if not self.use_prior:
            return Quadratic(-fit.gradient, fit.fisher)
        return with_priors(self.problem.space, point.x, fit.gradient, fit.fisher)


def with_priors(space: "ParameterSpace", x: Floats, gradient: Floats, fisher: Floats) -> Quadratic:
    """From the log likelihood's derivatives, at one point or at a batch."""
    slope, curvature = space.penalty_derivatives(x)
    diagonal = np.where(np.eye(len(space), dtype=bool), curvature[..., None], 0.0)
    return Quadratic(slope - gradient, fisher + diagonal)
