"""SBML written out by hand, for what `problems.sbml` cannot say."""

import libsbml

COMP = 'xmlns:comp="http://www.sbml.org/sbml/level3/version1/comp/version1" comp:required="true"'


def math(formula):
    return libsbml.writeMathMLToString(libsbml.parseL3Formula(str(formula))).partition("?>")[2]


def document(body, packages="", after="", version=1):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<sbml xmlns="http://www.sbml.org/sbml/level3/version{version}/core" level="3" '
        f'version="{version}" {packages}>\n<model id="m">{body}</model>{after}</sbml>'
    )


def listed(kind, *items):
    return f"<listOf{kind}>{''.join(items)}</listOf{kind}>"


def parameters(constant="true", **values):
    given = {name: "" if value is None else f'value="{value}"' for name, value in values.items()}
    items = (f'<parameter id="{n}" {value} constant="{constant}"/>' for n, value in given.items())
    return listed("Parameters", *items)


def rules(*items):
    """Each is (kind, variable, formula); an algebraic rule has no variable."""
    return listed(
        "Rules",
        *(
            f"<{kind}Rule {f'variable="{name}"' if name else ''}>{math(formula)}</{kind}Rule>"
            for kind, name, formula in items
        ),
    )


def functions(**bodies):
    return listed(
        "FunctionDefinitions",
        *(
            f'<functionDefinition id="{name}">{math(f"lambda(x, {body})")}</functionDefinition>'
            for name, body in bodies.items()
        ),
    )


def decay(size='size="2" constant="true"', law="k * A * cell", fast="false", amounts="false"):
    """A, at concentration 3, decays with a local rate constant k of 0.5."""
    local = listed("LocalParameters", '<localParameter id="k" value="0.5"/>')
    kinetics = f"<kineticLaw>{math(law)}{local}</kineticLaw>" if law else ""
    used = listed("Reactants", '<speciesReference species="A" stoichiometry="1" constant="true"/>')
    species = (
        f'<species id="A" compartment="cell" initialConcentration="3" constant="false" '
        f'hasOnlySubstanceUnits="{amounts}" boundaryCondition="false"/>'
    )
    fast = fast and f'fast="{fast}"'
    reaction = f'<reaction id="loss" reversible="false" {fast}>{used}{kinetics}</reaction>'
    return (
        listed("Compartments", f'<compartment id="cell" {size}/>')
        + listed("Species", species)
        + listed("Reactions", reaction)
    )


def submodels(*references):
    items = (
        f'<comp:submodel comp:id="sub{i + 1}" comp:modelRef="{name}"/>'
        for i, name in enumerate(references)
    )
    return f"<comp:listOfSubmodels>{''.join(items)}</comp:listOfSubmodels>"


def including(source):
    """A model whose one submodel is in another file."""
    external = f'<comp:externalModelDefinition comp:id="e" comp:source="{source}"/>'
    after = f"<comp:listOfExternalModelDefinitions>{external}</comp:listOfExternalModelDefinitions>"
    return document(submodels("e"), COMP, after)
