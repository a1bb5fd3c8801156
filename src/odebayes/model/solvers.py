"""Chooses the solver for a model."""

from collections.abc import Callable, Sequence

import numpy as np
import sympy as sp

from odebayes.arguments import require_choice
from odebayes.errors import OdeBayesError
from odebayes.importing import late_import
from odebayes.model.affine import affine_form
from odebayes.model.cache import compiler
from odebayes.model.dynamics import Dynamics
from odebayes.model.exact import Exact
from odebayes.model.integrator import Course, Integrator
from odebayes.model.system import TIME

SOLVERS = ("auto", "cvodes", "exact")
# Matrix exponentials are dense, so beyond this many states CVODES is the quicker, at first for
# gradients and then for values too.
_MOST_EXACT_STATES = 24
# States times parameters. Below this, an adjoint saves too little to repay a second build.
_FEWEST_FOR_ADJOINT = 5000
# Twice an adjoint's work, in steps of one forward sensitivity: for each step, and each output time.
_ADJOINT_STEP, _ADJOINT_RESTART = 40, 1000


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


def allows_adjoint(dynamics: Dynamics, courses: Sequence[Course], moving: set[sp.Symbol]) -> bool:
    """`moving` holds the parameters that depend on an estimate."""
    fixed = {TIME, *dynamics.parameters} - moving
    still_jumps = all(
        event.trigger.free_symbols <= fixed and not event.assignments
        for _, event in dynamics.switched.events
    )
    ends = all(course.times[-1] < np.inf for course in courses)
    # A cluster node without a compiler may have only the forward form in its cache.
    return still_jumps and ends and compiler() is not None


def adjoint_pays(
    courses: Sequence[Course], directions: float, count_steps: Callable[[], float]
) -> bool:
    """For a gradient alone, where `directions` estimates reach a course."""
    states = np.mean([course.needed.sum() for course in courses])
    if directions <= _ADJOINT_STEP or states * directions < _FEWEST_FOR_ADJOINT:
        return False
    outputs = sum(len(course.times) for course in courses)
    return count_steps() * (directions - _ADJOINT_STEP) > _ADJOINT_RESTART * outputs


def integrator_for(
    dynamics: Dynamics, courses: Sequence[Course], level: int, solver: str
) -> Integrator:
    states = max(1, *(int(course.needed.sum()) for course in courses))
    if solves_exactly(dynamics, solver, states) and (form := affine_form(dynamics)):
        return Exact(form, courses)
    cvodes = late_import("odebayes.model.cvodes")
    return cvodes.Cvodes(cvodes.Engine(dynamics, courses), courses, level)
