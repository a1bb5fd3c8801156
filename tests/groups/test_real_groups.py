"""Model comparisons by subject and by cell, on published measurements."""

import numpy as np
import pandas as pd
import pytest
from problems import build, observable, parameter, sbml
from scipy.special import gammainc, gammaln, logsumexp

import odebayes as ob

SIGMA = (0.01, 3.0)


def linear_problem(species, reactions, bounds, observed, measurements):
    bounds = {**bounds, "sigma": SIGMA}
    model = sbml(dict.fromkeys(bounds, 1.0), species, reactions)
    parameters = [parameter(name, np.sqrt(a * b), a, b) for name, (a, b) in bounds.items()]
    return build(model, parameters, [observable("y", observed, "sigma", "log")], measurements)


def indometacin(shared_data):
    table = pd.read_csv(shared_data / "tables/Indometh.csv")
    rows = table[["Subject", "time", "conc"]].rename(columns={"conc": "measurement"})
    loss, bounds = ({"C": -1}, "k10 * C"), {"c0": (0.1, 100), "k10": (0.01, 10)}
    exchange = ({"C": -1, "P": 1}, "k12 * C - k21 * P")
    more = bounds | {"k12": (0.01, 10), "k21": (0.01, 10)}
    return {
        "one": linear_problem({"C": "c0"}, [loss], bounds, "C", rows),
        "two": linear_problem({"C": "c0", "P": 0}, [loss, exchange], more, "C", rows),
    }


def transfection(shared_data, cells):
    """Hourly from the third hour, when translation has begun in every cell."""
    sheet = pd.read_excel(shared_data / "tables/20160427_mean_d2eGFP.xlsx", header=None)
    wide = sheet.iloc[17::6, 1 : cells + 1].assign(time=sheet[0] / 3600 - 3)
    rows = wide.melt("time", var_name="cell", value_name="measurement")
    species = {"M": "m0", "G": "g0"}
    reactions = [({"M": -1}, "delta * M"), ({"G": 1}, "M")]
    bounds = {"m0": (1, 1e4), "g0": (1, 1e4), "delta": (1e-3, 10)}
    decay = [*reactions, ({"G": -1}, "gamma * G")]
    return {
        "stable": linear_problem(species, reactions, bounds, "G", rows),
        "degraded": linear_problem(species, decay, bounds | {"gamma": (1e-3, 10)}, "G", rows),
    }


def one_compartment_evidence(time, value):
    """The noise integrated in closed form, and the other two parameters on a grid."""
    middles = (np.arange(400) + 0.5) / 400
    start, rate = np.meshgrid(0.1 * 1000**middles, 0.01 * 1000**middles)
    squares = ((np.log(value / start[..., None]) + rate[..., None] * time) ** 2).sum(axis=-1)
    half = len(time) / 2
    mass = gammainc(half, squares / 2 / SIGMA[0] ** 2) - gammainc(half, squares / 2 / SIGMA[1] ** 2)
    constant = gammaln(half) - np.log(2 * np.log(SIGMA[1] / SIGMA[0])) - np.log(value).sum()
    return constant + logsumexp(-half * np.log(np.pi * squares), b=mass / squares.size)


def test_indometacin_needs_two_compartments(shared_data):
    models = indometacin(shared_data)
    result = ob.compare(models, by="Subject", nested=("one", "two"), workers=1)
    assert result.reliable
    assert result.table["best"].to_dict() == dict.fromkeys(range(1, 7), "two")
    assert result.bayes_factors["grade"].tolist() == ["decisive"]
    for subject, rows in models["one"].measurements.groupby("Subject"):
        found = result.evidences["one"][subject]
        truth = one_compartment_evidence(rows["time"].to_numpy(), rows["measurement"].to_numpy())
        assert abs(found.log_evidence - truth) < 4 * found.std_error


@pytest.mark.parametrize("cells", [2, pytest.param(60, marks=pytest.mark.slow)])
def test_destabilised_gfp_is_degraded(shared_data, cells):
    result = ob.compare(transfection(shared_data, cells), by="cell", workers=1)
    assert result.reliable
    assert (result.table["best"] == "degraded").mean() > 0.9
    assert result.log_bayes_factor("degraded", "stable")[1] < 1
