"""A first PEtab problem from a model and a plain table, with what had to be assumed."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import sympy as sp

from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.exchange import documents, names
from odebayes.exchange.layout import Hints
from odebayes.exchange.tidying import Tidy, tidy
from odebayes.model.sbml import read_sbml
from odebayes.model.system import TIME, System
from odebayes.problem.deriving import default_bounds, fix, model_values, rounded
from odebayes.problem.grammar import IDENTIFIER
from odebayes.problem.plan import Plan
from odebayes.problem.tables import Tables
from odebayes.problem.versions import definition_of
from odebayes.wording import listing

# The distribution and the transformation of each kind of noise.
NOISES = {
    "normal": ("normal", "lin"),
    "lognormal": ("normal", "log"),
    "laplace": ("laplace", "lin"),
    "gamma": ("gamma", "lin"),
}
_SCALING = re.compile(r"(scale|offset)(_?\d*|_\w+)")
# An exponent that moved by three decades would only overflow.
_EXPONENT_REACH = 5.0

type _Row = dict[str, object]


@dataclass(frozen=True)
class Draft:
    tables: Tables
    notes: list[str]


def draft(
    sbml: str,
    source: str,
    table: pd.DataFrame,
    hints: Hints,
    *,
    noise: str,
    estimate: Sequence[str],
    fixed: Sequence[str],
) -> Draft:
    if noise not in NOISES:
        raise OdeBayesError(f"--noise is {noise!r}. Use {listing([*NOISES], 'or')}.")
    if hints.sd and noise in ("lognormal", "gamma"):
        raise OdeBayesError(f"--sd gives spreads on the linear scale, which {noise} noise lacks.")
    sbml = documents.portable(sbml, read_sbml(sbml, source))
    system = read_sbml(sbml, source)
    data = tidy(table, system, hints, documents.seconds_per_time_unit(sbml))
    drafter = _Drafter(system, data)
    drafter.add_model(documents.parameter_ids(sbml), estimate)
    observables = [drafter.add_observable(name, noise) for name in data.observables]
    places = pd.Index(
        [f"--observe {row['observableFormula']}" for row in observables], name="place"
    )
    tables = Tables(1, sbml, source, {}).replacing(
        parameter=pd.DataFrame(drafter.rows.values(), columns=list(_row("", "", 0))),
        observable=pd.DataFrame(observables, index=places),
        condition=drafter.conditions,
        measurement=data.measurements,
    )
    tables = fix(tables, *fixed)
    idle = [name for name in _without_effect(tables) if name not in estimate]
    if idle:
        drafter.notes.append(f"No measurement depends on {listing(idle)}: fixed.")
    tables = fix(tables, *idle)
    rows = tables.frames["parameter"]
    estimated = rows["parameterId"][rows["estimate"] == "1"].tolist()
    if not estimated:
        raise OdeBayesError(f"{source}: nothing is left to estimate. Name something in --estimate.")
    drafter.notes.append(
        f"Estimated: {listing(estimated, most=30)}. Each prior is uniform between the bounds, on "
        "the scale in parameters.tsv. Narrow the bounds to what you know: Bayes factors depend on "
        "them."
    )
    return Draft(tables, drafter.notes)


class _Drafter:
    def __init__(self, system: System, data: Tidy) -> None:
        self.system, self.data = system, data
        self.conditions, self.notes = data.conditions.copy(), list(data.notes)
        self.values = model_values(system)
        self.rows: dict[str, _Row] = {}

    def add_model(self, parameters: list[str], asked: Sequence[str]) -> None:
        system = self.system
        given = [name for name in self.values if name not in self.conditions]
        for name in asked:
            if name not in given:
                raise OdeBayesError(
                    f"--estimate names {name!r}, which is no parameter, species or compartment "
                    f"that is free to vary.{did_you_mean(name, given)}"
                )
        own = {s.name for s in system.constants if not system.initial[s].free_symbols}
        plain = [name for name in parameters if name in own and name in given]
        switches, exponents = _special_parameters(system)
        zero = [name for name in plain if self.values[name] == 0 and name not in asked]
        timing = [name for name in plain if name in switches and name not in (*asked, *zero)]
        for name in plain:
            value = self.values[name]
            if math.isinf(value) or (name in (*zero, *timing) and not math.isnan(value)):
                self.rows[name] = _row(name, system.names.get(name, ""), value, scale="lin")
            else:
                self.add_estimate(name, name, 1.0, _EXPONENT_REACH if name in exponents else None)
        unset = [s.name for s in system.states if s in system.unset and s.name in given]
        for name in dict.fromkeys([*asked, *unset]):
            if name not in plain:
                new = names.identifier(f"initial_{name}", {*system.symbols, *self.rows})
                self.add_estimate(new, name, _sizes(self.data.measurements)[1], None)
                self.conditions[name] = new
        note = "Bounds lie a factor of 1000 from the model's values"
        if exponents & self.rows.keys() or any(self.values[name] < 0 for name in plain):
            note += ", 5 for exponents; a negative value may change by ten times its size"
        self.notes.append(f"{note}.")
        if zero:
            self.notes.append(f"Zero in the model, so fixed: {listing(zero)}.")
        if timing:
            self.notes.append(f"Times at which the model switches are fixed: {listing(timing)}.")
        self.note_fixed_starts()

    def note_fixed_starts(self) -> None:
        system = self.system
        starts = [
            f"{s.name} = {self.values[s.name]:g}"
            for s in system.states
            if system.initial[s].is_Number
            and s not in system.pacers
            and s.name not in self.conditions
        ]
        if starts:
            self.notes.append(f"Start values are fixed: {listing(starts)}; --estimate frees one.")

    def add_estimate(self, new: str, target: str, guess: float, reach: float | None) -> None:
        value = self.values[target]
        if value == 0 or math.isnan(value):
            value = guess
            self.notes.append(f"The model gives {target} no size, so it is put near {guess:g}.")
        bounds = default_bounds(value) if reach is None else (value / reach, value * reach)
        scale = "log10"
        if value < 0:
            bounds, scale = (11 * value, -9 * value), "lin"
        name = self.system.names.get(target, "")
        self.rows[new] = _row(new, name, value, rounded(bounds[0]), rounded(bounds[1]), scale)

    def add_observable(self, observable: str, noise: str) -> _Row:
        """The observable's row. Its noise, scales and offsets become parameters."""
        label, formula = self.data.observables[observable]
        measured = self.data.measurements
        typical, largest = _sizes(measured[measured["observableId"] == observable])
        for name in IDENTIFIER.findall(formula):
            if _SCALING.fullmatch(name) and name not in (*self.system.symbols, *self.rows):
                self.rows[name] = self.scaling(name, largest, noise in ("lognormal", "gamma"))
        if "noiseParameters" in measured:
            spread = f"noiseParameter1_{observable}"
            self.notes.append(f"{observable} has {noise} noise, of the sizes that --sd names.")
        else:
            word = "shape" if noise == "gamma" else "sigma"
            spread = f"{word}_{observable.removeprefix('obs_')}"
            spread = names.identifier(spread, {*self.system.symbols, *self.rows})
            usual = (0.1 * largest, 1e-4 * typical, 10 * largest)
            sizes = {"lognormal": (0.2, 1e-4, 10), "gamma": (25, 0.1, 1e6)}.get(noise, usual)
            value, lower, upper = map(rounded, sizes)
            self.rows[spread] = _row(spread, f"Noise of {label}", value, lower, upper)
            size = "relative" if noise in ("lognormal", "gamma") else "constant"
            beyond = " (an extension of PEtab)" if noise == "gamma" else ""
            self.notes.append(f"{observable} has {noise} noise{beyond} of {size} size, {spread}.")
        return {
            "observableId": observable,
            "observableName": label,
            "observableFormula": formula,
            "observableTransformation": NOISES[noise][1],
            "noiseFormula": spread,
            "noiseDistribution": NOISES[noise][0],
        }

    def scaling(self, name: str, largest: float, positive: bool) -> _Row:
        if name.startswith("offset"):
            lower = 0.0 if positive else -largest
            return _row(name, "Offset", rounded(largest / 100), lower, largest, scale="lin")
        starts = [abs(self.values[s.name]) for s in self.system.states]
        value = rounded(largest / max((v for v in starts if 0 < v < math.inf), default=1.0))
        return _row(name, "Scale", value, *default_bounds(value))


def _row(
    name: str,
    label: str,
    value: float,
    lower: float | None = None,
    upper: float | None = None,
    scale: str = "log10",
) -> _Row:
    """A parameter without bounds is fixed."""
    return {
        "parameterId": name,
        "parameterName": label or name,
        "parameterScale": scale,
        "lowerBound": "" if lower is None else lower,
        "upperBound": "" if upper is None else upper,
        "nominalValue": value,
        "estimate": int(lower is not None),
        "objectivePriorType": "",
        "objectivePriorParameters": "",
    }


def _sizes(measurements: pd.DataFrame) -> tuple[float, float]:
    """The typical and the largest size of the values."""
    sizes = measurements["measurement"].abs()
    sizes = sizes[sizes > 0]
    return (rounded(np.median(sizes)), rounded(sizes.max())) if len(sizes) else (1.0, 1.0)


def _special_parameters(system: System) -> tuple[set[str], set[str]]:
    """Those compared with the time, and those in the exponent of a changing quantity."""
    formulas = [*(f.rate for f in system.fluxes), *system.rules.values()]
    formulas += [event.trigger for event in system.events]
    tests = set().union(*(f.atoms(sp.core.relational.Relational) for f in formulas))
    powers = set().union(*(f.atoms(sp.Pow) for f in formulas))
    moving = {*system.states, TIME}
    return (
        {s.name for test in tests if TIME in test.free_symbols for s in test.free_symbols},
        {s.name for p in powers if p.base.free_symbols & moving for s in p.exp.free_symbols},
    )


def _without_effect(tables: Tables) -> list[str]:
    design = tables.frames["measurement"].drop_duplicates(["observableId", "simulationConditionId"])
    definition = definition_of(
        tables.replacing(measurement=design.assign(time=1, measurement=1)), False
    )
    plan = Plan(definition)
    used = {i for level in plan.levels for segment in level for i in plan.reaching(segment)}
    for reading in plan.readings:
        symbols = reading.mean.free_symbols | reading.noise.free_symbols
        used |= {plan.estimates[s] for s in symbols if s in plan.estimates}
    return [p.id for i, p in enumerate(definition.estimated) if i not in used]
