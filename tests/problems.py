"""Small problems for tests. Models of the same structure share one compiled extension."""

import libsbml
import numpy as np
import pandas as pd

from odebayes.problem.problem import Problem
from odebayes.problem.tables import Tables


def sbml(parameters, species=None, reactions=(), rules=None, events=()):
    """`species` maps ids to start values or formulas; a reaction is ({species: change}, rate).

    An event is (trigger, {target: formula}).
    """
    document = libsbml.SBMLDocument(3, 2)
    model = document.createModel()
    compartment = model.createCompartment()
    compartment.initDefaults()
    compartment.setId("volume")
    compartment.setSize(1)
    changing = {*(rules or {}), *(target for _, changes in events for target in changes)}
    for name, value in {**dict.fromkeys(rules or {}, 0), **parameters}.items():
        parameter = model.createParameter()
        parameter.setId(name)
        parameter.setValue(value)
        parameter.setConstant(name not in changing)
    for name, value in (species or {}).items():
        entry = model.createSpecies()
        entry.initDefaults()
        entry.setId(name)
        entry.setCompartment("volume")
        _math(model.createInitialAssignment(), value).setSymbol(name)
    for index, (changes, rate) in enumerate(reactions):
        reaction = model.createReaction()
        reaction.setId(f"reaction{index}")
        reaction.setReversible(True)
        for name, change in changes.items():
            reference = reaction.createProduct() if change > 0 else reaction.createReactant()
            reference.setSpecies(name)
            reference.setStoichiometry(abs(change))
            reference.setConstant(True)
        _math(reaction.createKineticLaw(), rate)
    for name, formula in (rules or {}).items():
        _math(model.createAssignmentRule(), formula).setVariable(name)
    for condition, changes in events:
        event = model.createEvent()
        event.setUseValuesFromTriggerTime(True)
        trigger = _math(event.createTrigger(), condition)
        trigger.setInitialValue(True)
        trigger.setPersistent(True)
        for name, formula in changes.items():
            _math(event.createEventAssignment(), formula).setVariable(name)
    return libsbml.writeSBMLToString(document)


def _math(element, formula):
    element.setMath(libsbml.parseL3Formula(str(formula)))
    return element


def parameter(name, nominal, lower, upper, scale="log10", prior="", arguments="", estimate=1):
    return {
        "parameterId": name,
        "parameterScale": scale,
        "lowerBound": lower,
        "upperBound": upper,
        "nominalValue": nominal,
        "estimate": estimate,
        "objectivePriorType": prior,
        "objectivePriorParameters": arguments,
    }


def observable(name, formula, noise, transformation="lin", distribution="normal"):
    return {
        "observableId": name,
        "observableFormula": formula,
        "noiseFormula": noise,
        "observableTransformation": transformation,
        "noiseDistribution": distribution,
    }


def build(model, parameters, observables, measurements, conditions=None, **options):
    """`measurements` needs time and measurement; the first observable and condition are implied."""
    conditions = pd.DataFrame(conditions or {"conditionId": ["control"]})
    implied = {
        "observableId": observables[0]["observableId"],
        "simulationConditionId": conditions["conditionId"][0],
    }
    measurements = pd.DataFrame(measurements)
    tables = Tables(1, model, "model.xml", {}).replacing(
        parameter=pd.DataFrame(parameters),
        observable=pd.DataFrame(observables),
        condition=conditions,
        measurement=measurements.assign(
            **{column: value for column, value in implied.items() if column not in measurements}
        ),
    )
    return Problem(tables, "test", **options)


def write(problem, folder):
    """Saves the problem as PEtab files and returns the YAML file."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in problem.tables.files().items():
        (folder / name).write_bytes(content)
    return folder / "problem.yaml"


def curve(formula, parameters, times, values, noise=1.0, **kind):
    """A problem with no states: the observable is a formula in time. Needs no compiler."""
    model = sbml({row["parameterId"]: 1.0 for row in parameters})
    measurements = {"time": times, "measurement": values}
    return build(model, parameters, [observable("y", formula, noise, **kind)], measurements)


def pairing_model():
    """dA/dt = -k A^2, so A = a0 / (1 + a0 k t). The nonlinear model that tests should reuse."""
    return sbml({"k": 1.0, "a0": 1.0}, {"A": "a0"}, [({"A": -1}, "k * A^2")])


def pairing(k=0.5, a0=2.0, sigma=0.05, seed=0, count=20):
    """Simulated measurements of `pairing_model`, with k, a0 and sigma estimated."""
    times = np.linspace(0.25, 8, count)
    values = a0 / (1 + a0 * k * times) + sigma * np.random.default_rng(seed).standard_normal(count)
    truth = {"k": k, "a0": a0, "sigma": sigma}
    parameters = [parameter(name, value, value / 1e3, value * 1e2) for name, value in truth.items()]
    measurements = {"time": times, "measurement": values, "simulated": True}
    return build(pairing_model(), parameters, [observable("y", "A", "sigma")], measurements)
