"""`ob.evidence` as a user meets it: verdicts, fallbacks, refusals and saved runs."""

from dataclasses import replace

import numpy as np
import pytest
from problems import curve, parameter
from scipy import stats
from selection import references
from selection.references import TIMES, fit_of, scores, thesis

import odebayes as ob
from odebayes.fitting.multistart import Multistart
from odebayes.selection import estimators, importance
from odebayes.selection.estimate import Estimate


def evidence(reference, **options):
    return ob.evidence(reference[0], fit_of(reference[0]), **{"workers": 1} | options)


def assert_right(result, truth):
    assert result.reliable, result.verdict
    assert abs(result.log_evidence - truth) < 3.5 * result.std_error


@pytest.mark.parametrize(
    ("reference", "options", "reason"),
    [
        (references.bound, {"method": "harmonic-mean"}, "Harmonic means"),
        (references.bound, {"method": "stabilised-harmonic-mean"}, "Harmonic means"),
        (references.wide, {"method": "prior-mean", "budget": 50_000}, "worth only"),
        (references.ridge, {"method": "laplace"}, "not close to normal"),
        (references.bound, {"std_error": 1e-4, "budget": 20_000}, "above the requested"),
        (references.wide, {"method": "ti-simpson", "budget": 5000}, "budget ran out"),
    ],
)
def test_an_unreliable_estimate_says_why(reference, options, reason):
    result = evidence(reference(), **options)
    assert not result.reliable
    assert "UNRELIABLE" in repr(result)
    assert reason in result.verdict


def test_the_requested_error_is_reached():
    result = evidence(references.bound(), std_error=0.003)
    assert result.std_error <= 0.003
    assert_right(result, references.bound()[1])


def test_a_mode_that_the_fit_missed_is_found():
    problem, truth = references.bimodal()
    lesser = ob.fit(problem, starts=0, guesses=[[-2, 0.5]], workers=1)
    assert lesser.x[0] < 0
    assert_right(ob.evidence(problem, lesser, workers=1), truth)


def test_a_fit_that_nothing_confirms_is_a_doubt():
    problem = references.bimodal()[0]
    lesser = ob.fit(problem, starts=0, guesses=[[-2, 0.5]], workers=1)
    assert "more --starts" in ob.evidence(problem, lesser, method="laplace", workers=1).verdict


def test_auto_falls_back_on_a_bridge_and_then_on_tempering(monkeypatch):
    monkeypatch.setattr(importance, "HEAVIEST_TAIL", -np.inf)
    monkeypatch.setattr(importance, "MOST_ROUNDS", 2)
    result = evidence(references.bimodal())
    assert (result.method, result.notes) == ("bridge", ("Also tried: importance sampling.",))
    assert_right(result, references.bimodal()[1])

    failed = Estimate("bridge", np.nan, np.nan, doubts=("No.",))
    monkeypatch.setattr(estimators, "from_sampler", lambda *given, once: failed)
    result = evidence(references.bimodal(), std_error=0.1)
    assert result.method == "stepping-stone"
    assert_right(result, references.bimodal()[1])


def test_with_many_parameters_auto_begins_with_the_sampler(monkeypatch):
    monkeypatch.setattr(estimators, "MOST_SCOUTED", 1)
    result = evidence(references.bound())
    assert (result.method, result.notes) == ("bridge", ())
    assert_right(result, references.bound()[1])


def test_tempering_that_contradicts_the_weights_is_doubted(monkeypatch):
    right = estimators.integrate
    monkeypatch.setattr(estimators, "integrate", lambda *a: replace(right(*a), log_evidence=-21))
    assert "disagrees" in evidence(thesis("5.1", 2), method="stepping-stone").verdict


def test_a_given_posterior_is_used():
    problem, truth = thesis("5.1", 2)
    posterior = ob.sample(problem, fit_of(problem), workers=1)
    for method in ("auto", "bridge", "chib"):
        assert_right(evidence((problem,), posterior=posterior, method=method), truth)
    short = ob.sample(problem, fit_of(problem), draws=20, chains=2, workers=1)
    assert "not converged" in evidence((problem,), posterior=short, method="bridge").verdict
    with pytest.raises(ob.OdeBayesError, match="not that of"):
        evidence(thesis("5.1", 1), posterior=posterior)


def test_the_rungs_follow_the_expected_log_deviance():
    problem = thesis("5.2", 1)[0]
    result = evidence((problem,), method="ti-power-law", rungs=12, power=3)
    rungs, y = result.rungs, problem.observed
    np.testing.assert_allclose(rungs["temperature"], np.linspace(0, 1, 12) ** 3)
    variance = 1 / (1 + 10 * rungs["temperature"])
    mean = variance * rungs["temperature"] * y.sum()
    exact = -5 * (np.log(2 * np.pi) + y.var() + (y.mean() - mean) ** 2 + variance)
    assert (np.abs(rungs["mean"] - exact) < 4 * rungs["std_error"]).all()
    assert rungs["stepped"].tolist() == [True] + [False] * 11
    assert 0 < result.quadrature_error < result.monte_carlo_error < result.std_error


def test_the_evidence_does_not_depend_on_the_scale():
    def on(scale):
        rate = parameter("k", 1, 0.01, 20, scale, "uniform", "0.01;20")
        return curve("k * time", [rate], TIMES, TIMES + 0.5 * references.NOISE, 0.5)

    values = on("lin").observed
    truth = references.integral(
        lambda k: references.gaussian(lambda t: k * t, values, 0.5) - np.log(19.99), (0.01, 3)
    )
    assert np.abs([scores((on(scale), truth), 1) for scale in ("lin", "log", "log10")]).max() < 3.5


def test_bounds_that_stand_for_infinity():
    prior = parameter("a", 1, -1e20, 1e20, "lin", "normal", "0;10")
    truth = stats.norm.logpdf(1.3, 0, np.hypot(10, 0.1))
    assert_right(evidence((curve("a", [prior], [0], [1.3], 0.1),)), truth)


def test_a_fit_that_still_finds_ties_is_a_doubt(monkeypatch):
    monkeypatch.setattr(Multistart, "finding_ties", True)
    assert "new modes" in evidence(thesis("5.1", 1)).verdict


def test_without_parameters_it_is_the_likelihood():
    problem = thesis("5.1", 1)[0].fix(mu=1)
    result = ob.evidence(problem, workers=1)
    assert (result.log_evidence, result.std_error) == (problem.log_likelihood([]), 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "simpson"}, "ti-simpson"),
        ({"sampler": "nuts"}, "no sampler"),
        ({"std_error": 0}, "above zero"),
        ({"rungs": 1}, "at least 2"),
        ({"rungs": 7.5}, "whole number"),
        ({"budget": "many"}, "whole number"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ob.OdeBayesError, match=message):
        evidence(thesis("5.1", 1), **options)


def test_an_improper_prior_is_refused():
    problem = curve("a * time", [parameter("a", 1, 0, "inf", "lin")], TIMES, TIMES)
    with pytest.raises(ob.OdeBayesError, match="prior of a is improper"):
        ob.evidence(problem, workers=1)


@pytest.mark.parametrize("options", [{}, {"method": "ti-friel", "sampler": "copula", "rungs": 4}])
def test_a_saved_run_repeats_and_extends(tmp_path, options):
    reference = thesis("5.1", 2)
    first = evidence(reference, out=tmp_path, std_error=0.1, **options)
    assert first.log_evidence == evidence(reference, std_error=0.1, **options).log_evidence
    assert ob.open(tmp_path).evidence.verdict == first.verdict
    finer = evidence(reference, out=tmp_path, std_error=first.std_error / 2, **options)
    assert_right(finer, reference[1])
    assert finer.std_error <= first.std_error / 2
    assert f"{finer.log_evidence:.3f}" in ob.open(tmp_path).report().read_text()


@pytest.mark.slow
@pytest.mark.parametrize("author", ["Blasi", "Bertozzi", "Armistead", "Boehm"])
def test_auto_agrees_with_a_bridge_to_the_sampler_on_published_problems(published, author):
    problem = ob.load(published(author))
    fit = ob.fit(problem, workers=1)
    posterior = ob.sample(problem, fit, workers=1)
    auto = ob.evidence(problem, fit, seed=1, workers=1)
    bridge = ob.evidence(
        problem, fit, posterior=posterior, method="bridge", std_error=0.1, workers=1
    )
    print(f"{author}: {auto.verdict} {auto.evaluations:,} evaluations. {bridge.verdict}")
    assert auto.reliable
    assert abs(auto.log_evidence - bridge.log_evidence) < 3.5 * np.hypot(
        auto.std_error, bridge.std_error
    )
