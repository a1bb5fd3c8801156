"""Reads PEtab v1 tables by their own rules."""

import math
import re
from dataclasses import replace

import sympy as sp

from odebayes.errors import did_you_mean
from odebayes.model.system import System, Values, symbol
from odebayes.problem.cells import Names, Row, rows_of
from odebayes.problem.definition import Definition, Parameter, Period
from odebayes.problem.measurements import read_measurements
from odebayes.problem.observables import read_observables, symbols_read
from odebayes.problem.parameters import read_parameter, read_prior
from odebayes.problem.priors import Prior
from odebayes.problem.scales import LOG_BASES
from odebayes.problem.tables import Faults, Tables
from odebayes.problem.validation import (
    check_parameter,
    check_usage,
    readable_parts,
    refuse_columns,
)

_REQUIRED = {
    "parameter": ("parameterId", "parameterScale", "estimate"),
    "observable": ("observableId", "observableFormula", "noiseFormula"),
    "condition": ("conditionId",),
    "measurement": ("observableId", "simulationConditionId", "time", "measurement"),
}
_OF_VERSION_2 = {"parameter": {"priorDistribution": "objectivePriorType"}}
# The family, and the scale that it lives on; None stands for the parameter's own.
_PRIORS = {
    "parameterScaleUniform": ("uniform", None),
    "parameterScaleNormal": ("normal", None),
    "parameterScaleLaplace": ("laplace", None),
    "uniform": ("uniform", "lin"),
    "normal": ("normal", "lin"),
    "laplace": ("laplace", "lin"),
    "logNormal": ("normal", "log"),
    "logLaplace": ("laplace", "log"),
    "triangular": ("triangular", "lin"),
}


def read_v1(tables: Tables, probing: bool) -> Definition:
    """When `probing`, measurements may be blank and conditions may set any parameter."""
    faults = Faults()
    tables, system = readable_parts(tables, _REQUIRED, faults)
    frames = tables.frames
    refuse_columns(tables, _OF_VERSION_2, faults)
    parameters = tuple(
        _parameter(row, system) for row in rows_of(frames["parameter"], faults, "parameterId")
    )
    listed = {parameter.id: parameter.symbol for parameter in parameters}
    targets = [name for name in frames["condition"] if name not in ("conditionId", "conditionName")]
    names = system.symbols | listed
    # A condition may also set a name that only observables use.
    outside = {name: symbol(name) for name in targets if name not in names}
    observables = read_observables(
        frames["observable"], names | outside, _placeholders, _noise, faults
    )
    settable = {name for name, s in system.symbols.items() if system.holder(s) is not None}
    settable |= outside.keys() & {s.name for s in symbols_read(observables)}
    source = frames["condition"].attrs.get("source", "condition table")
    for target in targets:
        if target in listed and not probing:
            faults.add(source, f"{target} is in the parameter table too. Remove it from one.")
        elif target in system.symbols and target not in settable:
            faults.add(source, f"{target} follows a rule in the model. Remove the column.")
        elif target not in {*settable, *listed}:
            hint = did_you_mean(target, settable)
            faults.add_unknown(source, f"{target!r} is not in the model.{hint}")
    conditions = {
        row.text("conditionId"): _presets(row, targets, names)
        for row in rows_of(frames["condition"], faults, "conditionId")
    }

    experiments: dict[str, tuple[Period, ...]] = {}

    def experiment_of(row: Row) -> tuple[str, float]:
        before, during = row.text("preequilibrationConditionId"), row.text("simulationConditionId")
        before = "" if before.lower() == "nan" else before
        name = f"{before}:{during}" if before else during
        if name not in experiments:
            stages = [("preequilibrationConditionId", -math.inf)] if before else []
            stages.append(("simulationConditionId", 0.0))
            known = [row.known(column, conditions, "condition table") for column, _ in stages]
            if all(known):
                experiments[name] = tuple(Period(t, conditions[row.text(c)]) for c, t in stages)
        return name, 0.0

    overridable = listed | {constant.name: constant for constant in system.constants}
    rows = read_measurements(
        frames["measurement"], observables, experiment_of, overridable, faults, probing
    )
    if not probing:
        check_usage(tables, system, faults)
    faults.raise_any()
    return Definition(system, parameters, observables, experiments, rows)


def _parameter(row: Row, system: System) -> Parameter:
    parameter = read_parameter(row, blank_scale="")
    if parameter.estimate:
        prior, start = (_prior(row, kind, parameter) for kind in ("objective", "initialization"))
        parameter = replace(parameter, prior=prior, start_prior=start)
    check_parameter(row, parameter, system)
    return parameter


def _prior(row: Row, kind: str, parameter: Parameter) -> Prior | None:
    column = f"{kind}PriorParameters"
    name = row.choice(f"{kind}PriorType", _PRIORS, "parameterScaleUniform")
    if row.text(column).lower() in ("", "nan"):
        if name == "parameterScaleUniform":
            return None
        if name == "uniform" and math.isfinite(width := parameter.upper - parameter.lower):
            return Prior("uniform", parameter.lower, width)
    family, lives_on = _PRIORS[name]
    scales = (lives_on, "lin") if lives_on else (parameter.scale, parameter.scale)
    return read_prior(row, column, name, family, *scales)


def _placeholders(row: Row, kind: str) -> list[str]:
    name = row.text("observableId")
    text = f"{row.text('observableFormula')} {row.text('noiseFormula')}"
    numbers = re.findall(rf"\b{kind}Parameter(\d{{1,3}})_{re.escape(name)}\b", text)
    return [f"{kind}Parameter{i + 1}_{name}" for i in range(max(map(int, numbers), default=0))]


def _noise(row: Row) -> tuple[str, str]:
    return (
        row.choice("noiseDistribution", ("normal", "laplace", "gamma"), "normal"),
        row.choice("observableTransformation", LOG_BASES, "lin"),
    )


def _presets(row: Row, targets: list[str], names: Names) -> Values:
    values = {symbol(t): row.formula(t, names) for t in targets if row.text(t)}
    return {target: value for target, value in values.items() if value is not sp.nan}
