"""The estimators against known evidences: their values, and their standard errors.

With `-s`, the slow tests print what they measure.
"""

import numpy as np
import pytest
from selection import references
from selection.references import AWKWARD, PUBLISHED, fit_of, scores, thesis

import odebayes as ob
from odebayes.selection.atlas import Atlas
from odebayes.selection.options import METHODS

SAMPLING = [name for name in METHODS if name != "laplace" and "harmonic" not in name]
SAMPLERS = ["mh", "am", "phs", "amphs", "copula", "pt"]


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


@pytest.mark.parametrize("case", PUBLISHED)
def test_laplace_is_exact_for_the_thesis_tables(case):
    problem, truth = thesis(*case)
    result = ob.evidence(problem, fit_of(problem), method="laplace", workers=1)
    assert truth == pytest.approx(PUBLISHED[case], abs=1e-4)
    assert result.log_evidence == pytest.approx(truth, abs=1e-4)
    assert np.isnan(result.std_error)
    assert result.reliable


@pytest.mark.parametrize("method", SAMPLING)
def test_every_method_finds_the_thesis_values(method):
    cases = [("5.1", 2), ("5.2", 1)]
    assert np.abs([scores(thesis(*case), 1, method=method) for case in cases]).max() < 3.5


def test_the_error_of_auto_is_neither_too_small_nor_too_large():
    assert 0.5 < rms([scores(thesis(*case), 8) for case in PUBLISHED]) < 1.5


def test_a_density_that_is_off_by_three_percent_fails(monkeypatch):
    right = Atlas.log_weights
    monkeypatch.setattr(Atlas, "log_weights", lambda *given: right(*given) + 0.03)
    assert rms(scores(thesis("5.1", 1), 8)) > 1.5


@pytest.mark.parametrize("name", [name for name in AWKWARD if name != "many"])
def test_auto_on_awkward_posteriors(name):
    assert abs(scores(AWKWARD[name](), 1)) < 3.5


@pytest.mark.parametrize(
    ("method", "name"),
    [
        ("ti-simpson", "cell"),
        ("ti-simpson-power", "undefined"),
        ("ti-power-law", "wide"),
        ("ti-friel", "bimodal"),
        ("stepping-stone", "plateau"),
        ("bridge", "bimodal"),
        ("chib", "bimodal"),
        ("chib", "bound"),
    ],
)
def test_other_methods_on_awkward_posteriors(method, name):
    assert abs(scores(AWKWARD[name](), 1, method=method, std_error=0.2)) < 3.5


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_any_sampler_supplies_the_rungs(sampler):
    assert abs(scores(thesis("5.1", 2), 1, method="ti-power-law", sampler=sampler, rungs=6)) < 3.5


def test_the_closed_form_is_the_ode():
    solved, closed = references.ode()[0], references.ode_in_closed_form()[0]
    x = solved.space.prior_quantile(np.random.default_rng(0).random((50, 3)))
    np.testing.assert_allclose(solved.log_likelihood(x), closed.log_likelihood(x), rtol=1e-3)
    np.testing.assert_allclose(solved.log_prior(x), closed.log_prior(x))


@pytest.mark.slow
@pytest.mark.parametrize("method", SAMPLING)
def test_thesis_tables_over_30_seeds(method):
    found = [rms(scores(thesis(*case), 30, method=method)) for case in PUBLISHED]
    print(method, np.round(found, 2))
    assert max(found) < 1.5
    assert method != "auto" or min(found) > 0.5


def assert_covered(name, reference, **options):
    found = scores(reference, 100, **options)
    covered = np.sum(np.abs(found) < 1.96)
    print(f"{name}: {covered} of 100, mean {found.mean():.2f}, rms {rms(found):.2f}")
    assert covered >= 88


@pytest.mark.slow
@pytest.mark.parametrize("name", AWKWARD)
def test_auto_covers_the_truth(name):
    assert_covered(name, AWKWARD[name]())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bimodal", "bound", "ode_in_closed_form", "cell", "undefined"])
def test_adaptive_simpson_covers_the_truth(name):
    assert_covered(name, getattr(references, name)(), method="ti-simpson", std_error=0.1)


@pytest.mark.slow
def test_adaptive_simpson_through_the_solver():
    """The 100 seeds above use this ODE's closed form, since they take too many solves."""
    found = scores(references.ode(), 4, method="ti-simpson", std_error=0.2)
    print(np.round(found, 2))
    assert np.abs(found).max() < 3.5


@pytest.mark.slow
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_named_samplers_leave_no_bias(sampler):
    found = scores(thesis("5.1", 2), 20, method="ti-power-law", sampler=sampler, rungs=8)
    print(f"{sampler}: mean {found.mean():.2f}, rms {rms(found):.2f}")
    assert rms(found) < 1.5
