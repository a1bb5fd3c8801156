"""Reads SBML into a System."""

from dataclasses import replace
from functools import cached_property, lru_cache

import libsbml
import sympy as sp

from odebayes.errors import OdeBayesError
from odebayes.model.algebra import (
    FormulaError,
    extent,
    number,
    substitute,
    substitute_each,
)
from odebayes.model.algebraic import solve_rules
from odebayes.model.documents import flat_document
from odebayes.model.elements import Elements
from odebayes.model.events import in_firing_order, read_event
from odebayes.model.mathml import Scope
from odebayes.model.pacing import with_pacing
from odebayes.model.system import TIME, Event, Flux, System, resolve, symbol, unused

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


class _Reader(Elements):
    """Collects start values, rules and rates, which the later steps complete."""

    def __init__(self, model: libsbml.Model, source: str) -> None:
        super().__init__(model, source)
        self.local: dict[str, sp.Symbol] = {}
        self.initial: dict[sp.Symbol, sp.Expr] = {}
        self.unset: set[sp.Symbol] = set()
        self.rules: dict[sp.Symbol, sp.Expr] = {}
        self.rate_rules: dict[sp.Symbol, sp.Expr] = {}
        self.amounts: dict[sp.Symbol, sp.Expr] = {}
        self.sizes: dict[sp.Symbol, sp.Expr] = {}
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
        self.read_values()
        self.read_rules()
        self.read_species()
        self.read_initial_assignments()
        fluxes = [self.read_reaction(reaction) for reaction in self.model.getListOfReactions()]
        fluxes += [self.rate_rule_flux(target) for target in self.rate_rules]
        events = [self.event_on_states(event) for event in self.events]
        self.define_rates(fluxes)

        rules = resolve(self.rules, {}, self.source)
        fluxes = [
            Flux(substitute(flux.rate, rules), substitute_each(flux.effects, rules))
            for flux in fluxes
            if flux.effects
        ]
        if sum(extent(flux.rate)[0] * len(flux.effects) for flux in fluxes) > MAX_TOTAL_SIZE:
            raise FormulaError(f"the rates exceed the limit of {MAX_TOTAL_SIZE:,} terms in all.")
        moving = {state for flux in fluxes for state in flux.effects}
        events = in_firing_order(self, zip(self.events, events, strict=True), rules, moving)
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
            amounts=substitute_each(self.amounts, rules),
            sizes=self.sizes,
            local=self.local,
            names={name: e.getName() for name, e in self.by_id.items() if e.getName()},
            time_unit=self.model.getTimeUnits(),
        )

    # Values and rules.

    def set_start(self, name: sp.Symbol, value: sp.Expr | None) -> None:
        if value is None:
            self.initial[name] = sp.nan
            self.unset.add(name)
        else:
            self.initial[name] = value
            self.unset.discard(name)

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
            equations = substitute_each(equations, rules)
            self.rules |= solve_rules(equations, self.undetermined())
        for target in self.rules:
            self.initial.pop(target, None)

    def undetermined(self) -> list[set[sp.Symbol]]:
        """What an algebraic rule may determine. Level 1 cannot mark anything as constant."""
        taken = {*self.rules, *self.rate_rules, *self.reacting, *self.event_targets}
        free = {
            symbol(name): element
            for name, element in self.by_id.items()
            if not isinstance(element, libsbml.Reaction)
            and (self.model.getLevel() == 1 or not element.getConstant())
            and symbol(name) not in taken
        }
        blank = {s for s, element in free.items() if s in self.unset or _is_blank(element)}
        blank -= {symbol(a.getSymbol()) for a in self.model.getListOfInitialAssignments()}
        if self.model.getLevel() > 1:
            return [blank, set(free)]
        species = {s for s, element in free.items() if isinstance(element, libsbml.Species)}
        return [blank, blank | species, set(free)]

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
            compartment = self.by_id[size.name]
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
            name = unused(
                f"{reaction.getId()}_{parameter.getId()}",
                lambda name: name in self.by_id or symbol(name) in self.initial,
            )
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
        species = self.by_id[reference.getSpecies()]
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

    def event_on_states(self, element: libsbml.Event) -> Event:
        """A species in a changing compartment is set through its amount."""
        event, assignments = read_event(self, element), {}
        for target, value in event.assignments.items():
            if target not in self.initial:
                raise self.fault(element, f"{target.name} follows a rule. Remove its assignment.")
            if target in self.rules:
                target, value = self.amounts[target], value * self.sizes[target]
            assignments[target] = value
        return replace(event, assignments=assignments)


def _value(parameter: libsbml.Parameter) -> sp.Expr | None:
    return number(parameter.getValue()) if parameter.isSetValue() else None


def _stoichiometry(reference: libsbml.SpeciesReference) -> sp.Expr:
    count = number(reference.getStoichiometry()) / reference.getDenominator()
    return sp.S.One if count is sp.nan else count


def _is_blank(element: libsbml.SBase) -> bool:
    return isinstance(element, libsbml.Species) and not (
        element.isSetInitialAmount() or element.isSetInitialConcentration()
    )
