"""Our SBML against libSBML's checks, closed forms and published values."""

from dataclasses import replace
from pathlib import Path

import libsbml
import numpy as np
import pandas as pd
import pytest
import roadrunner
from scipy.linalg import expm

import odebayes as ob
from models.source.__main__ import documents

MODELS = Path(__file__).parents[2] / "models"
FILES = sorted(path.name for path in MODELS.glob("*.xml"))


def text(name):
    return (MODELS / f"{name}.xml").read_text(encoding="utf-8")


def course(name, times, columns, **values):
    """From libRoadRunner, so that the models are checked apart from our own solver."""
    document = libsbml.readSBMLFromString(text(name))
    for id, value in values.items():
        document.getModel().getParameter(id).setValue(value)
    runner = roadrunner.RoadRunner(libsbml.writeSBMLToString(document))
    runner.integrator.relative_tolerance = 1e-10
    runner.integrator.absolute_tolerance = 1e-14
    return np.array(runner.simulate(times=[0, *times], selections=columns))[1:].T


def test_the_files_are_what_their_source_writes():
    assert {name: (MODELS / name).read_text(encoding="utf-8") for name in FILES} == documents()


@pytest.mark.parametrize("name", FILES)
def test_no_error_or_warning_and_everything_is_named(name):
    document = libsbml.readSBML(str(MODELS / name))
    document.checkConsistency()
    assert document.getErrorLog().toString() == ""
    model = document.getModel()
    assert "Hug S (2014)" in model.getNotesString() or "Raue A" in model.getNotesString()
    for listed in (model.getListOfSpecies, model.getListOfParameters, model.getListOfReactions):
        assert all(element.getName() for element in listed())


def test_the_check_notices_a_wrong_unit():
    document = libsbml.readSBMLFromString(text("binding"))
    document.getModel().getParameter("k1").setUnits("per_s")
    assert document.checkConsistency() > 0


T = np.array([0.1, 0.5, 2.0, 9.0])
THREE = np.array([[-0.35, 0.2, 0], [0.25, -0.2, 0], [0.1, 0, 0]])
# The roots of (1 - C)(2 - C) = C / 2.
LOW, HIGH = np.sort(np.roots([1, -3.5, 2]))
FADE = np.exp((LOW - HIGH) * T)


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("dimerization", "[dimer]", 5 * T * 2 / (1 / 2 + 2 * 5 * T)),
        ("three_compartments", "excreted", [(expm(THREE * t) @ [0.95, 0.05, 0])[2] for t in T]),
        ("decay", "protein", 3e5 * 2 ** (-T / 2.3)),
        ("decay_plateau", "protein", 3e5 * 2 ** (-T / 2.3) + 2e4),
        ("conversion", "[A]", 5 / 3 + 7 / 3 * np.exp(-3 * T)),
        ("binding", "[C]", 2 * (1 - FADE) / (HIGH - LOW * FADE)),
    ],
)
def test_closed_forms(name, column, expected):
    np.testing.assert_allclose(course(name, T, [column])[0], expected, rtol=1e-7)


# Thesis, Appendix A.1: the index of θ, and the compartments z that it leads from and to.
SHARED = {1: (1, 2), 2: (1, 3), 3: (4, 7), 4: (5, 6), 5: (6, 8), 6: (9, 10), 7: (10, 1), 8: (10, 5)}
HMGU = SHARED | {9: (1, 4), 10: (1, 5), 11: (2, 1), 12: (3, 1)}
EXTENDED = HMGU | {20: (1, 12), 21: (12, 1), 22: (12, 4)}
ICRP = SHARED | {13: (1, 11), 14: (2, 4), 15: (2, 5), 16: (3, 4), 17: (3, 5), 18: (11, 4)}
ICRP |= {19: (11, 5)}


@pytest.mark.parametrize(
    ("name", "transfers"), [("hmgu", HMGU), ("hmgu-extended", EXTENDED), ("icrp", ICRP)]
)
def test_zirconium_follows_the_thesis_and_observes_a_rate_in_urine(name, transfers):
    problem = ob.load(f"zirconium-{name}")
    values = np.random.default_rng(0).uniform(0.1, 2, len(problem.parameter_ids))
    matrix = np.zeros((13, 13))
    for title, value in zip(problem.space.names[:-2], values, strict=False):
        source, target = transfers[int(title.split()[0].removeprefix("θ"))]
        matrix[[target, source], source] += [value, -value]
    table = problem.simulate(problem.space.from_linear(values))
    z = np.array([100 * expm(matrix * time)[:, 9] for time in table["time"]])
    expected = np.where(table["observableId"] == "plasma_level", z[:, 1], z @ matrix[7])
    assert len(problem.parameter_ids) == len(transfers) + 2
    np.testing.assert_allclose(table["simulation"], expected, rtol=1e-6, atol=1e-12)


CIS_OVEREXPRESSED = {"CISoe": 1, "init_CIS_multiplier": 1, "init_EpoRJAK2_CIS": 1}


@pytest.mark.parametrize(
    ("name", "columns", "values"),
    [
        ("epo_receptor", ["[Epo]", "[Epo_EpoR]", "[dEpo_e]"], {}),
        ("jak2_stat5", ["[npSTAT5]", "[CIS]", "[SOCS3]", "[SHP1Act]"], {}),
        ("jak2_stat5", ["[npSTAT5]", "[CIS]", "[EpoRJAK2_CIS]"], CIS_OVEREXPRESSED),
    ],
)
def test_plain_and_decoupled_forms_agree(name, columns, values):
    plain = course(f"{name}_plain", [1, 10, 60], columns, **values)
    decoupled = course(f"{name}_decoupled", [1, 10, 60], columns, **values)
    np.testing.assert_allclose(plain, decoupled, rtol=1e-3)


def test_our_jak2_stat5_gives_the_published_likelihood(published):
    theirs = ob.load(published("Bachmann"))
    ours = ob.Problem(replace(theirs.tables, sbml=text("jak2_stat5_decoupled")), "ours")
    assert ours.tight().log_likelihood(ours.nominal) == pytest.approx(418.4057, abs=1e-4)


@pytest.mark.filterwarnings("ignore:Workbook contains no default style")
def test_our_epo_receptor_gives_the_published_best_fit(shared_data):
    sheet = shared_data / "epo-receptor/model1_data1.xlsx"
    best = pd.read_excel(sheet, sheet_name="Simulation").drop_duplicates("time")
    columns = ["[Epo]", "[dEpo_e]", "[Epo_EpoR]", "[Epo_EpoR_i]", "[dEpo_i]"]
    z = course("epo_receptor_decoupled", best["time"], columns)
    observed = 1e-5 + 10**-0.008849 * np.array([z[0] + z[1], z[2], z[3] + z[4]]) / 1347
    np.testing.assert_allclose(np.log10(observed).T, best.iloc[:, 1:], atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_amici_compiles_it_and_agrees_with_roadrunner(name):
    ours = ob.simulate(MODELS / name, [0, *T], solver="cvodes").drop(columns="time")[1:]
    model = libsbml.readSBML(str(MODELS / name)).getModel()
    columns = [s if model.getSpecies(s).getHasOnlySubstanceUnits() else f"[{s}]" for s in ours]
    theirs = course(name.removesuffix(".xml"), T, columns).T
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-9 * theirs.max())
