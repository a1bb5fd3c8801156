"""Decay of a fluorescent protein in one cell, once translation is blocked."""

from .network import THESIS, Network


def models() -> list[Network]:
    return [_decay(plateau=False), _decay(plateau=True)]


def _decay(plateau: bool) -> Network:
    id, name = ("decay_plateau", "Decay to a plateau") if plateau else ("decay", "Decay to zero")
    notes = [
        "After translation is blocked, fluorescence follows "
        f"amplitude · 2^(−t / half_life){' + plateau' if plateau else ''}.",
        f"Model M{2 if plateau else 1} in Section 6.2 of {THESIS}",
    ]
    model = Network(id, name, notes, time="h", substance="au")
    model.compartment("cytoplasm", "Cytoplasm")
    model.parameter("amplitude", "Amplitude α", 3e5, "au")
    model.parameter("half_life", "Half-life β", 2.3, "h")
    initial = "amplitude + plateau" if plateau else "amplitude"
    model.species("protein", "Fluorescent protein", "cytoplasm", initial, amount=True)
    model.reaction("degradation", "Degradation", "protein ->", "ln(2) / half_life * protein")
    if plateau:
        model.parameter("plateau", "Plateau γ", 2e4, "au")
        model.reaction("supply", "Residual supply", "-> protein", "ln(2) / half_life * plateau")
    return model
