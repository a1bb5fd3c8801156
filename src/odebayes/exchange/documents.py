"""Edits SBML through libSBML, which keeps notes and annotations."""

from collections.abc import Mapping
from html import escape

import libsbml
import sympy as sp

from odebayes.model.documents import flat_document
from odebayes.model.system import TIME, System, symbol, unused

# An experiment's changes come before the model's own events.
_FIRST = 1_000_000


def parsed(sbml: str) -> libsbml.SBMLDocument:
    """Of text that has been read as a model already."""
    return flat_document(sbml, "model")


def portable(sbml: str, system: System) -> str:
    """Flat, and with local parameters made global under the ids that tables know them by."""
    if not system.local and not has_submodels(sbml):
        return sbml
    document = parsed(sbml)
    model = document.getModel()
    for reaction in model.getListOfReactions():
        law = reaction.getKineticLaw()
        renamed = {}
        while law is not None and law.isSetMath() and law.getNumParameters():
            local = law.removeLocalParameter(0) if law.getLevel() > 2 else law.removeParameter(0)
            new = renamed[local.getId()] = system.local[f"{reaction.getId()}.{local.getId()}"].name
            _copy_parameter(local, model.createParameter(), new)
        if renamed:
            _rename(law.getMath(), renamed)
    return libsbml.writeSBMLToString(document)


def has_submodels(sbml: str) -> bool:
    return "listOfSubmodels" in sbml


def parameter_ids(sbml: str) -> list[str]:
    document = parsed(sbml)
    return [parameter.getId() for parameter in document.getModel().getListOfParameters()]


def seconds_per_time_unit(sbml: str) -> float | None:
    """None unless the model says. Before Level 3, seconds are a default that few models mean."""
    document = parsed(sbml)
    model = document.getModel()
    name = model.getTimeUnits() if model.getLevel() > 2 else "time"
    if name == "second":
        return 1.0
    definition = model.getUnitDefinition(name) if name else None
    if definition is None or definition.getNumUnits() != 1:
        return None
    unit = definition.getUnit(0)
    if not unit.isSecond() or unit.getExponentAsDouble() != 1:
        return None
    return float(unit.getMultiplier() * 10.0 ** unit.getScale())


def set_values(model: libsbml.Model, values: Mapping[str, float]) -> None:
    """Start values by id, in place of any initial assignments."""
    for name, value in values.items():
        model.removeInitialAssignment(name)
        if (species := model.getSpecies(name)) is not None:
            if _is_amount(species):
                species.setInitialAmount(value)
            else:
                species.setInitialConcentration(value)
        elif (compartment := model.getCompartment(name)) is not None:
            compartment.setSize(value)
        elif (parameter := model.getParameter(name)) is not None:
            parameter.setValue(value)
        else:
            model.getSpeciesReference(name).setStoichiometry(value)


def add_changes(model: libsbml.Model, time: float, changes: Mapping[str, sp.Expr]) -> None:
    """Events that make simultaneous changes. Concentrations stay as a compartment is resized."""
    first, second = dict(changes), {}
    # Tools differ on a species and its compartment in one event, so a parameter carries it over.
    for species in model.getListOfSpecies():
        name = species.getId()
        resized = species.getCompartment() in changes and not _is_amount(species)
        if resized and model.getAssignmentRuleByVariable(name) is None:
            carrier = unused(f"{name}_next", lambda id: model.getElementBySId(id) is not None)
            parameter = model.createParameter()
            parameter.setId(carrier)
            parameter.setValue(0.0)
            first[carrier], second[name] = first.pop(name, symbol(name)), symbol(carrier)
    for priority, assignments in ((_FIRST, first), (_FIRST - 1, second)):
        if assignments:
            _add_event(model, time, assignments, priority)


def _add_event(
    model: libsbml.Model, time: float, changes: Mapping[str, sp.Expr], priority: int
) -> None:
    event = model.createEvent()
    event.setUseValuesFromTriggerTime(priority == _FIRST)
    event.createPriority().setMath(_math(sp.Integer(priority)))
    trigger = event.createTrigger()
    trigger.setInitialValue(True)
    trigger.setPersistent(True)
    trigger.setMath(_math(sp.Ge(TIME, time)))
    for name, formula in changes.items():
        target = model.getElementBySId(name)
        if target.getConstant() and model.getSpecies(name) is not None:
            target.setBoundaryCondition(True)
        target.setConstant(False)
        assignment = event.createEventAssignment()
        assignment.setVariable(name)
        assignment.setMath(_math(formula))


def add_notes(model: libsbml.Model, sentences: list[str]) -> None:
    paragraphs = "".join(f"<p>{escape(sentence, quote=False)}</p>" for sentence in sentences)
    model.appendNotes(f'<body xmlns="http://www.w3.org/1999/xhtml">{paragraphs}</body>')


def _is_amount(species: libsbml.Species) -> bool:
    compartment = species.getModel().getCompartment(species.getCompartment())
    return species.getHasOnlySubstanceUnits() or compartment.getSpatialDimensionsAsDouble() == 0


def _copy_parameter(old: libsbml.Parameter, new: libsbml.Parameter, name: str) -> None:
    new.setId(name)
    new.setConstant(True)
    for part in ("Value", "Units", "MetaId", "SBOTerm", "Notes", "Annotation"):
        if getattr(old, f"isSet{part}")():
            getattr(new, f"set{part}")(getattr(old, f"get{part}")())
    if old.getLevel() > 1 and old.isSetName():
        new.setName(old.getName())


def _rename(node: libsbml.ASTNode, names: Mapping[str, str]) -> None:
    if node.getType() == libsbml.AST_NAME and node.getName() in names:
        node.setName(names[node.getName()])
    for index in range(node.getNumChildren()):
        _rename(node.getChild(index), names)


def _math(formula: sp.Basic) -> libsbml.ASTNode:
    from sbmlmath import SBMLMathMLPrinter, TimeSymbol

    formula = formula.xreplace({TIME: TimeSymbol("time")})
    printer = SBMLMathMLPrinter(literals_dimensionless=False)
    return libsbml.readMathMLFromString(printer.doprint(formula))
