"""A problem at its nominal values, as SBML and as PEtab that other tools can use."""

import math
from collections.abc import Sequence
from dataclasses import replace

import libsbml
import numpy as np
import sympy as sp

from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.exchange import documents
from odebayes.model.algebra import as_float, number, substitute
from odebayes.model.sbml import read_sbml
from odebayes.model.system import TIME, System, Values, symbol
from odebayes.problem.definition import Period
from odebayes.problem.problem import Problem
from odebayes.problem.tables import as_text, as_tsv
from odebayes.problem.validation import names_in_use
from odebayes.wording import listing


def petab_files(problem: Problem) -> dict[str, bytes]:
    """The problem's files and its simulation table, spelt as stricter readers want them."""
    system = read_sbml(problem.tables.sbml, problem.tables.sbml_source)
    tables = replace(problem.tables, sbml=_model_for(problem, system))
    if tables.version == 2 and tables.sbml != problem.tables.sbml:
        promoted = {name: local.name for name, local in system.local.items()}
        tables = tables.replacing(mapping=tables.frames["mapping"].replace(promoted))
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
    known = [experiment for experiment in experiments(problem) if experiment]
    found = [name] if name in known else [e for e in known if e.endswith(f":{name}")]
    if len(found) != 1:
        hint = "" if found else did_you_mean(name, known)
        raise OdeBayesError(
            f"{name!r} is not one experiment of {problem.name}.{hint} "
            f"Those with measurements are {listing(found or known, most=40) or 'unnamed'}."
        )
    return found[0]


def experiments(problem: Problem) -> list[str]:
    return problem.definition.rows["experiment"].unique().tolist()


def sbml_text(problem: Problem, experiment: str | None, notes: list[str]) -> str:
    """The model with the parameter table's values, and with those that `experiment` sets."""
    definition = problem.definition
    system = read_sbml(problem.tables.sbml, problem.tables.sbml_source)
    document = documents.parsed(_model_for(problem, system))
    given = {p.symbol: number(p.nominal) for p in definition.parameters}
    periods = (Period(0.0),) if experiment is None else definition.experiments[experiment]
    first, *later = [period for period in periods if period.start > -math.inf]
    if later:
        _upgrade(document, system.source)
    model = document.getModel()
    if experiment and periods[0] is not first:
        wanted = _settled_values(problem, system, experiment, first.start)
        notes = [*notes, "It starts from the steady state of the pre-equilibration."]
        for event in model.getListOfEvents():
            # What happens at the start has happened in those values.
            event.getTrigger().setInitialValue(True)
    else:
        wanted = _by_id(system, system.start(given, first.presets or {}, first.start), first.start)
    _start_at(document, system, wanted, first.start, {s.name for s in _targets(problem, [first])})
    if first.start:
        notes = [*notes, f"Simulate it from time {first.start:g}, where the experiment starts."]
    outside = {s: value for s, value in given.items() if s.name not in system.symbols}
    for period in later:
        changes = {s.name: substitute(formula, outside) for s, formula in period.changes.items()}
        known = {name: formula for name, formula in changes.items() if name in system.symbols}
        documents.add_changes(model, period.start, known)
    documents.add_notes(model, notes)
    return libsbml.writeSBMLToString(document)


def _model_for(problem: Problem, system: System) -> str:
    """The user's own text, unless the tables name something that it hides from other tools."""
    definition, sbml = problem.definition, problem.tables.sbml
    named = {symbol(name) for name in names_in_use(problem.tables)}
    named |= _targets(problem, [p for periods in definition.experiments.values() for p in periods])
    if named.isdisjoint(system.local.values()) and not documents.has_submodels(sbml):
        return sbml
    return documents.portable(sbml, system)


def _targets(problem: Problem, periods: Sequence[Period]) -> set[sp.Symbol]:
    changed = {target for p in periods for target in (*(p.presets or ()), *p.changes)}
    return changed | {parameter.symbol for parameter in problem.definition.parameters}


def _settled_values(
    problem: Problem, system: System, experiment: str, time: float
) -> dict[str, float]:
    """The value of each of the model's ids at `time`, as the solver finds it."""
    blank = system.unset - _targets(problem, problem.definition.experiments[experiment])
    ids = [s.name for s in system.initial if s.name.isidentifier() and s not in blank]
    row = np.flatnonzero(problem.definition.rows["experiment"] == experiment)[0]
    rows = problem.tables.frames["measurement"].iloc[[row] * len(ids)]
    rows = rows.assign(observableId=ids, time=time, measurement="")
    rows = rows.drop(columns=["observableParameters", "noiseParameters"], errors="ignore")
    # An observable of the same name would hide the id, but not a formula.
    rows["observableId"] = "(" + rows["observableId"] + ")"
    solved = problem.tight().with_measurements(rows).simulate()["simulation"]
    if solved.isna().any():
        raise OdeBayesError(f"{experiment}: the pre-equilibration finds no steady state.")
    return dict(zip(ids, solved, strict=True))


def _by_id(system: System, values: Values, time: float) -> dict[str, float]:
    known = {**values, TIME: number(time)}
    named = (s for s in system.initial if s.name.isidentifier())
    return {s.name: as_float(substitute(system.rules.get(s, s), known)) for s in named}


def _start_at(
    document: libsbml.SBMLDocument,
    system: System,
    wanted: dict[str, float],
    time: float,
    listed: set[str],
) -> None:
    """Sets as few values as will do, so that initial assignments which still hold are kept."""
    done: set[str] = set()
    new = {name for name in listed if not math.isnan(wanted.get(name, math.nan))}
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
