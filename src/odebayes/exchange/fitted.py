"""A problem at its nominal values, as SBML and as PEtab that other tools can use."""

import math
from dataclasses import replace

import libsbml
import numpy as np
import sympy as sp

from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.exchange import documents
from odebayes.exchange.layout import listing
from odebayes.model.mathml import number
from odebayes.model.sbml import read_sbml
from odebayes.model.system import TIME, System, Values
from odebayes.problem.definition import Period
from odebayes.problem.problem import Problem
from odebayes.problem.tables import as_text, as_tsv
from odebayes.problem.validation import names_in_use


def petab_files(problem: Problem) -> dict[str, bytes]:
    """The problem's files and its simulation table, spelt as stricter readers want them."""
    tables = replace(problem.tables, sbml=_model_for(problem))
    if tables.version == 1:
        parameters, observables = (tables.frames[kind] for kind in ("parameter", "observable"))
        read = problem.definition
        tables = tables.replacing(
            parameter=parameters.assign(
                parameterScale=[parameter.scale for parameter in read.parameters],
                estimate=[int(parameter.estimate) for parameter in read.parameters],
                **{end: parameters.get(end, "") for end in ("lowerBound", "upperBound")},
            ),
            observable=observables.assign(
                observableTransformation=[o.transformation for o in read.observables.values()],
                noiseDistribution=[o.distribution for o in read.observables.values()],
            ),
        )
    rows = tables.frames["measurement"].drop(columns="simulation", errors="ignore")
    rows = rows.assign(measurement=problem.simulate()["simulation"].to_numpy())
    simulations = as_text(rows.rename(columns={"measurement": "simulation"}), "simulation")
    return {**tables.files(), "simulations.tsv": as_tsv(simulations, "measurement").encode()}


def experiment_named(problem: Problem, name: str) -> str:
    """In version 1, an experiment is a condition, or BEFORE:CONDITION after a pre-equilibration."""
    known = experiments(problem)
    found = [name] if name in known else [e for e in known if e.endswith(f":{name}")]
    if len(found) != 1:
        hint = did_you_mean(name, known) * (not found)
        raise OdeBayesError(
            f"{name!r} is not one experiment of {problem.name}.{hint} "
            f"Choose from {listing(found or known, most=40)}."
        )
    return found[0]


def experiments(problem: Problem) -> list[str]:
    return problem.definition.rows["experiment"].unique().tolist()


def sbml_text(problem: Problem, experiment: str | None, notes: list[str]) -> str:
    """The model with the parameter table's values, and with those that `experiment` sets."""
    definition = problem.definition
    system = definition.system
    document = documents.parsed(_model_for(problem))
    given = {p.symbol: number(p.nominal) for p in definition.parameters}
    periods = (Period(0.0),) if experiment is None else definition.experiments[experiment]
    first, *later = [period for period in periods if period.start > -math.inf] or [Period(0.0)]
    settled = periods[0].start == -math.inf
    if later or first.start:
        _upgrade(document, system.source)
    model = document.getModel()
    wanted = _start_values(problem, experiment, periods, first, given)
    _start_at(document, system, wanted, first.start, {s.name for s in given})
    if settled:
        notes = [*notes, "It starts from the steady state of the pre-equilibration."]
        for event in model.getListOfEvents():
            # What happens at the start has happened in those values.
            event.getTrigger().setInitialValue(True)
    if first.start:
        notes = [*notes, f"Simulate it from time {first.start:g}, where the experiment starts."]
    outside = {s: value for s, value in given.items() if s.name not in system.symbols}
    for period in later:
        changes = {s.name: f.xreplace(outside) for s, f in period.changes.items()}
        if changes := {name: f for name, f in changes.items() if name in system.symbols}:
            documents.add_event(model, period.start, changes)
    documents.add_notes(model, notes)
    return libsbml.writeSBMLToString(document)


def _model_for(problem: Problem) -> str:
    """The user's own text, unless the tables name something that it hides from other tools."""
    tables = problem.tables
    named = {*names_in_use(tables), *tables.frames["condition"]}
    named |= {parameter.id for parameter in problem.definition.parameters}
    document = documents.parsed(tables.sbml)
    model = document.getModel()
    hidden = [n for n in named if n in problem.definition.system.symbols]
    if all(model.getElementBySId(name) is not None for name in hidden):
        return tables.sbml
    return documents.portable(tables.sbml)


def _start_values(
    problem: Problem,
    experiment: str | None,
    periods: tuple[Period, ...],
    first: Period,
    given: Values,
) -> dict[str, float]:
    """The value of each of the model's ids as `first` begins."""
    system = problem.definition.system
    if periods[0].start == -math.inf:
        ids = [s.name for s in system.initial if s.name.isidentifier()]
        row = np.flatnonzero(problem.definition.rows["experiment"] == experiment)[0]
        rows = problem.tables.frames["measurement"].iloc[[row] * len(ids)]
        rows = rows.assign(observableId=ids, time=first.start, measurement="")
        rows = rows.drop(columns=["observableParameters", "noiseParameters"], errors="ignore")
        solved = problem.tight().with_measurements(rows).simulate()["simulation"]
        if solved.isna().any():
            raise OdeBayesError(f"{experiment}: the pre-equilibration finds no steady state.")
        return dict(zip(ids, solved, strict=True))
    values = {**given, **system.start(given, first.presets or {}, first.start)}
    now = {**values, TIME: number(first.start)}
    values |= {s: sp.sympify(f.xreplace(now)) for s, f in system.assign(first.changes).items()}
    return _by_id(system, values, first.start)


def _by_id(system: System, values: Values, time: float) -> dict[str, float]:
    known = {**values, TIME: number(time)}
    return {
        s.name: float(value) if value.is_extended_real else math.nan
        for s in system.initial
        if s.name.isidentifier()
        for value in [sp.sympify(system.rules.get(s, s).xreplace(known))]
    }


def _start_at(
    document: libsbml.SBMLDocument,
    system: System,
    wanted: dict[str, float],
    time: float,
    listed: set[str],
) -> None:
    """Sets as few values as will do, so that initial assignments which still hold are kept."""
    done: set[str] = set()
    new = listed & wanted.keys()
    while True:
        documents.set_values(document.getModel(), {name: wanted[name] for name in new})
        done |= new
        edited = read_sbml(libsbml.writeSBMLToString(document), system.source)
        reached = _by_id(edited, edited.start({}, {}, time), time)
        off = {
            name
            for name in wanted.keys() - done
            if not math.isclose(wanted[name], reached[name], rel_tol=1e-13)
            and not math.isnan(wanted[name])
        }
        if not off:
            return
        # Values that follow from others may come right by themselves.
        inputs = {n: {s.name for s in system.initial[system.symbols[n]].free_symbols} for n in off}
        new = {name for name in off if not inputs[name] & off} or off


def _upgrade(document: libsbml.SBMLDocument, source: str) -> None:
    """To a level of SBML that has all that events need."""
    if document.getLevel() < 3 and not document.setLevelAndVersion(3, 1, False):
        raise OdeBayesError(f"{source}: libSBML cannot convert it to Level 3, which events need.")
