"""Hands Dynamics to AMICI, which writes the C++.

CVODES gets one absolute tolerance from AMICI, so the equations are made dimensionless: each state
and parameter is a scale, set for each solve, times a number near one.
"""

from functools import lru_cache
from pathlib import Path

import sympy as sp
from amici._symbolic import (
    DEModel,
    DifferentialState,
    Event,
    FixedParameter,
    FreeParameter,
    LogLikelihoodY,
    Observable,
    SigmaY,
)
from amici.exporters.sundials.cxxcodeprinter import AmiciCxxCodePrinter
from amici.exporters.sundials.de_export import DEExporter
from amici.importers.utils import amici_time_symbol

from odebayes.model.dynamics import Dynamics, Sums
from odebayes.model.system import TIME, symbol

_PRINTED = {
    # As integers, one switch would be divided by another with the remainder lost.
    "Select": lambda sign, yes, no: f"(({sign}) > 0 ? realtype({yes}) : realtype({no}))",
    "Nudged": lambda value: f"(({value}) + 1e-150)",
    "Flat": lambda value: f"({value})",
    "Scaled": lambda scale, value: f"({scale}*{value})",
}
_ADJOINT_JUMPS = ("deltaxB", "deltaxB_at_trigger", "stauB", "deltaqB", "dtaudx", "dtaudp")


class Scaled(sp.Function):
    """A product that stays whole, so that the compiler works it out once for all its uses."""

    is_real = True

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        scale, value = self.args
        return scale * value.diff(variable)


def write_sources(dynamics: Dynamics, name: str, folder: Path, sums: Sums | None) -> None:
    """The free parameters are the scaled ones and a last, idle one for start values' sensitivities.

    The fixed parameters are the states' scales, their inverses, the parameters' scales, and the
    coefficients of any `sums`.
    """
    scales, inverses = (
        {state: symbol(f"{prefix}_{state.name}") for state in dynamics.states}
        for prefix in ("scale", "inverse")
    )
    parameter_scales = {q: symbol(f"scale_{q.name}") for q in dynamics.parameters}
    scaled = {s: Scaled(scale, s) for s, scale in (scales | parameter_scales).items()}
    scaled[TIME] = amici_time_symbol

    model = _Model(simplify=_merge_powers)
    derivatives, events = dynamics.switched
    for state, derivative in zip(dynamics.states, derivatives, strict=True):
        rate = inverses[state] * derivative.xreplace(scaled)
        model.add_component(DifferentialState(state, state.name, sp.S.Zero, rate))
    for free in (*dynamics.parameters, symbol("idle")):
        model.add_component(FreeParameter(free, free.name, 1.0))
    for fixed in (*scales.values(), *inverses.values(), *parameter_scales.values()):
        model.add_component(FixedParameter(fixed, fixed.name, 1.0))
    for index, (flag, event) in enumerate(events):
        component = Event(
            symbol=flag,
            name=flag.name,
            value=sp.S.One,
            assignments={
                s: new.xreplace(scaled) / scales[s] for s, new in event.assignments.items()
            },
            initial_value=event.starts_true,
            use_values_from_trigger_time=event.values_from_trigger_time,
            priority=sp.Integer(len(events) - index),
        )
        # Set afterwards, or AMICI would solve it for the time and lose the sense of > and >=.
        component.set_val(event.trigger.xreplace(scaled))
        model.add_component(component)
    if sums:
        _add_objective(model, [dynamics.states[index] for index in sums.states], sums.number)
    model.generate_basic_variables()
    _Exporter(model, name, folder).generate_model_code()


def _add_objective(model: DEModel, states: list[sp.Symbol], number: int) -> None:
    """AMICI's adjoint is of its own objective, which here is each sum times its measurement."""
    for index in range(number):
        coefficients = [symbol(f"in{index}_{state.name}") for state in states]
        for fixed in coefficients:
            model.add_component(FixedParameter(fixed, fixed.name, 1.0))
        total = sp.Add(*map(sp.Mul, coefficients, states))
        seen, weight, sigma, term = (
            symbol(f"{part}{index}") for part in ("sum", "weight", "sigma", "term")
        )
        model.add_component(Observable(seen, seen.name, total, measurement_symbol=weight))
        model.add_component(SigmaY(sigma, sigma.name, sp.S.One))
        model.add_component(LogLikelihoodY(term, term.name, weight * seen))


def _merge_powers(formula: sp.Expr) -> sp.Expr:
    """Derivatives of x^n must not divide by x, which often starts at zero."""
    if all(power.exp.is_Integer for power in formula.atoms(sp.Pow)):
        return formula
    return sp.powsimp(formula, deep=True, combine="exp")


@lru_cache(maxsize=2**16)
def _slopes(formula: sp.Expr, variables: frozenset[sp.Symbol]) -> dict[sp.Symbol, sp.Expr]:
    """By the `variables` in it. SymPy would go through every term of a sum for each of them."""
    if not (formula.is_Add or formula.is_Mul):
        return {s: formula.diff(s) for s in formula.free_symbols & variables}
    terms: dict[sp.Symbol, list[sp.Expr]] = {}
    for index, part in enumerate(parts := formula.args):
        others = (*parts[:index], *parts[index + 1 :]) if formula.is_Mul else ()
        for variable, slope in _slopes(part, variables).items():
            terms.setdefault(variable, []).append(sp.Mul(slope, *others))
    return {variable: sp.Add(*found) for variable, found in terms.items()}


class _Model(DEModel):
    def parse_events(self) -> None:
        """The roots are all listed already."""

    def _compute_equation(self, name: str) -> None:
        if name in (*_ADJOINT_JUMPS, "deltasx"):
            self._eqs[name] = []
        else:
            super()._compute_equation(name)

    def _derivative(self, eq: str, var: str, name: str | None = None) -> None:
        if eq != "xdot" or var not in ("x", "p"):
            super()._derivative(eq, var, name)
            return
        rates, columns = self.eq(eq), {s: column for column, s in enumerate(self.sym(var))}
        variables = frozenset(columns)
        entries = {
            (row, columns[variable]): slope
            for row, rate in enumerate(rates)
            for variable, slope in _slopes(rate, variables).items()
        }
        self._eqs[name or f"d{eq}d{var}"] = sp.SparseMatrix(len(rates), len(columns), entries)


class _Printer(AmiciCxxCodePrinter):
    def __init__(self, known: dict[str, object]) -> None:
        super().__init__()
        ours = {name: [(lambda *_: True, printed)] for name, printed in _PRINTED.items()}
        self.known_functions = known | ours

    def _print_Mul(self, product: sp.Mul) -> str:
        # Equations that take different multiples of one rate then share it.
        factor, rate = product.as_coeff_Mul()
        if abs(factor) != 1 and rate.is_Mul:
            return f"{self._print(factor)}*({self._print(rate)})"
        return str(super()._print_Mul(product))

    def _print_Pow(self, power: sp.Pow) -> str:
        # A call of pow costs as much as dozens of products.
        if power.exp.is_Integer and 2 < abs(power.exp) <= 16:
            return f"__builtin_powi({self._print(power.base)}, {power.exp})"
        return str(super()._print_Pow(power))


class _Exporter(DEExporter):
    def __init__(self, model: DEModel, name: str, folder: Path) -> None:
        super().__init__(model, output_dir=folder, model_name=name)
        self._code_printer = _Printer(self._code_printer.known_functions)

    def _get_function_body(self, function: str, equations: sp.Matrix) -> list[str]:
        if function == "deltasx" and self.model.num_events():
            return self._sensitivity_jump()
        return super()._get_function_body(function, equations)

    def _sensitivity_jump(self) -> list[str]:
        """AMICI would write a line for every event, parameter and state. `stau` is -dτ/dp."""
        model, code = self.model, self._code_printer.doprint
        factors = {amici_time_symbol: "-stau[0]"}
        factors |= {p: f"ip == {j}" for j, p in enumerate(model.sym("p"))}
        for j, (now, used) in enumerate(zip(model.sym("x"), model.sym("x_eval"), strict=True)):
            factors[now] = f"sx[{j}] - xdot_pre[{j}] * stau[0]"
            factors[used] = f"sx_eval[{j}] - xdot_eval[{j}] * stau[0]"
        lines = [
            f"for (int i = 0; i < {model.num_states_solver()}; ++i)",
            "    deltasx[i] = (xdot[i] - xdot_pre[i]) * stau[0];",
        ]
        for event, jumps in enumerate(model.eq("deltax")):
            for i, jump in enumerate(jumps):
                lines += [
                    f"if (ie == {event} && ({factor}) != 0)"
                    f" deltasx[{i}] += ({factor}) * ({code(jump.diff(s))});"
                    for s, factor in factors.items()
                    if jump.args and jump.has(s)
                ]
        return lines
