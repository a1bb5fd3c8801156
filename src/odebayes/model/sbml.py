"""Reads SBML into a System."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import permutations

import libsbml
import sympy as sp

from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.model.algebra import (
    FormulaError,
    as_condition,
    as_number,
    extent,
    number,
    substitute,
)
from odebayes.model.algebraic import solve_rules
from odebayes.model.documents import flat_document
from odebayes.model.mathml import MathReader, Scope
from odebayes.model.pacing import with_pacing
from odebayes.model.system import TIME, Event, Flux, System, Values, resolve, symbol

# Of all rates together.
MAX_TOTAL_SIZE = 2_000_000


@lru_cache(maxsize=16)
def read_sbml(text: str, source: str) -> System:
    """`source` names the file in messages."""
    document = flat_document(text, source)
    try:
        return with_pacing(_Reader(document.getModel(), source).system())
    except FormulaError as error:
        raise OdeBayesError(f"{source}: {error}") from None


class _Reader:
    def __init__(self, model: libsbml.Model, source: str) -> None:
        self.model, self.source = model, source
        self.formulas = MathReader(model)
        self.elements: dict[str, libsbml.SBase] = {}
        self.local: dict[str, sp.Symbol] = {}
        self.initial: dict[sp.Symbol, sp.Expr] = {}
        self.unset: set[sp.Symbol] = set()
        self.rules: dict[sp.Symbol, sp.Expr] = {}
        self.rate_rules: dict[sp.Symbol, sp.Expr] = {}
        self.amounts: dict[sp.Symbol, sp.Expr] = {}
        self.sizes: dict[sp.Symbol, sp.Expr] = {}
        self.references = [
            reference
            for reaction in model.getListOfReactions()
            for reference in (*reaction.getListOfReactants(), *reaction.getListOfProducts())
        ]
        self.events = [
            event
            for event in model.getListOfEvents()
            if event.isSetTrigger() and event.getTrigger().isSetMath()
        ]
        self.event_targets = {
            symbol(assignment.getVariable())
            for event in self.events
            for assignment in event.getListOfEventAssignments()
        }

    def system(self) -> System:
        self.read_ids()
        self.read_values()
        self.read_rules()
        self.read_species()
        self.read_initial_assignments()
        fluxes = [self.read_reaction(reaction) for reaction in self.model.getListOfReactions()]
        fluxes += [self.rate_rule_flux(target) for target in self.rate_rules]
        events = [self.read_event(event) for event in self.events]
        self.define_rates(fluxes)

        rules = resolve(self.rules, {}, self.source)
        fluxes = [
            Flux(substitute(flux.rate, rules), _substituted(flux.effects, rules))
            for flux in fluxes
            if flux.effects
        ]
        if sum(extent(flux.rate)[0] * len(flux.effects) for flux in fluxes) > MAX_TOTAL_SIZE:
            raise FormulaError(f"the rates exceed the limit of {MAX_TOTAL_SIZE:,} terms in all.")
        moving = {state for flux in fluxes for state in flux.effects}
        events = self.order_events(events, rules, moving)
        changing = moving.union(*(event.assignments for event in events))
        held = [s for s in self.initial if s not in rules]
        return System(
            source=self.source,
            states=tuple(s for s in held if s in changing),
            constants=tuple(s for s in held if s not in changing),
            rules=rules,
            initial=self.initial,
            unset=frozenset(self.unset & self.initial.keys()),
            fluxes=tuple(fluxes),
            events=tuple(events),
            amounts=_substituted(self.amounts, rules),
            sizes=self.sizes,
            local=self.local,
            names={name: e.getName() for name, e in self.elements.items() if e.getName()},
            time_unit=self.model.getTimeUnits(),
        )

    # Places, and formulas with their names checked.

    def where(self, element: libsbml.SBase) -> str:
        if isinstance(element, libsbml.KineticLaw | libsbml.Trigger | libsbml.StoichiometryMath):
            return self.where(element.getParentSBMLObject())
        name = f" {element.getId()!r}" if element.getId() else ""
        return f"{self.source}, line {element.getLine()}, {element.getElementName()}{name}"

    def fault(self, element: libsbml.SBase, message: str) -> OdeBayesError:
        return OdeBayesError(f"{self.where(element)}: {message}")

    @contextmanager
    def at(self, element: libsbml.SBase) -> Iterator[None]:
        try:
            yield
        except FormulaError as error:
            raise self.fault(element, str(error)) from None

    def formula(self, element: libsbml.SBase, scope: Scope | None = None) -> sp.Basic:
        with self.at(element):
            formula = self.formulas.read(element.getMath(), scope or {})
        for name in sorted(s.name for s in formula.free_symbols - {TIME}):
            name = name.removeprefix("rateOf(").removesuffix(")")
            if symbol(name) not in (scope or {}).values():
                self.known(element, name)
        return formula

    def math(self, element: libsbml.SBase, scope: Scope | None = None) -> sp.Expr:
        return as_number(self.formula(element, scope))

    def known(self, element: libsbml.SBase, name: str) -> sp.Symbol:
        if name not in self.elements:
            hint = did_you_mean(name, self.elements)
            raise self.fault(element, f"{name!r} is not defined.{hint} Correct it, or define it.")
        return symbol(name)

    # Values and rules.

    def read_ids(self) -> None:
        model = self.model
        for element in (
            *model.getListOfCompartments(),
            *model.getListOfSpecies(),
            *model.getListOfParameters(),
            *model.getListOfReactions(),
            *(reference for reference in self.references if self.is_variable(reference)),
        ):
            if self.elements.setdefault(element.getId(), element) is not element:
                raise self.fault(element, "this id is used twice. Rename one.")

    def is_variable(self, reference: libsbml.SpeciesReference) -> bool:
        return self.model.getLevel() > 2 and reference.isSetId()

    def set_start(self, name: sp.Symbol, value: sp.Expr | None) -> None:
        self.initial[name] = sp.nan if value is None else value
        (self.unset.add if value is None else self.unset.discard)(name)

    def read_values(self) -> None:
        for compartment in self.model.getListOfCompartments():
            sized = compartment.isSetSize() or self.model.getLevel() == 1
            size = number(compartment.getSize()) if sized else None
            self.set_start(symbol(compartment.getId()), size)
        for parameter in self.model.getListOfParameters():
            self.set_start(symbol(parameter.getId()), _value(parameter))
        for reference in filter(self.is_variable, self.references):
            self.set_start(symbol(reference.getId()), _stoichiometry(reference))

    def read_rules(self) -> None:
        equations = {}
        for index, rule in enumerate(self.model.getListOfRules()):
            if not rule.isSetMath():
                continue
            if rule.isAlgebraic():
                equations[f"{self.where(rule)} (rule {index + 1})"] = self.math(rule)
                continue
            target = self.known(rule, rule.getVariable())
            if target in self.rules or target in self.rate_rules or target in self.reacting:
                raise self.fault(
                    rule,
                    f"another rule or a reaction changes {target.name} too. Remove one, or make "
                    "it a boundary species.",
                )
            (self.rate_rules if rule.isRate() else self.rules)[target] = self.math(rule)
        if equations:
            rules = resolve(self.rules, {}, self.source)
            equations = {place: substitute(zero, rules) for place, zero in equations.items()}
            self.rules |= solve_rules(equations, self.undetermined())
        for target in self.rules:
            self.initial.pop(target, None)

    def undetermined(self) -> list[set[sp.Symbol]]:
        """What an algebraic rule may determine. Level 1 cannot mark anything as constant."""
        taken = {*self.rules, *self.rate_rules, *self.reacting, *self.event_targets}
        free = {
            symbol(name): element
            for name, element in self.elements.items()
            if not isinstance(element, libsbml.Reaction)
            and (self.model.getLevel() == 1 or not element.getConstant())
            and symbol(name) not in taken
        }
        blank = {s for s, element in free.items() if s in self.unset or _is_blank(element)}
        blank -= {symbol(a.getSymbol()) for a in self.model.getListOfInitialAssignments()}
        species = {s for s, element in free.items() if isinstance(element, libsbml.Species)}
        return (
            [blank, blank | species, set(free)] if self.model.getLevel() == 1 else [blank, {*free}]
        )

    @cached_property
    def reacting(self) -> set[sp.Symbol]:
        """The species that reactions change."""
        named = {reference.getSpecies() for reference in self.references}
        return {
            symbol(species.getId())
            for species in self.model.getListOfSpecies()
            if species.getId() in named
            and not (species.getBoundaryCondition() or species.getConstant())
        }

    def read_species(self) -> None:
        resized = {*self.rules, *self.rate_rules, *self.event_targets}
        for species in self.model.getListOfSpecies():
            name, size = symbol(species.getId()), self.known(species, species.getCompartment())
            compartment = self.elements[size.name]
            if not isinstance(compartment, libsbml.Compartment):
                raise self.fault(species, f"{size.name} is not a compartment. Correct it.")
            if compartment.getSpatialDimensionsAsDouble() == 0 and size in self.unset - resized:
                size = sp.S.One
            per = sp.S.One if species.getHasOnlySubstanceUnits() else size
            self.amounts[name], self.sizes[name] = name * per, size
            if name in self.rules:
                continue
            if species.isSetInitialAmount():
                self.set_start(name, number(species.getInitialAmount()) / per)
            elif species.isSetInitialConcentration():
                self.set_start(name, number(species.getInitialConcentration()) * size / per)
            else:
                self.set_start(name, None)
            if per in resized:
                amount = self.amounts[name] = symbol(f"amount({name.name})")
                self.initial[amount], self.rules[name] = name * size, amount / size

    def read_initial_assignments(self) -> None:
        assigned = set()
        for assignment in self.model.getListOfInitialAssignments():
            if assignment.isSetMath():
                target = self.known(assignment, assignment.getSymbol())
                if target in assigned or target not in self.initial:
                    raise self.fault(
                        assignment, "a rule or another assignment sets this value too. Remove one."
                    )
                assigned.add(target)
                self.set_start(target, self.math(assignment))

    # Rates.

    def read_reaction(self, reaction: libsbml.Reaction) -> Flux:
        if reaction.getFast():
            raise self.fault(
                reaction, "fast reactions are not supported. Give it large rate constants instead."
            )
        effects: dict[sp.Symbol, sp.Expr] = {}
        for sign, side in ((-1, reaction.getListOfReactants()), (1, reaction.getListOfProducts())):
            for reference in side:
                name = self.known(reaction, reference.getSpecies())
                if name not in self.amounts:
                    raise self.fault(reaction, f"{name.name} is not a species. Correct it.")
                if name in self.reacting:
                    amount = self.amounts[name]
                    state = amount if amount.is_Symbol else name
                    effect = sign * self.read_count(reference) * state / amount
                    effects[state] = effects.get(state, 0) + effect
        name, law = symbol(reaction.getId()), reaction.getKineticLaw()
        if law is not None and law.isSetMath():
            self.rules[name] = self.math(law, self.read_local_parameters(reaction))
        elif effects:
            fluxes = " or flux balance models (fbc)" if self.model.getPlugin("fbc") else ""
            raise self.fault(
                reaction, f"reactions without a kinetic law{fluxes} are not supported. Give it one."
            )
        else:
            self.set_start(name, None)
        return Flux(name, {state: effect for state, effect in effects.items() if effect != 0})

    def read_local_parameters(self, reaction: libsbml.Reaction) -> Scope:
        law, scope = reaction.getKineticLaw(), {}
        for parameter in map(law.getParameter, range(law.getNumParameters())):
            name = f"{reaction.getId()}_{parameter.getId()}"
            while name in self.elements or symbol(name) in self.initial:
                name += "_"
            scope[parameter.getId()] = symbol(name)
            self.local[f"{reaction.getId()}.{parameter.getId()}"] = symbol(name)
            self.set_start(symbol(name), _value(parameter))
        return scope

    def read_count(self, reference: libsbml.SpeciesReference) -> sp.Expr:
        """The stoichiometry, times the conversion factor."""
        if reference.isSetStoichiometryMath():
            count = self.math(reference.getStoichiometryMath())
        elif self.is_variable(reference):
            count = symbol(reference.getId())
        else:
            count = _stoichiometry(reference)
        species = self.elements[reference.getSpecies()]
        factor = species.getConversionFactor() or self.model.getConversionFactor()
        return count * self.known(species, factor) if factor else count

    def rate_rule_flux(self, target: sp.Symbol) -> Flux:
        rate = self.rate_rules[target]
        if target not in self.rules:
            return Flux(rate, {target: sp.S.One})
        size = self.sizes[target]
        growth = target * self.formulas.rate_of(size)
        return Flux(rate * size + growth, {self.amounts[target]: sp.S.One})

    def define_rates(self, fluxes: list[Flux]) -> None:
        """Adds a rule for each rateOf."""
        rates = self.formulas.rates
        while missing := [target for target, rate in rates.items() if rate not in self.rules]:
            for target in missing:
                if target.name.count("rateOf(") > 2:
                    raise FormulaError(f"{target.name} is not supported. Rewrite the formula.")
                if target in self.rate_rules:
                    terms = [self.rate_rules[target]]
                elif target in self.rules:
                    rule = self.rules[target]
                    terms = [rule.diff(s) * self.formulas.rate_of(s) for s in rule.free_symbols]
                else:
                    terms = [f.rate * f.effects[target] for f in fluxes if target in f.effects]
                rate = sp.S.One if target == TIME else sp.Add(*terms)
                if rate.has(sp.Derivative, sp.Heaviside, sp.sign, sp.polygamma):
                    raise FormulaError(
                        f"the rate of {target.name} is needed, and is not supported for a rule "
                        "with steps or kinks. Write it as a rate rule."
                    )
                self.rules[rates[target]] = rate

    # Events.

    def read_event(self, event: libsbml.Event) -> Event:
        delay = event.getDelay()
        if delay is not None and delay.isSetMath() and not self.math(delay).is_zero:
            raise self.fault(
                event, "event delays are not supported. Trigger the event at the later time."
            )
        assignments = {}
        for assignment in event.getListOfEventAssignments():
            if not assignment.isSetMath():
                continue
            target, value = self.known(event, assignment.getVariable()), self.math(assignment)
            if target not in self.initial:
                raise self.fault(event, f"{target.name} follows a rule. Remove its assignment.")
            if target in self.rules:
                target, value = self.amounts[target], value * self.sizes[target]
            assignments[target] = value
        trigger = event.getTrigger()
        return Event(
            as_condition(self.formula(trigger)),
            assignments,
            trigger.getInitialValue(),
            event.getUseValuesFromTriggerTime(),
        )

    def order_events(
        self, events: list[Event], rules: Values, moving: set[sp.Symbol]
    ) -> list[Event]:
        """By priority, with the rules written out. Refuses what the solver would get wrong."""
        entries = []
        for element, event in zip(self.events, events, strict=True):
            with self.at(element):
                trigger = _reachable(substitute(event.trigger, rules), moving)
                assignments = _substituted(event.assignments, rules)
            if assignments:
                entries.append((element, replace(event, trigger=trigger, assignments=assignments)))
        ranked = [(self.priority(element, len(entries)), element, e) for element, e in entries]
        for (rank, element, event), (other_rank, _, other) in permutations(ranked, 2):
            written = other.assignments.keys()
            if not element.getTrigger().getPersistent() and event.trigger.free_symbols & written:
                raise self.fault(
                    element,
                    "non-persistent triggers that another event can cancel are not supported. "
                    "Make it persistent.",
                )
            tied = rank == other_rank > -math.inf and event.trigger == other.trigger
            if tied and _touched(event) & written:
                raise self.fault(
                    element,
                    "events of equal priority, which fire in random order, are not supported. "
                    "Give them different priorities.",
                )
        return [event for _, _, event in sorted(ranked, key=lambda entry: -entry[0])]

    def priority(self, event: libsbml.Event, count: int) -> float:
        element = event.getPriority()
        if element is None or not element.isSetMath() or count == 1:
            return -math.inf
        if not (priority := self.math(element)).is_Number:
            raise self.fault(
                event, "event priorities that are not numbers are not supported. Give a number."
            )
        return float(priority)


def _reachable(trigger: sp.Basic, moving: set[sp.Symbol]) -> sp.Basic:
    """A solver steps over an equality that holds for an instant."""
    if isinstance(trigger, sp.Eq) and TIME in trigger.args:
        moment = trigger.rhs if trigger.lhs == TIME else trigger.lhs
        if not moment.free_symbols & {TIME, *moving}:
            return moment <= TIME
    for equality in trigger.atoms(sp.Eq):
        steps = {part: sp.Dummy() for part in equality.atoms(sp.floor, sp.ceiling, sp.Piecewise)}
        if any(side.xreplace(steps).free_symbols & {TIME, *moving} for side in equality.args):
            raise FormulaError(
                "triggers that test a continuously changing quantity for equality are not "
                "supported. Use >= or <=."
            )
    return trigger


def _touched(event: Event) -> set[sp.Symbol]:
    """What another event must leave alone for their order not to matter."""
    read = () if event.values_from_trigger_time else event.assignments.values()
    return set(event.assignments).union(*(value.free_symbols for value in read))


def _substituted(formulas: Values, rules: Values) -> dict[sp.Symbol, sp.Expr]:
    return {target: substitute(formula, rules) for target, formula in formulas.items()}


def _value(parameter: libsbml.Parameter) -> sp.Expr | None:
    return number(parameter.getValue()) if parameter.isSetValue() else None


def _stoichiometry(reference: libsbml.SpeciesReference) -> sp.Expr:
    count = number(reference.getStoichiometry()) / reference.getDenominator()
    return sp.S.One if count is sp.nan else count


def _is_blank(element: libsbml.SBase) -> bool:
    return isinstance(element, libsbml.Species) and not (
        element.isSetInitialAmount() or element.isSetInitialConcentration()
    )
