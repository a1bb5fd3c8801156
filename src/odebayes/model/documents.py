"""SBML text as a libSBML document of one flat model, within limits."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.parsers import expat

import libsbml

from odebayes.errors import OdeBayesError

# libSBML recurses on the C stack, once for each level and once for each term of a sum.
MAX_XML_DEPTH, MAX_OPERANDS = 1_000, 5_000
MAX_ELEMENTS, MAX_SUBMODEL_DEPTH = 50_000, 20
_UNDERSTOOD = ("comp", "l3v2extendedmath", "layout", "render", "groups")


def flat_document(text: str, source: str) -> libsbml.SBMLDocument:
    """Opens no file and no connection. `source` names the text in messages."""
    document = _parse(text, source)
    for external in _externals(document):
        raise OdeBayesError(
            f"{source}: the external model definition {external.getId()!r} refers to "
            f"{external.getSource()!r}, which cannot be read from here. Flatten the model."
        )
    return _flatten(document, source)


def self_contained(text: str, path: Path, read: Callable[[Path], str]) -> str:
    """`text` itself, or the flat model if it takes submodels from other files in its folder."""
    if "externalModelDefinition" not in text:
        return text
    folder = path.resolve().parent
    copies: dict[Path, Path] = {}

    # libSBML would follow any address, so it only ever sees those of checked copies.
    def redirected(content: str, file: Path, within: tuple[Path, ...]) -> libsbml.SBMLDocument:
        document = _parse(content, str(file))
        for external in _externals(document):
            address = external.getSource()
            target = (file.parent / address.removeprefix("file:")).resolve()
            place = f"{file}: the external model definition {external.getId()!r} ({address})"
            if "://" in address or not target.is_relative_to(folder):
                raise OdeBayesError(f"{place} is outside the model's folder. Copy it there.")
            if target in within or len(within) > MAX_SUBMODEL_DEPTH:
                raise OdeBayesError(f"{place} includes itself or is nested too deeply.")
            if target not in copies:
                inner = redirected(read(target), target, (*within, target))
                copies[target] = Path(scratch, f"{len(copies)}.xml")
                libsbml.writeSBMLToFile(inner, str(copies[target]))
            external.setSource(str(copies[target]))
        return document

    with TemporaryDirectory() as scratch:
        document = redirected(text, folder / path.name, (path.resolve(),))
        return libsbml.writeSBMLToString(_flatten(document, str(path)))


def _parse(text: str, source: str) -> libsbml.SBMLDocument:
    _check_xml(text, source)
    # The text is decoded already, whatever encoding its first line declares.
    body = text.partition("?>")[2] if text.startswith("<?xml ") else text
    document = libsbml.readSBMLFromString(f'<?xml version="1.0" encoding="UTF-8"?>{body}')
    _raise_errors(document, source, "not valid SBML.")
    if document.getModel() is None:
        raise OdeBayesError(f"{source}: the SBML file holds no model.")
    for plugin in map(document.getPlugin, range(document.getNumPlugins())):
        name = plugin.getPackageName()
        if name not in _UNDERSTOOD and document.getPackageRequired(name):
            raise OdeBayesError(
                f"{source}: the model requires the SBML package {name!r}, which is not supported. "
                "Give an ODE model in core SBML."
            )
    return document


def _check_xml(text: str, source: str) -> None:
    parser, children = expat.ParserCreate(), [0]

    def refuse(reason: str) -> None:
        raise OdeBayesError(f"{source}, line {parser.CurrentLineNumber}: {reason}")

    def enter(*_: object) -> None:
        children[-1] += 1
        children.append(0)
        if len(children) > MAX_XML_DEPTH:
            refuse(f"nested too deeply: the limit on XML depth is {MAX_XML_DEPTH:,}. Simplify it.")

    def leave(name: str) -> None:
        if children.pop() > MAX_OPERANDS and name.endswith("apply"):
            refuse(f"an operation exceeds the limit of {MAX_OPERANDS:,} operands. Split it.")

    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.EntityDeclHandler = lambda *_: refuse("XML entities are not supported. Write them out.")
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise OdeBayesError(f"{source}: not valid SBML, since it is not XML ({error}).") from None


def _raise_errors(document: libsbml.SBMLDocument, source: str, verdict: str) -> None:
    for error in map(document.getError, range(document.getNumErrors())):
        if error.getSeverity() >= libsbml.LIBSBML_SEV_ERROR:
            message = " ".join(error.getMessage().split())
            raise OdeBayesError(f"{source}, line {error.getLine()}: {verdict} {message}")


def _externals(document: libsbml.SBMLDocument) -> list[Any]:
    plugin = document.getPlugin("comp")
    return list(plugin.getListOfExternalModelDefinitions()) if plugin is not None else []


def _flatten(document: libsbml.SBMLDocument, source: str) -> libsbml.SBMLDocument:
    plugin = document.getModel().getPlugin("comp")
    if plugin is None or not plugin.getNumSubmodels():
        return document
    _count_elements(document.getModel(), source, 0)
    options = libsbml.ConversionProperties()
    options.addOption("flatten comp", True)
    options.addOption("performValidation", False)
    if document.convert(options) != libsbml.LIBSBML_OPERATION_SUCCESS:
        _raise_errors(document, source, "the comp model cannot be flattened.")
        raise OdeBayesError(f"{source}: the comp model cannot be flattened. Check its submodels.")
    return document


def _count_elements(model: libsbml.Model, source: str, depth: int) -> int:
    """How many elements the flat model will have. A few lines of comp can ask for billions."""
    count = 10 + model.getListOfAllElements().getSize()
    plugin = model.getPlugin("comp")
    for submodel in plugin.getListOfSubmodels() if plugin is not None else ():
        inner = model.getSBMLDocument().getPlugin("comp").getModel(submodel.getModelRef())
        if isinstance(inner, libsbml.ExternalModelDefinition):
            inner = inner.getReferencedModel()
        place = f"{source}, submodel {submodel.getId()!r}"
        if inner is None:
            raise OdeBayesError(f"{place}: the model {submodel.getModelRef()!r} is not defined.")
        if depth < MAX_SUBMODEL_DEPTH:
            count += _count_elements(inner, source, depth + 1)
        if depth == MAX_SUBMODEL_DEPTH or count > MAX_ELEMENTS:
            raise OdeBayesError(
                f"{place}: the flat model would exceed the limit of {MAX_ELEMENTS:,} elements or "
                f"{MAX_SUBMODEL_DEPTH} levels of submodels. Check whether one includes itself."
            )
    return count
