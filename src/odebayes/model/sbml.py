"""Reads SBML into a System."""

from functools import lru_cache

import libsbml
import sympy as sp

from odebayes.errors import OdeBayesError
from odebayes.model.mathml import as_condition, as_number, convert, number
from odebayes.model.system import TIME, Event, Flux, System, resolve, symbol


@lru_cache(maxsize=16)
def read_sbml(text: str, source: str) -> System:
    """`source` names the file in messages."""
    document = libsbml.readSBMLFromString(text)
    for index in range(document.getNumErrors()):
        error = document.getError(index)
        if error.getSeverity() >= libsbml.LIBSBML_SEV_ERROR:
            message = " ".join(error.getMessage().split())
            raise OdeBayesError(f"{source}, line {error.getLine()}: not valid SBML. {message}")
    if document.getModel() is None:
        raise OdeBayesError(f"{source}: the SBML file holds no model.")
    return _Reader(document.getModel(), source).system()


class _Reader:
    def __init__(self, model: libsbml.Model, source: str) -> None:
        self.model, self.source = model, source
        self.initial: dict[sp.Symbol, sp.Expr] = {}
        self.rules: dict[sp.Symbol, sp.Expr] = {}
        self.rate_rules: dict[sp.Symbol, sp.Expr] = {}
        self.amounts: dict[sp.Symbol, sp.Expr] = {}
        self.event_targets = {
            symbol(assignment.getVariable())
            for event in model.getListOfEvents()
            for assignment in event.getListOfEventAssignments()
        }

    def where(self, element: libsbml.SBase) -> str:
        name = f" {element.getId()!r}" if element.getId() else ""
        return f"{self.source}, line {element.getLine()}, {element.getElementName()}{name}"

    def refuse(self, element: libsbml.SBase, feature: str) -> OdeBayesError:
        return OdeBayesError(f"{self.where(element)}: {feature} are not supported.")

    def math(self, element: libsbml.SBase, scope: dict[str, sp.Basic] | None = None) -> sp.Expr:
        return as_number(convert(element.getMath(), self.model, scope or {}, self.where(element)))

    def system(self) -> System:
        self.read_values()
        self.read_rules()
        self.read_species()
        fluxes = [self.read_reaction(reaction) for reaction in self.model.getListOfReactions()]
        fluxes += [Flux(rate, {state: sp.S.One}) for state, rate in self.rate_rules.items()]
        for assignment in self.model.getListOfInitialAssignments():
            if assignment.isSetMath():
                self.initial[symbol(assignment.getSymbol())] = self.math(assignment)

        rules = resolve(self.rules, {}, self.source)
        events = [
            self.read_event(event, rules)
            for event in self.model.getListOfEvents()
            if event.isSetTrigger() and event.getTrigger().isSetMath()
        ]
        changing = {state for flux in fluxes for state in flux.effects}
        changing |= {state for event in events for state in event.assignments}
        held = [s for s in self.initial if s not in rules]
        system = System(
            source=self.source,
            states=tuple(s for s in held if s in changing),
            constants=tuple(s for s in held if s not in changing),
            rules=rules,
            initial=self.initial,
            fluxes=tuple(
                Flux(f.rate.xreplace(rules), {s: e.xreplace(rules) for s, e in f.effects.items()})
                for f in fluxes
                if f.effects
            ),
            events=tuple(events),
            amounts={species: amount.xreplace(rules) for species, amount in self.amounts.items()},
            names={
                e.getId(): e.getName() for e in self.model.getListOfAllElements() if e.getName()
            },
            time_unit=self.model.getTimeUnits(),
        )
        self.check_names(system)
        return system

    def read_values(self) -> None:
        for compartment in self.model.getListOfCompartments():
            size = compartment.getSize() if compartment.isSetSize() else 1.0
            self.initial[symbol(compartment.getId())] = number(size)
        for parameter in self.model.getListOfParameters():
            self.initial[symbol(parameter.getId())] = _value(parameter)

    def read_rules(self) -> None:
        for rule in self.model.getListOfRules():
            if not rule.isSetMath():
                continue
            if rule.isAlgebraic():
                raise self.refuse(rule, "algebraic rules")
            target = symbol(rule.getVariable())
            if rule.isRate():
                self.rate_rules[target] = self.math(rule)
            else:
                self.rules[target] = self.math(rule)
                self.initial.pop(target, None)

    def changes_size(self, compartment: sp.Symbol) -> bool:
        return any(compartment in s for s in (self.rules, self.rate_rules, self.event_targets))

    def read_species(self) -> None:
        for species in self.model.getListOfSpecies():
            name, size = symbol(species.getId()), symbol(species.getCompartment())
            compartment = self.model.getCompartment(species.getCompartment())
            is_amount = (
                species.getHasOnlySubstanceUnits()
                or compartment.getSpatialDimensionsAsDouble() == 0
            )
            per = sp.S.One if is_amount else size
            self.amounts[name] = name * per
            if name in self.rules:
                continue
            if species.isSetInitialAmount():
                self.initial[name] = number(species.getInitialAmount()) / per
            elif species.isSetInitialConcentration():
                self.initial[name] = number(species.getInitialConcentration()) * size / per
            else:
                self.initial[name] = sp.nan
            if not is_amount and self.changes_size(size) and name not in self.rate_rules:
                amount = symbol(f"amount({name.name})")
                self.initial[amount] = name * size
                self.rules[name] = amount / size
                self.amounts[name] = amount

    def read_reaction(self, reaction: libsbml.Reaction) -> Flux:
        if reaction.getFast():
            raise self.refuse(reaction, "fast reactions")
        law = reaction.getKineticLaw()
        if law is None or not law.isSetMath():
            raise self.refuse(reaction, "reactions without a kinetic law")
        scope: dict[str, sp.Basic] = {}
        for parameter in law.getListOfParameters():
            name = f"{reaction.getId()}_{parameter.getId()}"
            while self.model.getElementBySId(name) is not None or symbol(name) in self.initial:
                name += "_"
            scope[parameter.getId()] = symbol(name)
            self.initial[symbol(name)] = _value(parameter)
        rate = self.rules[symbol(reaction.getId())] = self.math(law, scope)

        effects: dict[sp.Symbol, sp.Expr] = {}
        for sign, side in ((-1, reaction.getListOfReactants()), (1, reaction.getListOfProducts())):
            for reference in side:
                count = self.read_stoichiometry(reference)
                species = self.model.getSpecies(reference.getSpecies())
                if species is None:
                    raise OdeBayesError(
                        f"{self.where(reaction)}: the species {reference.getSpecies()!r} is not "
                        "defined. Add it to the list of species."
                    )
                if species.getBoundaryCondition() or species.getConstant():
                    continue
                if factor := species.getConversionFactor() or self.model.getConversionFactor():
                    count *= symbol(factor)
                name = symbol(species.getId())
                amount = self.amounts[name]
                state = amount if amount.is_Symbol else name
                effects[state] = effects.get(state, 0) + sign * count * state / amount
        return Flux(rate, {state: effect for state, effect in effects.items() if effect != 0})

    def read_stoichiometry(self, reference: libsbml.SpeciesReference) -> sp.Expr:
        if reference.isSetStoichiometryMath():
            return self.math(reference.getStoichiometryMath())
        count = number(reference.getStoichiometry()) / reference.getDenominator()
        if not reference.isSetId():
            return sp.S.One if count is sp.nan else count
        name = symbol(reference.getId())
        if name not in self.rules:
            self.initial[name] = sp.S.One if count is sp.nan else count
        return name

    def read_event(self, event: libsbml.Event, rules: dict[sp.Symbol, sp.Expr]) -> Event:
        trigger = event.getTrigger()
        delay, priority = (
            self.math(part) if part is not None and part.isSetMath() else None
            for part in (event.getDelay(), event.getPriority())
        )
        if delay is not None and not delay.is_zero:
            raise self.refuse(event, "event delays")
        if priority is not None and not priority.is_Number:
            raise self.refuse(event, "event priorities that are not numbers")
        if not trigger.getPersistent() and self.model.getNumEvents() > 1:
            raise self.refuse(event, "non-persistent triggers beside other events")
        assignments = {}
        for assignment in event.getListOfEventAssignments():
            if assignment.isSetMath():
                target, value = symbol(assignment.getVariable()), self.math(assignment)
                if target in rules and target in self.amounts:
                    target, value = self.amounts[target], value * self.amounts[target] / target
                assignments[target] = value.xreplace(rules)
        condition = convert(trigger.getMath(), self.model, {}, self.where(event))
        return Event(
            trigger=as_condition(condition).xreplace(rules),
            assignments=assignments,
            starts_true=trigger.getInitialValue(),
            values_from_trigger_time=event.getUseValuesFromTriggerTime(),
            priority=priority,
        )

    def check_names(self, system: System) -> None:
        formulas = [*system.initial.values(), *system.rules.values(), *self.rate_rules.values()]
        for event in system.events:
            formulas += [event.trigger, *event.assignments.values()]
        used = set().union(*(formula.free_symbols for formula in formulas))
        if unknown := sorted(s.name for s in used - {TIME} if s.name not in system.symbols):
            raise OdeBayesError(
                f"{self.source}: formulas use {', '.join(unknown)}, which the model does not "
                "define. Add each as a parameter."
            )


def _value(parameter: libsbml.Parameter) -> sp.Expr:
    return number(parameter.getValue()) if parameter.isSetValue() else sp.nan
