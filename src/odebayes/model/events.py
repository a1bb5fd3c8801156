"""Reads SBML's events, and refuses those that the solver would get wrong."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import permutations

import libsbml
import sympy as sp

from odebayes.model.algebra import FormulaError, as_condition, substitute, substitute_each
from odebayes.model.elements import Elements
from odebayes.model.system import TIME, Event, Values


def read_event(elements: Elements, element: libsbml.Event) -> Event:
    delay = element.getDelay()
    if delay is not None and delay.isSetMath() and not elements.math(delay).is_zero:
        raise elements.fault(
            element, "event delays are not supported. Trigger the event at the later time."
        )
    assignments = {
        elements.known(element, assignment.getVariable()): elements.math(assignment)
        for assignment in element.getListOfEventAssignments()
        if assignment.isSetMath()
    }
    trigger = element.getTrigger()
    return Event(
        as_condition(elements.formula(trigger)),
        assignments,
        trigger.getInitialValue(),
        element.getUseValuesFromTriggerTime(),
    )


def in_firing_order(
    elements: Elements,
    events: Iterable[tuple[libsbml.Event, Event]],
    rules: Values,
    moving: set[sp.Symbol],
) -> list[Event]:
    """By priority, with the `rules` written out. The `moving` states change continuously."""
    acting = []
    for element, event in events:
        with elements.at(element):
            trigger = _reachable(substitute(event.trigger, rules), moving)
            assignments = substitute_each(event.assignments, rules)
        if assignments:
            acting.append((element, replace(event, trigger=trigger, assignments=assignments)))
    if len(acting) == 1:
        return [acting[0][1]]
    ranked = [(_priority(elements, element), element, event) for element, event in acting]
    for (rank, element, event), (other_rank, _, other) in permutations(ranked, 2):
        written = other.assignments.keys()
        if not element.getTrigger().getPersistent() and event.trigger.free_symbols & written:
            raise elements.fault(
                element,
                "non-persistent triggers that another event can cancel are not supported. "
                "Make it persistent.",
            )
        tied = rank == other_rank > -math.inf and event.trigger == other.trigger
        if tied and _touched(event) & written:
            raise elements.fault(
                element,
                "events of equal priority, which fire in random order, are not supported. "
                "Give them different priorities.",
            )
    return [event for _, _, event in sorted(ranked, key=lambda entry: -entry[0])]


def _priority(elements: Elements, event: libsbml.Event) -> float:
    element = event.getPriority()
    if element is None or not element.isSetMath():
        return -math.inf
    if not (priority := elements.math(element)).is_Number:
        raise elements.fault(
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
