"""Hands Dynamics to AMICI, which writes the C++.

CVODES gets one absolute tolerance from AMICI, so the equations are made dimensionless: each state
and parameter is a scale, set for each solve, times a number near one.
"""

from pathlib import Path

import sympy as sp
from amici._symbolic import DEModel, DifferentialState, Event, FixedParameter, FreeParameter
from amici.exporters.sundials.de_export import DEExporter
from amici.importers.utils import amici_time_symbol

from odebayes.errors import OdeBayesError
from odebayes.model.dynamics import Dynamics
from odebayes.model.system import TIME, symbol

_REWRITES = {
    sp.tan: lambda a: sp.sin(a) / sp.cos(a),
    sp.cot: lambda a: sp.cos(a) / sp.sin(a),
    sp.sec: lambda a: 1 / sp.cos(a),
    sp.csc: lambda a: 1 / sp.sin(a),
    sp.coth: lambda a: 1 / sp.tanh(a),
    sp.sech: lambda a: 1 / sp.cosh(a),
    sp.csch: lambda a: 1 / sp.sinh(a),
    sp.asec: lambda a: sp.acos(1 / a),
    sp.acsc: lambda a: sp.asin(1 / a),
    sp.acot: lambda a: sp.atan(1 / a),
    sp.asech: lambda a: sp.acosh(1 / a),
    sp.acsch: lambda a: sp.asinh(1 / a),
    sp.acoth: lambda a: sp.atanh(1 / a),
}
_UNSUPPORTED = (sp.floor, sp.ceiling, sp.gamma)


def write_sources(dynamics: Dynamics, name: str, folder: Path) -> None:
    """The free parameters are the scaled ones and a last, idle one for start values' sensitivities.

    The fixed parameters are the states' scales, their inverses, and the parameters' scales.
    """
    scales, inverses = (
        {state: symbol(f"{prefix}_{state.name}") for state in dynamics.states}
        for prefix in ("scale", "inverse")
    )
    parameter_scales = {q: symbol(f"scale_{q.name}") for q in dynamics.parameters}
    scaled = {s: scale * s for s, scale in (scales | parameter_scales).items()}
    scaled[TIME] = amici_time_symbol
    parameters = set(dynamics.parameters)

    def prepare(formula: sp.Expr) -> sp.Expr:
        for found in formula.atoms(*_UNSUPPORTED):
            function = "factorial" if found.func is sp.gamma else found.func
            raise OdeBayesError(
                f"{dynamics.source}: {function} of time or of a changing quantity is not supported "
                "in rates or events. Use piecewise or an event."
            )
        formula = formula.replace(
            lambda part: part.func in _REWRITES, lambda part: _REWRITES[part.func](*part.args)
        )
        formula = formula.replace(sp.Piecewise, lambda *pieces: _steps(pieces, parameters))
        return formula.xreplace(scaled)

    # Derivatives of x^n must not divide by x, which often starts at zero.
    model = DEModel(simplify=lambda formula: sp.powsimp(formula, deep=True, combine="exp"))
    for state, derivative in zip(dynamics.states, dynamics.derivatives, strict=True):
        rate = inverses[state] * prepare(derivative)
        model.add_component(DifferentialState(state, state.name, sp.S.Zero, rate))
    for free in (*dynamics.parameters, symbol("idle")):
        model.add_component(FreeParameter(free, free.name, 1.0))
    for fixed in (*scales.values(), *inverses.values(), *parameter_scales.values()):
        model.add_component(FixedParameter(fixed, fixed.name, 1.0))
    for index, event in enumerate(dynamics.events):
        model.add_component(
            Event(
                symbol=sp.Symbol(f"event{index}"),
                name=f"event{index}",
                value=prepare(_root(event.trigger)),
                assignments={s: prepare(new) / scales[s] for s, new in event.assignments.items()},
                initial_value=event.starts_true,
                use_values_from_trigger_time=event.values_from_trigger_time,
                priority=event.priority,
            )
        )
    model.generate_basic_variables()
    DEExporter(model, output_dir=folder, model_name=name).generate_model_code()


def _root(condition: sp.Basic) -> sp.Expr:
    """A function that is at least zero where `condition` holds."""
    if condition in (sp.true, sp.false):
        return sp.Float(1 if condition else -1)
    if isinstance(condition, sp.And | sp.Or):
        return (sp.Min if isinstance(condition, sp.And) else sp.Max)(*map(_root, condition.args))
    if isinstance(condition, sp.Eq):
        return _root(sp.Ge(*condition.args) & sp.Le(*condition.args))
    if isinstance(condition, sp.Ne):
        return _root(sp.Gt(*condition.args) | sp.Lt(*condition.args))
    if condition.is_Relational:
        return condition.gts - condition.lts
    return _root(sp.to_nnf(condition))


def _steps(pieces: tuple[tuple[sp.Expr, sp.Basic], ...], parameters: set[sp.Symbol]) -> sp.Expr:
    """A piecewise formula in unit steps, whose jumps AMICI locates and differentiates."""
    total, still_open = sp.S.Zero, sp.S.One
    for value, condition in pieces:
        holds = _indicator(condition, parameters)
        total += value * still_open * holds
        still_open *= 1 - holds
    return total


def _indicator(condition: sp.Basic, parameters: set[sp.Symbol]) -> sp.Expr:
    if condition in (sp.true, sp.false):
        return sp.Integer(bool(condition))
    if isinstance(condition, sp.And):
        return sp.Mul(*(_indicator(part, parameters) for part in condition.args))
    if isinstance(condition, sp.Or):
        return 1 - sp.Mul(*(1 - _indicator(part, parameters) for part in condition.args))
    if not condition.is_Relational:
        return _indicator(sp.to_nnf(condition), parameters)
    if condition.free_symbols <= parameters:
        (switch,) = condition.free_symbols  # already 0 or 1
        return switch if condition.subs(switch, 1) else 1 - switch
    if isinstance(condition, sp.Eq):
        return _indicator(sp.Ge(*condition.args) & sp.Le(*condition.args), parameters)
    if isinstance(condition, sp.Ge | sp.Le):
        return sp.Heaviside(_root(condition), 1)
    return 1 - _indicator(~condition, parameters)
