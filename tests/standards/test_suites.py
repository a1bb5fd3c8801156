"""The community's test suites. The default run takes a seeded sample; the rest is marked slow."""

import numpy as np
import pandas as pd
import pytest
import sympy as sp
import yaml
from conftest import SHARED_DATA
from standards import suites

from odebayes import OdeBayesError
from odebayes.problem.grammar import parse

# What a case may be refused for, by a label that the suite gives it. AMICI has none of these.
REFUSED = {
    "EventWithDelay": "event delays",
    "CSymbolDelay": "delay function",
    "FastReaction": "fast reactions",
    "EventIsNotPersistent": "non-persistent triggers",
    "EventPriority": "event priorities that are not numbers",
}


def cases(pattern, sampled):
    """With no data to list, one case is left, which then says so."""
    names = sorted(str(path.relative_to(SHARED_DATA)) for path in SHARED_DATA.glob(pattern))
    chosen = set(np.random.default_rng(0).permutation(names)[:sampled])
    slow = pytest.mark.slow
    return [pytest.param(n, marks=() if n in chosen else slow) for n in names] or ["missing"]


@pytest.mark.parametrize("case", cases("petab-test-suite/v*/0*", 20))
def test_petab_suite(shared_data, case):
    suites.check_petab_case(shared_data / case)


def test_petab_maths(shared_data):
    text = (shared_data / "petab-test-suite/v2.0.0/math_tests.yaml").read_text()
    listed = yaml.load(text, yaml.BaseLoader)["cases"]
    assert len(listed) > 80
    for case in listed:
        formula = parse(case["expression"])
        if case["expected"] == "a * b":
            assert formula == sp.Mul(*sp.symbols("a b", real=True))
        else:
            assert float(formula) == pytest.approx(float(case["expected"]), 1e-12), case


@pytest.mark.parametrize("case", cases("sbml-test-suite/0*", 8))
def test_sbml_suite(shared_data, case):
    folder = shared_data / case
    try:
        error = suites.sbml_case(folder)
    except OdeBayesError as refusal:
        listed = pd.read_csv(folder.parent / "cases.tsv", sep="\t", dtype=str, index_col="case")
        labels = " ".join(listed.loc[folder.name].dropna())
        message = str(refusal)
        assert any(label in labels and words in message for label, words in REFUSED.items())
        assert ", line " in message
    else:
        assert error <= 1


@pytest.mark.parametrize("case", cases("biomodels/*", 1))
def test_biomodels_follow_copasi(shared_data, case):
    assert suites.biomodels_case(shared_data / case) < 1e-5
