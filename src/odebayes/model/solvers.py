"""Chooses the solver for a model."""

from collections.abc import Sequence

from odebayes.model.dynamics import Dynamics
from odebayes.model.integrator import Course, Integrator


def integrator_for(
    dynamics: Dynamics, courses: Sequence[Course], level: int, solver: str
) -> Integrator:
    from odebayes.model.cvodes import Cvodes

    return Cvodes(dynamics, courses, level)
