"""A run of the bundled, simulated problem `dimerization`, saved in format 1, must always open.

Never write it again. If a test here fails, a record class has moved or gained a field without a
default, and users' saved runs have broken too.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import odebayes as ob

FOLDER = Path(__file__).with_name("format-1")
STAGES = ["fit", "profiles", "posterior", "bootstrap", "predictions", "evidence"]


def exported(name):
    return pd.read_csv(FOLDER / f"{name}.tsv", sep="\t")


def test_every_result_has_the_numbers_that_were_exported_beside_it():
    run = ob.open(FOLDER)
    assert list(run.results) == STAGES
    for found, table, column in [
        (10**run.fit.x, "fit/parameters", "estimate"),
        (run.fit.starts["objective"], "fit/starts", "objective"),
        (run.profiles.intervals["upper"], "profiles/intervals", "upper"),
        ((10**run.posterior.x).mean(axis=(0, 1)), "posterior/summary", "mean"),
        (run.bootstrap.intervals["lower"], "bootstrap/intervals", "lower"),
        (run.predictions.table["median"], "predictions/table", "median"),
        ([run.evidence.log_evidence], "evidence/evidence", "log_evidence"),
    ]:
        np.testing.assert_allclose(found, exported(table)[column], rtol=1e-9, err_msg=table)
    assert run.posterior.to_arviz().posterior["xi"].shape == (4, 300)
    assert run.problem.log_likelihood(run.fit.x) == pytest.approx(run.fit.log_likelihood, abs=1e-3)


def test_it_prints_and_makes_a_report(tmp_path):
    run = ob.open(FOLDER)
    assert all("dimerization (simulated data)" in repr(result) for result in run.results.values())
    page = run.report(tmp_path / "report.html").read_text("utf-8")
    assert page.count("<section") == len(STAGES) and "in progress" not in page
