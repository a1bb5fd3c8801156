"""Binding, uptake and degradation of erythropoietin by its receptor."""

from .network import PAPER, Network

_BECKER = (
    "Becker V, Schilling M, Bachmann J, Baumann U, Raue A, et al. (2010). Covering a broad dynamic "
    "range: information processing at the erythropoietin receptor. Science 328, 1404–1408."
)


def models() -> list[Network]:
    return [_model(decoupled=False), _model(decoupled=True)]


def _model(decoupled: bool) -> Network:
    form = "decoupled" if decoupled else "plain"
    notes = [
        "Epo binds its receptor and is taken up, then recycled or degraded. The receptor starts at "
        "B_max, its level without ligand. The values are the best fit, rounded.",
        f"Equations from Materials and Methods of {PAPER}",
        f"The model is that of {_BECKER}",
    ]
    if decoupled:
        notes.append(
            "Only init_Epo carries a concentration: B_max is 4 · init_Epo · init_EpoR_rel, and kon "
            "is divided by init_Epo, where the source prints a product."
        )
    model = Network(
        f"epo_receptor_{form}", f"Epo receptor, {form}", notes, time="min", substance="pmol"
    )
    model.compartment("culture", "Cell culture")
    model.parameter("init_Epo", "Initial Epo", 1347, "pM")
    if decoupled:
        model.parameter("init_EpoR_rel", "Receptor level relative to 4 · init_Epo", 0.09205)
        model.parameter("kon", "Binding rate at the initial Epo level", 0.1514, "per_min")
        b_max, kon = "4 * init_Epo * init_EpoR_rel", "kon / init_Epo"
    else:
        model.parameter("init_EpoR", "Initial receptor, B_max", 496, "pM")
        model.parameter("kon", "Binding rate constant", 1.124e-4, "per_pM_per_min")
        b_max, kon = "init_EpoR", "kon"
    for id, name, value in [
        ("koff", "Release of Epo", 0.08069),
        ("kt", "Receptor turnover", 0.01601),
        ("ke", "Endocytosis", 0.05546),
        ("kex", "Recycling", 5.78e-4),
        ("kdi", "Degradation, retained in the cell", 1.273e-3),
        ("kde", "Degradation, released to the medium", 0.01199),
    ]:
        model.parameter(id, name, value, "per_min")
    for id, name, initial in [
        ("Epo", "Free Epo", "init_Epo"),
        ("EpoR", "Free receptor", b_max),
        ("Epo_EpoR", "Complex on the membrane", 0),
        ("Epo_EpoR_i", "Internalised complex", 0),
        ("dEpo_i", "Degraded Epo in the cell", 0),
        ("dEpo_e", "Degraded Epo in the medium", 0),
    ]:
        model.species(id, name, "culture", initial)
    reactions = [
        ("Binding", "Epo + EpoR -> Epo_EpoR", f"{kon} * Epo * EpoR"),
        ("Release", "Epo_EpoR -> Epo + EpoR", "koff * Epo_EpoR"),
        ("Receptor supply", "-> EpoR", f"kt * {b_max}"),
        ("Receptor removal", "EpoR ->", "kt * EpoR"),
        ("Endocytosis", "Epo_EpoR -> Epo_EpoR_i", "ke * Epo_EpoR"),
        ("Recycling", "Epo_EpoR_i -> Epo + EpoR", "kex * Epo_EpoR_i"),
        ("Degradation, retained", "Epo_EpoR_i -> dEpo_i", "kdi * Epo_EpoR_i"),
        ("Degradation, released", "Epo_EpoR_i -> dEpo_e", "kde * Epo_EpoR_i"),
    ]
    for index, (name, equation, rate) in enumerate(reactions, start=1):
        model.reaction(f"v{index}", name, equation, f"culture * {rate}")
    return model
