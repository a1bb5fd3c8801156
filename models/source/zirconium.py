"""Ingested zirconium in the human body: three linear compartment models."""

from .network import THESIS, Network

_POOLS = {
    "plasma": "Transfer compartment (blood plasma), z1",
    "bone": "Bone, z2",
    "cortical": "Cortical bone surface, z2",
    "tissue": "Other tissues, z3",
    "bladder": "Urinary bladder contents, z4",
    "upper_colon": "Upper large intestine, z5",
    "lower_colon": "Lower large intestine, z6",
    "urine": "Urine, z7",
    "feces": "Feces, z8",
    "stomach": "Stomach, z9",
    "intestine": "Small intestine, z10",
    "trabecular": "Trabecular bone surface, z11",
    "urinary_path": "Urinary path, z12",
}

# By the index of θ in the thesis: source, target, rate per day.
_HMGU = {
    1: ("plasma", "bone", 0.08),
    2: ("plasma", "tissue", 1.48),
    3: ("bladder", "urine", 9.54),
    4: ("upper_colon", "lower_colon", 1.28),
    5: ("lower_colon", "feces", 1.03),
    6: ("stomach", "intestine", 37.43),
    7: ("intestine", "plasma", 0.19),
    8: ("intestine", "upper_colon", 41.86),
    9: ("plasma", "bladder", 0.20),
    10: ("plasma", "upper_colon", 0.0028),
    11: ("bone", "plasma", 3.57e-5),
    12: ("tissue", "plasma", 0.27),
}
_URINARY_PATH = {
    20: ("plasma", "urinary_path", 0.0259),
    21: ("urinary_path", "plasma", 0.14),
    22: ("urinary_path", "bladder", 1.25),
}
_ICRP = {
    1: ("plasma", "cortical", 0.69),
    2: ("plasma", "tissue", 1.39),
    3: ("bladder", "urine", 12),
    4: ("upper_colon", "lower_colon", 1.8),
    5: ("lower_colon", "feces", 1),
    6: ("stomach", "intestine", 24),
    7: ("intestine", "plasma", 0.06),
    8: ("intestine", "upper_colon", 6),
    13: ("plasma", "trabecular", 0.69),
    14: ("cortical", "bladder", 5.78e-5),
    15: ("cortical", "upper_colon", 1.16e-5),
    16: ("tissue", "bladder", 0.083),
    17: ("tissue", "upper_colon", 0.0165),
    18: ("trabecular", "bladder", 5.78e-5),
    19: ("trabecular", "upper_colon", 1.16e-5),
}

_GREITER = (
    "Greiter M, Giussani A, Höllriegl V, Li W, Oeh U (2011). Human biokinetic data and a new "
    "compartmental model of zirconium. Science of the Total Environment 409, 3701–3710."
)


def models() -> list[Network]:
    return [
        _model("hmgu", "HMGU model", _HMGU, f"Rates from its Table A.1. The model is {_GREITER}"),
        _model(
            "hmgu_extended",
            "HMGU model with a urinary path",
            _HMGU | _URINARY_PATH,
            f"Rates from its Tables A.1 and 7.3. The model extends that of {_GREITER}",
        ),
        _model(
            "icrp",
            "ICRP model",
            _ICRP,
            "Rates from its Table 7.1. The model is that of ICRP Publications 56 (1989) and 67 "
            "(1993).",
        ),
    ]


def _model(id: str, name: str, transfers: dict[int, tuple], origin: str) -> Network:
    notes = [
        "Zirconium after ingestion, in percent of the dose, which starts in the stomach.",
        f"Equations from Appendix A.1 of {THESIS}",
        origin,
    ]
    model = Network(f"zirconium_{id}", f"Zirconium, {name}", notes, time="day", substance="percent")
    model.compartment("body", "Body")
    for pool, description in _POOLS.items():
        if any(pool in transfer for transfer in transfers.values()):
            model.species(pool, description, "body", 100 if pool == "stomach" else 0, amount=True)
    for index, (source, target, value) in transfers.items():
        rate = f"{source}_to_{target}"
        words = rate.replace("_", " ")
        model.parameter(rate, f"θ{index}, {words}", value, "per_day")
        model.reaction(f"v{index}", f"From {words}", f"{source} -> {target}", f"{rate} * {source}")
    return model
