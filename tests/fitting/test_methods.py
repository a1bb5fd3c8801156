import sys

import numpy as np
import pytest
from problems import curve, pairing, parameter

import odebayes as ob
from odebayes.cli.commands.fit import command
from odebayes.fitting.differences import Differenced
from odebayes.fitting.local import minimize
from odebayes.fitting.methods import METHODS
from odebayes.fitting.objective import Objective
from odebayes.fitting.starts import independent
from odebayes.fitting.stochastic import SEARCHES

TIMES = np.linspace(0, 5, 21)
VALUES = 1 + 2 * TIMES + np.random.default_rng(0).standard_normal(21)
LEAST_SQUARES = np.polyfit(TIMES, VALUES, 1)[::-1]


@pytest.fixture(scope="module")
def line():
    parameters = [parameter("a", 0, -3, 4, "lin"), parameter("b", 0, -1, 3, "lin")]
    return curve("a + b * time", parameters, TIMES, VALUES)


@pytest.mark.parametrize("method", SEARCHES)
def test_each_search_nears_least_squares_within_its_budget_and_repeats(line, method):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first, again = (ob.fit(line, method=method, starts=1, evaluations=800) for _ in range(2))
    assert first.log_likelihood > line.log_likelihood(LEAST_SQUARES) - 0.5
    assert first.log_likelihood == pytest.approx(line.log_likelihood(first.x))
    assert first.starts["solves"].item() <= 800
    assert np.array_equal(first.x, again.x)
    assert np.array_equal(before, np.random.get_state()[1])  # noqa: NPY002


def test_a_stochastic_result_is_not_polished(line):
    fit = ob.fit(line, method="random-search", starts=2, evaluations=5)
    assert fit.log_likelihood < line.log_likelihood(LEAST_SQUARES) - 0.5
    assert set(fit.starts["status"]) == {"evaluation limit"}
    assert not fit.reliable


@pytest.mark.parametrize("method", ["cma-es", "de", "scatter-search"])
def test_one_parameter_and_a_region_of_zero_likelihood(method):
    problem = curve("sqrt(a)", [parameter("a", 1, -9, 9, "lin")], [0], [2.0])
    fit = ob.fit(problem, method=method, starts=2, evaluations=600)
    assert fit.x == pytest.approx([4], abs=0.05)


def test_differences_approach_the_sensitivities_and_cost_solves_instead():
    problem = pairing()
    x = problem.nominal
    differenced = Differenced.of(problem.tight(), 1e-4).sensitivities(x)
    assert differenced == pytest.approx(problem.tight().sensitivities(x), rel=1e-3, abs=1e-6)
    fits = {m: ob.fit(problem, method=m, starts=4) for m in METHODS[:3]}
    best, naive = fits["auto"].objective, fits["finite-differences"]
    assert fits["descent"].objectives == pytest.approx(best, abs=0.01)
    # The usual step drowns in the solver's error, so that descent stalls. A longer one does not.
    assert np.median(naive.objectives) > best + 0.01
    longer = Objective(Differenced.of(problem.following(1e-8), 1e-4))
    assert minimize(longer, naive.points[-1]).objective == pytest.approx(best, abs=0.01)
    assert fits["finite-differences"].starts["jacobians"].sum() == 0
    assert fits["descent"].starts["jacobians"].min() > 0


def test_more_random_starts_extend_fewer(line, tmp_path):
    assert np.array_equal(independent(line.space, 7, 1)[:3], independent(line.space, 3, 1))
    for starts in (2, 3):
        fit = ob.fit(line, method="descent", spread="random", starts=starts, out=tmp_path)
    assert fit.x == pytest.approx(LEAST_SQUARES, abs=0.01)
    with pytest.raises(ob.OdeBayesError, match="method was 'descent'"):
        ob.fit(line, spread="random", starts=3, out=tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "cmaes"}, "Did you mean 'cma-es'"),
        ({"spread": "sobol"}, "latin-hypercube or random"),
        ({"evaluations": 10}, "Leave it out"),
        ({"method": "de", "evaluations": 0}, "at least 1"),
    ],
)
def test_bad_options(line, options, message):
    with pytest.raises(ob.OdeBayesError, match=message):
        ob.fit(line, **options)


def test_a_missing_library_names_the_extra(line, monkeypatch):
    monkeypatch.setitem(sys.modules, "cma", None)
    with pytest.raises(ob.OdeBayesError, match=r"\.\[optimizers\]"):
        ob.fit(line, method="cma-es", starts=1)


def test_the_help_lists_every_method():
    text = command.__annotations__["method"].__metadata__[0].help
    assert set(text.replace(" or ", ", ").rstrip(".").split(", ")) == set(METHODS)


@pytest.mark.parametrize(
    "pair", [("es", "niching-es"), ("ga", "niching-ga"), ("cma-es", "ipop-cma-es")]
)
def test_niches_and_restarts_change_the_search(line, pair):
    plain, other = (ob.fit(line, method=m, starts=1, evaluations=1000).starts.iloc[0] for m in pair)
    assert (plain["objective"], plain["solves"]) != (other["objective"], other["solves"])
