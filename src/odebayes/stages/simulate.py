"""Simulates an SBML model on its own."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import sympy as sp
from numpy.typing import ArrayLike

from odebayes.arguments import as_list
from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.model.algebra import number
from odebayes.model.integrator import Accuracy
from odebayes.model.sbml import read_sbml
from odebayes.model.system import System
from odebayes.problem.definition import Definition, Observable, Period
from odebayes.problem.loading import Source, read_model
from odebayes.problem.observation import Observation
from odebayes.problem.plan import Plan
from odebayes.problem.simulator import Simulator

# Relative to each state's own size. The first at which the solver gets through is used.
_TOLERANCES = (1e-11, 1e-9, 1e-7)


def simulate(
    model: Source,
    times: ArrayLike,
    *,
    variables: Sequence[str] | None = None,
    amounts: Sequence[str] | None = None,
    values: Mapping[str, float] | None = None,
    solver: str = "auto",
) -> pd.DataFrame:
    """A table with the time, then a column for each species, from a start at time zero.

    `variables` picks the columns from species, parameters, compartments and reactions. Species are
    concentrations, unless listed in `amounts`. `values` replaces parameters and start values. A
    time of inf is the steady state.
    """
    system = read_sbml(*read_model(model))
    moments = _checked(times)
    names = as_list(variables) if variables is not None else _default_variables(system)
    as_amounts = {_find(system, name) for name in as_list(amounts if amounts is not None else ())}
    formulas = [_column(system, _find(system, name), as_amounts) for name in names]
    presets = {_settable(system, name): number(value) for name, value in (values or {}).items()}
    table = _solve(system, presets, formulas, moments, solver)
    return pd.DataFrame(np.column_stack([moments, table.T]), columns=["time", *names])


def _checked(times: ArrayLike) -> Floats:
    try:
        moments = np.atleast_1d(np.asarray(times, dtype=float))
    except (TypeError, ValueError):
        moments = np.empty(0)
    if moments.ndim > 1 or not len(moments) or not (moments >= 0).all():
        raise OdeBayesError("The times must be a list of numbers, none of them below zero.")
    return moments


def _default_variables(system: System) -> list[str]:
    """A model without species has its equations in rules for parameters."""
    changing = system.amounts or [*system.states, *system.rules] or system.constants
    return [s.name for s in changing if s.name.isidentifier()]


def _find(system: System, name: str) -> sp.Symbol:
    known = {**system.symbols, **system.local}
    if name not in known:
        raise OdeBayesError(
            f"{system.source}: {name!r} is not in the model.{did_you_mean(name, known)}"
        )
    return known[name]


def _settable(system: System, name: str) -> sp.Symbol:
    if system.holder(target := _find(system, name)) is None:
        raise OdeBayesError(f"{system.source}: {name} follows a rule, so it cannot be set.")
    return target


def _column(system: System, variable: sp.Symbol, as_amounts: set[sp.Symbol]) -> sp.Expr:
    if variable not in system.amounts:
        return variable
    amount, size = system.amounts[variable], system.sizes[variable]
    if variable in as_amounts or (size in system.unset and amount == variable):
        return amount
    return amount / system.rules.get(size, size)


def _solve(
    system: System, presets: dict, formulas: list[sp.Expr], times: Floats, solver: str
) -> Floats:
    """(formulas, times). The same path as a likelihood takes, with nothing estimated."""
    observables = {str(i): Observable(str(i), "", f, sp.S.One) for i, f in enumerate(formulas)}
    rows = pd.MultiIndex.from_product([observables, times], names=["observable", "time"]).to_frame(
        index=False
    )
    rows = rows.assign(experiment="", value=np.nan, overrides=[()] * len(rows))
    definition = Definition(system, (), observables, {"": (Period(0.0, presets),)}, rows)
    plan = Plan(definition)
    simulator, estimates = Simulator(plan, solver), np.empty((1, 0))
    with np.errstate(all="ignore"):
        for rtol in _TOLERANCES:
            states = simulator.solve(estimates, Accuracy(rtol))
            if not np.isnan(states).any():
                means, _ = Observation(definition, plan, simulator)(estimates, states)
                return means.reshape(len(formulas), len(times))
    goal = "a steady state" if np.inf in times else f"time {times.max():g}"
    raise OdeBayesError(
        f"{system.source}: the solver did not reach {goal}. A value may grow without bound, or a "
        "rate may be undefined, as in 0/0. Check the start values, or try an earlier time."
    )
