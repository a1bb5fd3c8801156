"""Chooses the solver for a model."""

from collections.abc import Sequence

from odebayes.arguments import require_choice
from odebayes.errors import OdeBayesError
from odebayes.importing import late_import
from odebayes.model.affine import affine_form
from odebayes.model.dynamics import Dynamics
from odebayes.model.exact import Exact
from odebayes.model.integrator import Course, Integrator

SOLVERS = ("auto", "cvodes", "exact")
# Matrix exponentials are dense, so beyond this many states CVODES is the quicker, at first for
# gradients and then for values too.
_MOST_EXACT_STATES = 24


def solves_exactly(dynamics: Dynamics, solver: str, states: int) -> bool:
    """`states` is the most that one course needs."""
    require_choice("solver", solver, SOLVERS)
    if not states:
        return True
    if solver == "cvodes" or (solver == "auto" and states > _MOST_EXACT_STATES):
        return False
    linear = affine_form(dynamics) is not None
    if solver == "exact" and not linear:
        raise OdeBayesError(
            f"{dynamics.source}: solver='exact' needs rates that are linear in the states, with "
            "no events and no dependence on time. Use solver='auto'."
        )
    return linear


def integrator_for(
    dynamics: Dynamics, courses: Sequence[Course], level: int, solver: str
) -> Integrator:
    states = max(1, *(int(course.needed.sum()) for course in courses))
    if solves_exactly(dynamics, solver, states) and (form := affine_form(dynamics)):
        return Exact(form, courses)
    return late_import("odebayes.model.cvodes").Cvodes(dynamics, courses, level)
