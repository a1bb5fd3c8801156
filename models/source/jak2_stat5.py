"""Epo-induced JAK2/STAT5 signalling with negative feedback through CIS and SOCS3."""

import re

from .network import PAPER, THESIS, Network

_BACHMANN = (
    "Bachmann J, Raue A, Schilling M, Böhm M, Kreutz C, et al. (2011). Division of labor by dual "
    "feedback regulators controls JAK2/STAT5 signaling over broad ligand range. Molecular Systems "
    "Biology 7, 516."
)
_ONE, _RATE, _SECOND_ORDER = "dimensionless", "per_min", "per_nM_per_min"

# Id, name, value and unit in the decoupled form.
_PARAMETERS = [
    ("JAK2ActEpo", "Activation of JAK2 per unit of Epo", 5e5, _RATE),
    ("JAK2EpoRDeaSHP1", "Deactivation of the receptor complex by SHP1", 100, _RATE),
    ("EpoRActJAK2", "Phosphorylation of the receptor by JAK2", 0.3, _RATE),
    ("EpoRCISInh", "Inhibition of the receptor by bound CIS", 1e5, "per_nM"),
    ("EpoRCISRemove", "Removal of CIS from the receptor", 5, _RATE),
    ("SHP1ActEpoR", "Activation of SHP1 by the receptor", 0.002, _RATE),
    ("SHP1Dea", "Deactivation of SHP1", 0.01, _RATE),
    ("SHP1ProOE", "Overexpressed SHP1 relative to the wild type", 3, _ONE),
    ("STAT5ActJAK2", "Phosphorylation of STAT5 by JAK2", 0.1, _RATE),
    ("STAT5ActEpoR", "Phosphorylation of STAT5 at the receptor", 30, _RATE),
    ("STAT5Imp", "Nuclear import of STAT5", 0.03, _RATE),
    ("STAT5Exp", "Nuclear export of STAT5", 0.1, _RATE),
    ("CISRNAEqc", "Scale of CIS mRNA", 1, "nM"),
    ("CISRNADelay", "Processing of CIS mRNA", 0.1, _RATE),
    ("CISRNATurn", "Turnover of CIS mRNA", 100, _RATE),
    ("CISEqc", "Scale of CIS", 400, "nM"),
    ("CISEqcOE", "Overexpressed CIS relative to CISEqc", 0.5, _ONE),
    ("CISTurn", "Turnover of CIS", 0.01, _RATE),
    ("CISInh", "Inhibition by CIS", 1e6, _ONE),
    ("SOCS3RNAEqc", "Scale of SOCS3 mRNA", 1, "nM"),
    ("SOCS3RNADelay", "Processing of SOCS3 mRNA", 1, _RATE),
    ("SOCS3RNATurn", "Turnover of SOCS3 mRNA", 0.01, _RATE),
    ("SOCS3Eqc", "Scale of SOCS3", 200, "nM"),
    ("SOCS3EqcOE", "Overexpressed SOCS3 relative to SOCS3Eqc", 0.5, _ONE),
    ("SOCS3Turn", "Turnover of SOCS3", 100, _RATE),
    ("SOCS3Inh", "Inhibition by SOCS3", 10, _ONE),
    ("init_EpoRJAK2", "Initial receptor complex", 4, "nM"),
    ("init_SHP1", "Initial SHP1", 25, "nM"),
    ("init_STAT5", "Initial STAT5", 80, "nM"),
    ("Epo", "Epo dose, in units per cell", 1.25e-7, _ONE),
    ("ActD", "Transcription: 1 untreated, 0 with actinomycin D", 1, _ONE),
    ("CISoe", "Switch: CIS is overexpressed", 0, _ONE),
    ("SOCS3oe", "Switch: SOCS3 is overexpressed", 0, _ONE),
    ("init_CIS_multiplier", "Switch: CIS starts at its overexpressed level", 0, _ONE),
    ("init_SOCS3_multiplier", "Switch: SOCS3 starts at its overexpressed level", 0, _ONE),
    ("init_SHP1_multiplier", "Switch: SHP1 is overexpressed", 0, _ONE),
    ("init_EpoRJAK2_CIS", "Initial CIS on the receptor", 0, "nM"),
]

# A plain parameter is its decoupled namesake over a scale: the scale, its power, the plain unit.
_SCALES = {
    "JAK2EpoRDeaSHP1": ("init_SHP1", 1, _SECOND_ORDER),
    "EpoRCISRemove": ("init_EpoRJAK2", 1, _SECOND_ORDER),
    "SHP1ActEpoR": ("init_EpoRJAK2", 1, _SECOND_ORDER),
    "STAT5ActJAK2": ("init_EpoRJAK2", 1, _SECOND_ORDER),
    "STAT5ActEpoR": ("init_EpoRJAK2", 2, "per_nM_per_nM_per_min"),
    "CISInh": ("CISEqc", 1, "per_nM"),
    "SOCS3Inh": ("SOCS3Eqc", 1, "per_nM"),
    "CISRNAEqc": ("init_STAT5", 1, _ONE),
    "SOCS3RNAEqc": ("init_STAT5", 1, _ONE),
    "CISEqc": ("CISRNAEqc", 1, _ONE),
    "SOCS3Eqc": ("SOCS3RNAEqc", 1, _ONE),
}

_SPECIES = [
    ("EpoRJAK2", "Inactive receptor complex", "cyt", "init_EpoRJAK2"),
    ("EpoRpJAK2", "Complex with active JAK2", "cyt", 0),
    ("p1EpoRpJAK2", "Active complex, first receptor site phosphorylated", "cyt", 0),
    ("p2EpoRpJAK2", "Active complex, second receptor site phosphorylated", "cyt", 0),
    ("p12EpoRpJAK2", "Active complex, both receptor sites phosphorylated", "cyt", 0),
    ("EpoRJAK2_CIS", "CIS on the receptor", "cyt", "init_EpoRJAK2_CIS"),
    ("SHP1", "Inactive SHP1", "cyt", "init_SHP1 * (1 + init_SHP1_multiplier * SHP1ProOE)"),
    ("SHP1Act", "Active SHP1", "cyt", 0),
    ("STAT5", "Unphosphorylated STAT5", "cyt", "init_STAT5"),
    ("pSTAT5", "Cytoplasmic phosphorylated STAT5", "cyt", 0),
    ("npSTAT5", "Nuclear phosphorylated STAT5", "nuc", 0),
]

_SOCS3, _BOUND_CIS = "(SOCS3 * SOCS3Inh + 1)", "(EpoRCISInh * EpoRJAK2_CIS + 1)"
_ACTIVE = "(EpoRpJAK2 + p1EpoRpJAK2 + p2EpoRpJAK2 + p12EpoRpJAK2)"
_FIRST_SITE = "(p1EpoRpJAK2 + p12EpoRpJAK2)"


def models() -> list[Network]:
    return [_model(decoupled=False), _model(decoupled=True)]


def _model(decoupled: bool) -> Network:
    form = "decoupled" if decoupled else "plain"
    notes = [
        "Epo activates JAK2 and STAT5, which induces the inhibitors CIS and SOCS3. The parameter "
        "values are round numbers for illustration, not a fit.",
        f"Equations from Appendix A.2 of {THESIS}",
        f"The model is that of {_BACHMANN}",
        "The thesis prints v17 and v26 with a minus sign; transcription is positive. Switches for "
        "actinomycin D and overexpression are added, named as in the published condition table.",
    ]
    if decoupled:
        notes.append(f"Parameters are decoupled from the concentration scales as in {PAPER}")
    model = Network(
        f"jak2_stat5_{form}", f"JAK2/STAT5, {form}", notes, time="min", substance="zmol"
    )
    model.compartment("cyt", "Cytoplasm", 0.4, "pl")
    model.compartment("nuc", "Nucleus", 0.275, "pl")

    values = {id: value for id, _, value, _ in _PARAMETERS}
    for id, name, value, unit in _PARAMETERS:
        if not decoupled and id in _SCALES:
            scale, power, unit = _SCALES[id]
            value /= values[scale] ** power
        elif not decoupled and id.endswith("EqcOE"):
            unit = "nM"
        model.parameter(id, name, value, unit)

    for species in _SPECIES:
        model.species(*species)
    genes = ("CIS", "SOCS3")
    overexpressed = {gene: f"{gene}Eqc * {gene}EqcOE" for gene in genes}
    for gene in genes:
        for step in range(1, 6):
            model.species(f"{gene}nRNA{step}", f"Nuclear {gene} mRNA, stage {step}", "nuc")
        model.species(f"{gene}RNA", f"Cytoplasmic {gene} mRNA", "cyt")
        model.species(gene, gene, "cyt", f"init_{gene}_multiplier * {overexpressed[gene]}")

    reactions = [*_signalling(), *_expression("CIS"), *_expression("SOCS3")]
    for index, (name, equation, rate) in enumerate(reactions, start=1):
        model.reaction(f"v{index}", name, equation, _decouple(rate) if decoupled else rate)
    for gene in genes:
        rate = f"cyt * {gene}oe * {overexpressed[gene]} * {gene}Turn"
        model.reaction(f"{gene}_overexpression", f"Overexpression of {gene}", f"-> {gene}", rate)
    return model


def _decouple(rate: str) -> str:
    def substitute(match: re.Match) -> str:
        if match[0] not in _SCALES:
            return match[0]
        scale, power, _ = _SCALES[match[0]]
        return f"({match[0]} / {scale}{'^2' if power == 2 else ''})"

    return re.sub(r"\w+", substitute, rate)


def _signalling() -> list[tuple[str, str, str]]:
    """Reactions v1 to v16."""

    def deactivation(state: str) -> tuple[str, str, str]:
        rate = f"cyt * JAK2EpoRDeaSHP1 * SHP1Act * {state}"
        return f"Deactivation of {state}", f"{state} -> EpoRJAK2", rate

    def phosphorylation(site: int, source: str, target: str) -> tuple[str, str, str]:
        rate = f"cyt * EpoRActJAK2 * {source} / {_SOCS3}"
        rate = rate if site == 1 else f"3 * {rate} / {_BOUND_CIS}"
        return f"Phosphorylation of site {site} in {source}", f"{source} -> {target}", rate

    return [
        (
            "Activation of JAK2",
            "EpoRJAK2 -> EpoRpJAK2",
            f"cyt * JAK2ActEpo * Epo * EpoRJAK2 / {_SOCS3}",
        ),
        deactivation("EpoRpJAK2"),
        phosphorylation(1, "EpoRpJAK2", "p1EpoRpJAK2"),
        phosphorylation(2, "EpoRpJAK2", "p2EpoRpJAK2"),
        phosphorylation(2, "p1EpoRpJAK2", "p12EpoRpJAK2"),
        phosphorylation(1, "p2EpoRpJAK2", "p12EpoRpJAK2"),
        deactivation("p1EpoRpJAK2"),
        deactivation("p2EpoRpJAK2"),
        deactivation("p12EpoRpJAK2"),
        (
            "Removal of CIS from the receptor",
            "EpoRJAK2_CIS ->",
            f"cyt * EpoRCISRemove * EpoRJAK2_CIS * {_FIRST_SITE}",
        ),
        ("Activation of SHP1", "SHP1 -> SHP1Act", f"cyt * SHP1ActEpoR * SHP1 * {_ACTIVE}"),
        ("Deactivation of SHP1", "SHP1Act -> SHP1", "cyt * SHP1Dea * SHP1Act"),
        (
            "Phosphorylation of STAT5 by JAK2",
            "STAT5 -> pSTAT5",
            f"cyt * STAT5ActJAK2 * STAT5 * {_ACTIVE} / {_SOCS3}",
        ),
        (
            "Phosphorylation of STAT5 at the receptor",
            "STAT5 -> pSTAT5",
            f"cyt * STAT5ActEpoR * STAT5 * {_FIRST_SITE}^2 / (CIS * CISInh + 1) / {_SOCS3}",
        ),
        ("Nuclear import of STAT5", "pSTAT5 -> npSTAT5", "cyt * STAT5Imp * pSTAT5"),
        ("Nuclear export of STAT5", "npSTAT5 -> STAT5", "nuc * STAT5Exp * npSTAT5"),
    ]


def _expression(gene: str) -> list[tuple[str, str, str]]:
    """Reactions v17 to v25, or v26 to v34. A chain of five steps stands for the mRNA's delay."""
    rna = f"{gene}RNA"
    chain = [*(f"{gene}nRNA{step}" for step in range(1, 6)), rna]
    return [
        (
            f"Transcription of {gene}",
            f"-> {chain[0]}",
            f"nuc * ActD * {rna}Eqc * {rna}Turn * npSTAT5",
        ),
        *(
            (f"Processing of {source}", f"{source} -> {target}", f"nuc * {rna}Delay * {source}")
            for source, target in zip(chain, chain[1:], strict=False)
        ),
        (f"Decay of {gene} mRNA", f"{rna} ->", f"cyt * {rna}Turn * {rna}"),
        (f"Translation of {gene}", f"-> {gene}", f"cyt * {gene}Eqc * {gene}Turn * {rna}"),
        (f"Decay of {gene}", f"{gene} ->", f"cyt * {gene}Turn * {gene}"),
    ]
