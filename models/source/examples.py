"""The small examples of the thesis and the paper."""

from .network import PAPER, THESIS, Network


def models() -> list[Network]:
    return [dimerization(), three_compartments(), conversion(), binding()]


def dimerization() -> Network:
    notes = ["Two monomers bind irreversibly, by mass action.", f"Example 2.6 of {THESIS}"]
    model = Network("dimerization", "Dimerization", notes, time="s", substance="mole")
    model.compartment("vessel", "Reaction vessel")
    model.parameter("xi", "Dimerization rate constant ξ", 5, "per_M_per_s")
    model.species("monomer", "Monomer Z1", "vessel", 2)
    model.species("dimer", "Dimer Z2", "vessel")
    model.reaction("binding", "Dimerization", "2 monomer -> dimer", "vessel * xi * monomer^2")
    return model


def three_compartments() -> Network:
    notes = [
        "A drug moves between blood and tissue, and is excreted from the blood.",
        f"Example 2.7 of {THESIS}",
        "The source prints dz3/dt with a minus sign; excretion fills the end compartment. "
        "The source gives no time unit; hours are our choice.",
    ]
    model = Network(
        "three_compartments", "Three compartments", notes, time="h", substance="dimensionless"
    )
    model.compartment("body", "Body")
    model.species("transfer", "Share of the dose in blood, z1", "body", 0.95, amount=True)
    model.species("tissue", "Share of the dose in tissue, z2", "body", 0.05, amount=True)
    model.species("excreted", "Share of the dose excreted, z3", "body", amount=True)
    for rate, value, name, source, target in [
        ("a21", 0.25, "Uptake", "transfer", "tissue"),
        ("a12", 0.2, "Release", "tissue", "transfer"),
        ("a31", 0.1, "Excretion", "transfer", "excreted"),
    ]:
        model.parameter(rate, f"{name} rate", value, "per_h")
        model.reaction(name.lower(), name, f"{source} -> {target}", f"{rate} * {source}")
    return model


_ILLUSTRATIVE = "The units and the parameter values are our choice."


def conversion() -> Network:
    notes = ["A and B turn into each other.", f"Figure 4 of {PAPER}", _ILLUSTRATIVE]
    model = Network("conversion", "A ⇌ B", notes, time="s", substance="mole")
    model.compartment("vessel", "Reaction vessel")
    model.parameter("k1", "Forward rate constant", 2, "per_s")
    model.parameter("k2", "Backward rate constant", 1, "per_s")
    for species, initial in (("A", 4), ("B", 1)):
        model.parameter(f"{species}0", f"Initial {species}", initial, "M")
        model.species(species, species, "vessel", f"{species}0")
    model.reaction("forward", "A to B", "A -> B", "vessel * k1 * A")
    model.reaction("backward", "B to A", "B -> A", "vessel * k2 * B")
    return model


def binding() -> Network:
    notes = ["A and B bind reversibly.", f"Figures 8 and 9 of {PAPER}", _ILLUSTRATIVE]
    model = Network("binding", "A + B ⇌ C", notes, time="s", substance="mole")
    model.compartment("vessel", "Reaction vessel")
    model.parameter("k1", "Association rate constant", 1, "per_M_per_s")
    model.parameter("k2", "Dissociation rate constant", 0.5, "per_s")
    for species, initial in (("A", 1), ("B", 2)):
        model.parameter(f"{species}0", f"Initial {species}", initial, "M")
        model.species(species, species, "vessel", f"{species}0")
    model.species("C", "Complex C", "vessel")
    model.reaction("association", "Association", "A + B -> C", "vessel * k1 * A * B")
    model.reaction("dissociation", "Dissociation", "C -> A + B", "vessel * k2 * C")
    return model
