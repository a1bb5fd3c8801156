"""Reads PEtab v1 tables by their own rules."""

import math
import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import sympy as sp

from odebayes.errors import did_you_mean
from odebayes.model.sbml import read_sbml
from odebayes.model.system import System, Values, symbol
from odebayes.problem.cells import Row, require_columns, rows_of
from odebayes.problem.definition import Definition, Observable, Parameter, Period
from odebayes.problem.measurements import read_measurements
from odebayes.problem.priors import LOG_BASES, Prior
from odebayes.problem.tables import Faults, Tables
from odebayes.problem.validation import check_parameter, check_usage

_REQUIRED = {
    "parameter": ("parameterId", "parameterScale", "estimate"),
    "observable": ("observableId", "observableFormula", "noiseFormula"),
    "condition": ("conditionId",),
    "measurement": ("observableId", "simulationConditionId", "time", "measurement"),
}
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
_TRUTH = {"1": True, "0": False, "1.0": True, "0.0": False, "true": True, "false": False}


def read_v1(tables: Tables, probing: bool) -> Definition:
    """When `probing`, measurements may be blank and conditions may set any parameter."""
    faults, frames = Faults(), tables.frames
    for kind, columns in _REQUIRED.items():
        require_columns(frames[kind], kind, columns, faults)
    faults.raise_any()
    system = read_sbml(tables.sbml, tables.sbml_source)
    parameters = tuple(
        _parameter(row, system) for row in rows_of(frames["parameter"], faults, "parameterId")
    )
    listed = {parameter.id for parameter in parameters}
    targets = [name for name in frames["condition"] if name not in ("conditionId", "conditionName")]
    names = {*system.symbols, *listed}
    observables = {
        row.text("observableId"): _observable(row, {*names, *targets})
        for row in rows_of(frames["observable"], faults, "observableId")
    }
    settable = {name for name, s in system.symbols.items() if system.holder(s) is not None}
    settable |= {
        s.name for o in observables.values() for s in (o.formula + o.noise).free_symbols
    } - names
    source = frames["condition"].attrs.get("source", "condition table")
    for target in targets:
        if target in listed and not probing:
            faults.add(source, f"{target} is in the parameter table too. Remove it from one.")
        elif target in system.symbols and target not in settable:
            faults.add(source, f"{target} follows a rule in the model. Remove the column.")
        elif target not in settable | listed:
            faults.add(source, f"{target!r} is not in the model.{did_you_mean(target, settable)}")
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

    overridable = listed | {constant.name for constant in system.constants}
    rows = read_measurements(
        frames["measurement"], observables, experiment_of, overridable, faults, probing
    )
    if not probing:
        check_usage(tables, system, faults)
    faults.raise_any()
    return Definition(system, parameters, observables, experiments, rows)


def _parameter(row: Row, system: System) -> Parameter:
    estimate = _TRUTH[row.choice("estimate", _TRUTH, "")]
    parameter = Parameter(
        id=row.text("parameterId"),
        name=row.text("parameterName") or row.text("parameterId"),
        scale=row.choice("parameterScale", LOG_BASES, "" if estimate else "lin"),
        lower=row.number("lowerBound", None if estimate else -math.inf),
        upper=row.number("upperBound", None if estimate else math.inf),
        nominal=row.number("nominalValue", math.nan if estimate else None),
        estimate=estimate,
    )
    if estimate:
        priors = (_prior(row, kind, parameter) for kind in ("objective", "initialization"))
        parameter = replace(parameter, prior=next(priors), start_prior=next(priors))
    check_parameter(row, parameter, system)
    return parameter


def _prior(row: Row, kind: str, parameter: Parameter) -> Prior | None:
    column = f"{kind}PriorParameters"
    name = row.choice(f"{kind}PriorType", _PRIORS, "parameterScaleUniform")
    if row.text(column).lower() in ("", "nan") and name == "parameterScaleUniform":
        return None
    family, lives_on = _PRIORS[name]
    try:
        values = [float(part) for part in row.text(column).split(";")]
    except ValueError:
        values = (
            [parameter.lower, parameter.upper] if name == "uniform" and not row.text(column) else []
        )
    scales = (lives_on or parameter.scale, "lin" if lives_on else parameter.scale)
    match family, values if np.isfinite(values).all() else []:
        case "uniform", [low, high] if low < high:
            return Prior(family, low, high - low, 0.0, *scales)
        case "triangular", [low, mode, high] if low <= mode <= high and low < high:
            return Prior(family, low, high - low, (mode - low) / (high - low), *scales)
        case "normal" | "laplace", [location, spread] if spread > 0:
            return Prior(family, location, spread, 0.0, *scales)
    form = {"uniform": "lower;upper", "triangular": "lower;mode;upper"}.get(family)
    row.fault(
        f"{column} is {row.text(column)!r}. A {name} prior needs finite numbers: "
        f"{form or 'location;scale, with a scale above zero'}."
    )
    return None


def _observable(row: Row, names: Collection[str]) -> Observable:
    name = row.text("observableId")
    text = f"{row.text('observableFormula')} {row.text('noiseFormula')}"
    placeholders = []
    for kind in ("observable", "noise"):
        numbers = re.findall(rf"\b{kind}Parameter(\d{{1,3}})_{re.escape(name)}\b", text)
        count = max(map(int, numbers), default=0)
        placeholders.append(tuple(symbol(f"{kind}Parameter{i + 1}_{name}") for i in range(count)))
    names = {*names, *(s.name for group in placeholders for s in group)}
    formula = row.formula("observableFormula", names)
    noise = row.formula("noiseFormula", {*names, name})
    observable = Observable(
        id=name,
        name=row.text("observableName") or name,
        formula=formula,
        noise=noise if name in names else noise.xreplace({symbol(name): formula}),
        observable_placeholders=placeholders[0],
        noise_placeholders=placeholders[1],
        distribution=row.choice("noiseDistribution", ("normal", "laplace", "gamma"), "normal"),
        transformation=row.choice("observableTransformation", LOG_BASES, "lin"),
    )
    if observable.distribution == "gamma" and observable.transformation != "lin":
        row.fault(
            "gamma noise is defined on the linear scale. Set observableTransformation to lin."
        )
    return observable


def _presets(row: Row, targets: list[str], names: Collection[str]) -> Values:
    values = {symbol(t): row.formula(t, names) for t in targets if row.text(t)}
    return {target: value for target, value in values.items() if value is not sp.nan}
