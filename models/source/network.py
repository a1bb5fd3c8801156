"""A short way to state a reaction network, with units, and write it as SBML."""

from html import escape

import libsbml

THESIS = (
    "Hug S (2014). From low-dimensional model selection to high-dimensional inference: tailoring "
    "Bayesian methods to biological dynamical systems. Thesis, Technische Universität München."
)
PAPER = (
    "Raue A, Schilling M, Bachmann J, et al. (2013). Lessons learned from quantitative dynamical "
    "modeling in systems biology. PLoS ONE 8(9), e74335. doi:10.1371/journal.pone.0074335."
)

# A unit's id is a product of these words, where "per" inverts the next one, as in per_nM_per_min.
# Each word is a product of (kind, exponent, power of ten, multiplier).
_WORDS = {
    "s": [("second", 1, 0, 1)],
    "min": [("second", 1, 0, 60)],
    "h": [("second", 1, 0, 3600)],
    "day": [("second", 1, 0, 86400)],
    "pl": [("litre", 1, -12, 1)],
    "pmol": [("mole", 1, -12, 1)],
    "zmol": [("mole", 1, -21, 1)],
    "M": [("mole", 1, 0, 1), ("litre", -1, 0, 1)],
    "pM": [("mole", 1, -12, 1), ("litre", -1, 0, 1)],
    "nM": [("mole", 1, -9, 1), ("litre", -1, 0, 1)],
    "percent": [("dimensionless", 1, -2, 1)],
    "au": [("dimensionless", 1, 0, 1)],
}


class Network:
    def __init__(self, id: str, name: str, notes: list[str], *, time: str, substance: str):
        self.id = id
        self._document = libsbml.SBMLDocument(3, 2)
        self._model = model = self._document.createModel(id)
        model.setName(name)
        paragraphs = "".join(f"<p>{escape(note)}</p>" for note in notes)
        model.setNotes(f'<body xmlns="http://www.w3.org/1999/xhtml">{paragraphs}</body>')
        model.setTimeUnits(self._unit(time))
        model.setSubstanceUnits(self._unit(substance))
        model.setExtentUnits(self._unit(substance))

    def compartment(self, id: str, name: str, size: float = 1, unit: str = "litre") -> None:
        compartment = _named(self._model.createCompartment(), id, name)
        compartment.setSpatialDimensions(3)
        compartment.setSize(size)
        compartment.setUnits(self._unit(unit))
        compartment.setConstant(True)

    def parameter(self, id: str, name: str, value: float, unit: str = "dimensionless") -> None:
        parameter = _named(self._model.createParameter(), id, name)
        parameter.setValue(value)
        parameter.setUnits(self._unit(unit))
        parameter.setConstant(True)

    def species(
        self, id: str, name: str, compartment: str, initial: float | str = 0, amount: bool = False
    ) -> None:
        """`initial` is a number or a formula; a concentration, unless `amount`."""
        species = _named(self._model.createSpecies(), id, name)
        species.setCompartment(compartment)
        species.setSubstanceUnits(self._model.getSubstanceUnits())
        species.setHasOnlySubstanceUnits(amount)
        species.setBoundaryCondition(False)
        species.setConstant(False)
        if isinstance(initial, str):
            assignment = self._model.createInitialAssignment()
            assignment.setSymbol(id)
            assignment.setMath(_math(initial))
        else:
            (species.setInitialAmount if amount else species.setInitialConcentration)(initial)

    def reaction(self, id: str, name: str, equation: str, rate: str) -> None:
        """`equation` reads like "2 A + B -> C"; `rate` is in substance per time."""
        reaction = _named(self._model.createReaction(), id, name)
        reaction.setReversible(False)
        sides = equation.split("->")
        for side, add in zip(sides, (reaction.createReactant, reaction.createProduct), strict=True):
            for *count, species in filter(None, (term.split() for term in side.split("+"))):
                reference = add()
                reference.setSpecies(species)
                reference.setStoichiometry(float(count[0]) if count else 1)
                reference.setConstant(True)
        math = _math(rate)
        reaction.createKineticLaw().setMath(math)
        modifiers = {node.getName() for node in _nodes(math)} - set(equation.split())
        for species in self._model.getListOfSpecies():
            if species.getId() in modifiers:
                reaction.createModifier().setSpecies(species.getId())

    def sbml(self) -> str:
        return libsbml.writeSBMLToString(self._document)

    def _unit(self, id: str) -> str:
        if id in ("dimensionless", "litre", "mole") or self._model.getUnitDefinition(id):
            return id
        definition = self._model.createUnitDefinition()
        definition.setId(id)
        for word in id.replace("per_", "/").split("_"):
            for kind, exponent, scale, multiplier in _WORDS[word.lstrip("/")]:
                unit = definition.createUnit()
                unit.setKind(libsbml.UnitKind_forName(kind))
                unit.setExponent(-exponent if word.startswith("/") else exponent)
                unit.setScale(scale)
                unit.setMultiplier(multiplier)
        return id


def _named(element: libsbml.SBase, id: str, name: str) -> libsbml.SBase:
    element.setId(id)
    element.setName(name)
    return element


def _math(formula: str) -> libsbml.ASTNode:
    """Numbers are declared dimensionless, so that libSBML can check every unit."""
    math = libsbml.parseL3Formula(formula)
    for node in _nodes(math):
        if node.isNumber():
            node.setUnits("dimensionless")
    return math


def _nodes(node: libsbml.ASTNode) -> list[libsbml.ASTNode]:
    return [node, *(n for i in range(node.getNumChildren()) for n in _nodes(node.getChild(i)))]
