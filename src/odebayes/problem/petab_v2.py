"""Reads PEtab v2 tables by their own rules."""

import math
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd
import sympy as sp

from odebayes.errors import did_you_mean
from odebayes.model.algebra import substitute
from odebayes.model.system import TIME, System, Values, symbol
from odebayes.problem.cells import Names, Row, rows_of
from odebayes.problem.definition import Definition, Parameter, Period
from odebayes.problem.grammar import IDENTIFIER
from odebayes.problem.measurements import read_measurements
from odebayes.problem.observables import read_observables, symbols_read
from odebayes.problem.parameters import read_parameter, read_prior
from odebayes.problem.priors import Prior
from odebayes.problem.tables import Faults, Tables
from odebayes.problem.validation import (
    check_parameter,
    check_usage,
    readable_parts,
    refuse_columns,
)

_REQUIRED = {
    "parameter": ("parameterId", "estimate"),
    "observable": ("observableId", "observableFormula", "noiseFormula"),
    "measurement": ("observableId", "time", "measurement"),
    "condition": ("conditionId", "targetId", "targetValue"),
    "experiment": ("experimentId", "time", "conditionId"),
    "mapping": ("petabEntityId",),
}
_OF_VERSION_1 = {
    "parameter": {"objectivePriorType": "priorDistribution"},
    "observable": {"observableTransformation": "noiseDistribution"},
    "measurement": {
        "simulationConditionId": "experimentId",
        "preequilibrationConditionId": "experimentId",
    },
}
# The distribution, and the scale that it lives on.
_PRIORS = {
    **{name: (name, "lin") for name in ("uniform", "normal", "laplace", "cauchy", "gamma")},
    **{name: (name, "lin") for name in ("chisquare", "exponential", "rayleigh", "triangular")},
    "log-uniform": ("log-uniform", "log"),
    "log-normal": ("normal", "log"),
    "log-laplace": ("laplace", "log"),
}
_NOISE = {
    "normal": ("normal", "lin"),
    "log-normal": ("normal", "log"),
    "log10-normal": ("normal", "log10"),
    "laplace": ("laplace", "lin"),
    "log-laplace": ("laplace", "log"),
    "gamma": ("gamma", "lin"),
}


def read_v2(tables: Tables, probing: bool) -> Definition:
    """When `probing`, measurements may be blank and conditions may set any parameter."""
    faults, required = Faults(), dict(_REQUIRED)
    if len(tables.frames.get("experiment", ())):
        required["measurement"] += ("experimentId",)
    tables, system = readable_parts(tables, required, faults)
    frames = tables.frames
    refuse_columns(tables, _OF_VERSION_1, faults)
    aliases = _aliases(frames["mapping"], system, faults)
    parameters = _parameters(frames["parameter"], system, aliases, faults)
    listed = {parameter.id: parameter.symbol for parameter in parameters}
    names = system.symbols | aliases | listed
    # A condition may also set a name that only observables use.
    outside = {name: symbol(name) for name in frames["condition"]["targetId"] if name not in names}
    observables = read_observables(
        frames["observable"], names | outside, _placeholders, _noise, faults
    )
    read = symbols_read(observables)
    names |= {name: s for name, s in outside.items() if s in read}
    given = set(listed.values())
    conditions = _conditions(
        frames["condition"], system, names, set() if probing else given, faults
    )
    experiments = {"": (Period(0.0),)} | {
        name: _periods(steps, system, given, probing)
        for name, steps in _steps(frames["experiment"], conditions, faults).items()
    }

    def experiment_of(row: Row) -> tuple[str, float]:
        if row.text("modelId") not in ("", tables.model_id):
            row.known("modelId", [tables.model_id], "YAML file")
        name = row.text("experimentId")
        if not row.known("experimentId", experiments, "experiment table"):
            return name, -math.inf
        return name, next(p.start for p in experiments[name] if p.start > -math.inf)

    rows = read_measurements(
        frames["measurement"], observables, experiment_of, listed, faults, probing
    )
    if not probing:
        check_usage(tables, system, faults)
    faults.raise_any()
    return Definition(_widened(system, experiments), parameters, observables, experiments, rows)


def _aliases(frame: pd.DataFrame, system: System, faults: Faults) -> dict[str, sp.Symbol]:
    entities = {**system.symbols, **system.local}
    aliases: dict[str, sp.Symbol] = {}
    for row in rows_of(frame, faults, "petabEntityId"):
        name, entity = row.text("petabEntityId"), row.text("modelEntityId")
        if entity in ("", name) or not row.known("modelEntityId", entities, "model"):
            continue
        if system.symbols.get(name, entities[entity]) != entities[entity]:
            row.fault(f"{name} is the id of something else in the model. Choose another.")
        elif entities[entity] in aliases.values():
            row.fault(f"{entity} has another petabEntityId already. Remove the row.")
        aliases[name] = entities[entity]
    return aliases


def _parameters(
    frame: pd.DataFrame, system: System, aliases: Mapping[str, sp.Symbol], faults: Faults
) -> tuple[Parameter, ...]:
    parameters: dict[sp.Symbol, Parameter] = {}
    for row in rows_of(frame, faults, "parameterId"):
        parameter = read_parameter(row, blank_scale="lin")
        if parameter.id in aliases:
            parameter = replace(parameter, model_id=aliases[parameter.id].name)
        if parameter.estimate:
            parameter = replace(parameter, prior=_prior(row, parameter))
        check_parameter(row, parameter, system)
        if parameters.setdefault(parameter.symbol, parameter) is not parameter:
            row.fault(f"{parameter.symbol.name} is listed under two ids. Remove one row.")
    return tuple(parameters.values())


def _prior(row: Row, parameter: Parameter) -> Prior | None:
    if row.text("priorDistribution"):
        name = row.choice("priorDistribution", _PRIORS, "")
        return read_prior(row, "priorParameters", name, *_PRIORS[name])
    if row.text("priorParameters"):
        row.fault("there are priorParameters, but no priorDistribution. Name one.")
    # A scale to estimate on does not change the problem, whose default prior is linear.
    width = parameter.upper - parameter.lower
    return None if parameter.scale == "lin" else Prior("uniform", parameter.lower, width)


def _placeholders(row: Row, kind: str) -> list[str]:
    column = f"{kind}Placeholders"
    names = [name.strip() for name in row.text(column).split(";")] if row.text(column) else []
    if len(set(names)) < len(names) or not all(map(IDENTIFIER.fullmatch, names)):
        row.fault(f"{column} is {row.text(column)!r}. List distinct ids, separated by semicolons.")
    return names


def _noise(row: Row) -> tuple[str, str]:
    return _NOISE[row.choice("noiseDistribution", _NOISE, "normal")]


type _Changes = dict[sp.Symbol, tuple[sp.Expr, Row]]


def _conditions(
    frame: pd.DataFrame, system: System, names: Names, barred: set[sp.Symbol], faults: Faults
) -> dict[str, _Changes]:
    conditions: dict[str, _Changes] = {}
    for row in rows_of(frame, faults):
        changes, name = conditions.setdefault(row.text("conditionId"), {}), row.text("targetId")
        value, target = row.formula("targetValue", names), names.get(name)
        if not row.text("conditionId"):
            row.fault("conditionId is empty. Give one, or remove the row.")
        elif target is None:
            row.unknown(f"targetId {name!r} is not in the model.{did_you_mean(name, names)}")
        elif target in barred:
            row.fault(f"{name} is in the parameter table too. Remove it from one.")
        elif system.holder(target) is None:
            row.fault(f"{name} follows a rule in the model. Remove the row.")
        elif target in changes:
            row.fault(f"the condition sets {name} twice. Remove one row.")
        elif value is sp.nan:
            row.fault("targetValue is not a number. To leave the target as it is, remove the row.")
        else:
            changes[target] = (value, row)
    return conditions


def _steps(
    frame: pd.DataFrame, conditions: Mapping[str, _Changes], faults: Faults
) -> dict[str, dict[float, _Changes]]:
    """What each experiment changes at each of its times."""
    experiments: dict[str, dict[float, _Changes]] = {}
    for row in rows_of(frame, faults):
        name, time = row.text("experimentId"), row.number("time")
        if not name:
            row.fault("experimentId is empty. Give one, or remove the row.")
        if time == math.inf:
            row.fault("the time is inf. Give a number, or -inf for a pre-equilibration.")
        changes = experiments.setdefault(name, {}).setdefault(time if time < math.inf else 0.0, {})
        if row.text("conditionId") and row.known("conditionId", conditions, "condition table"):
            added = conditions[row.text("conditionId")]
            for target in sorted(changes.keys() & added.keys(), key=str):
                row.fault(f"another condition sets {target.name} at the same time. Keep one.")
            changes |= added
    return experiments


def _periods(
    steps: dict[float, _Changes], system: System, given: set[sp.Symbol], probing: bool
) -> tuple[Period, ...]:
    first, *later = sorted(steps)
    # These mean the same before and after the model works out its start values.
    plain = {s for s, value in system.initial.items() if value.is_Number and s not in steps[first]}
    for value, row in () if probing else steps[first].values():
        for name in sorted(s.name for s in value.free_symbols - given - plain - {TIME}):
            row.unknown(
                f"targetValue uses {name}, which has no value yet in an experiment's first period. "
                "Use numbers and ids from the parameter table."
            )
    periods = [Period(first, _values(steps[first]))]
    for start in later:
        changes = _values(steps[start])
        # A prediction that sets a parameter means it for the formulas beside it too.
        reset = {target: value for target, value in changes.items() if target in given}
        changes = {t: v if t in reset else substitute(v, reset) for t, v in changes.items()}
        periods.append(Period(start, changes=changes))
    return (*periods, Period(0.0)) if periods[-1].start == -math.inf else tuple(periods)


def _values(changes: _Changes) -> Values:
    return {target: value for target, (value, _) in changes.items()}


def _widened(system: System, experiments: Mapping[str, tuple[Period, ...]]) -> System:
    """A constant that is set from states has to travel as a state."""
    changes = [
        change
        for periods in experiments.values()
        for period in periods
        for change in system.assign(period.changes).items()
    ]
    while extra := {
        target for target, value in changes if not value.free_symbols.isdisjoint(system.states)
    }.difference(system.states):
        system = system.with_states(extra)
    return system
