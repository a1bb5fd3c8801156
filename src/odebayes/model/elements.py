"""An SBML model's elements by id, with their formulas and their places in the file."""

from collections.abc import Iterator
from contextlib import contextmanager

import libsbml
import sympy as sp

from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.model.algebra import FormulaError, as_number
from odebayes.model.mathml import MathReader, Scope
from odebayes.model.system import TIME, symbol


class Elements:
    """`source` names the file in messages."""

    def __init__(self, model: libsbml.Model, source: str) -> None:
        self.model, self.source = model, source
        self.formulas = MathReader(model)
        self.references = [
            reference
            for reaction in model.getListOfReactions()
            for reference in (*reaction.getListOfReactants(), *reaction.getListOfProducts())
        ]
        self.by_id: dict[str, libsbml.SBase] = {}
        for element in (
            *model.getListOfCompartments(),
            *model.getListOfSpecies(),
            *model.getListOfParameters(),
            *model.getListOfReactions(),
            *(reference for reference in self.references if self.is_variable(reference)),
        ):
            if self.by_id.setdefault(element.getId(), element) is not element:
                raise self.fault(element, "this id is used twice. Rename one.")

    def is_variable(self, reference: libsbml.SpeciesReference) -> bool:
        return self.model.getLevel() > 2 and reference.isSetId()

    def where(self, element: libsbml.SBase) -> str:
        if isinstance(element, libsbml.KineticLaw | libsbml.Trigger | libsbml.StoichiometryMath):
            return self.where(element.getParentSBMLObject())
        name = f" {element.getId()!r}" if element.getId() else ""
        return f"{self.source}, line {element.getLine()}, {element.getElementName()}{name}"

    def fault(self, element: libsbml.SBase, message: str) -> OdeBayesError:
        return OdeBayesError(f"{self.where(element)}: {message}")

    @contextmanager
    def at(self, element: libsbml.SBase) -> Iterator[None]:
        """Puts the element's place before a fault in a formula."""
        try:
            yield
        except FormulaError as error:
            raise self.fault(element, str(error)) from None

    def formula(self, element: libsbml.SBase, scope: Scope | None = None) -> sp.Basic:
        """The element's math, once every name in it is known to be defined."""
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
        if name not in self.by_id:
            hint = did_you_mean(name, self.by_id)
            raise self.fault(element, f"{name!r} is not defined.{hint} Correct it, or define it.")
        return symbol(name)
