"""Problems on which a stage could give a wrong answer and call it reliable."""

import numpy as np
import pandas as pd
import pytest
from problems import build, curve, observable, pairing, parameter, sbml
from scipy import stats

import odebayes as ob
from odebayes.fitting.residuals import caution_at, normal_scores
from odebayes.sampling.curvature import local_covariances
from odebayes.sampling.target import Tally, Target

TIMES = np.linspace(1, 10, 12)
DECAY = 5 * np.exp(-0.3 * TIMES) + 0.1 * np.random.default_rng(0).standard_normal(12)
TURNOVER = sbml({"p": 1, "d": 1, "u": 1}, {"A": 0}, [({"A": 1}, "u * p"), ({"A": -1}, "d * A")])


def decay(*rate):
    rows = [parameter("a", 5, 1e-2, 1e2), parameter("k", 0.3, *rate)]
    return curve("a * exp(-k * time)", rows, TIMES, DECAY, 0.1)


@pytest.mark.parametrize("lower", [1e-5, 0])
def test_a_linear_rate_between_wide_bounds_is_found(lower):
    fit = ob.fit(decay(lower, 1e5, "lin"), starts=10, workers=1)
    assert fit.x[1] == pytest.approx(0.3, rel=0.1)


@pytest.mark.parametrize(("level", "rate"), [(1e-12, 1e-4), (1e-9, 1e-4), (1e-15, 1.0)])
def test_a_trace_species_reaches_its_steady_state_from_zero(level, rate):
    times = np.arange(4) / rate
    expected = level * (2 - np.exp(-rate * times))
    rows = [parameter(n, v, v / 100, v * 100) for n, v in {"p": level * rate, "d": rate}.items()]
    data = {"time": times, "measurement": expected, "preequilibrationConditionId": "off"}
    conditions = {"conditionId": ["on", "off"], "u": [2, 1]}
    observables = [observable("y", "A", 0.05 * level)]
    problem = build(TURNOVER, rows, observables, data, conditions, solver="cvodes")
    for each in (problem, problem.following(1e-6)):
        assert each.simulate()["simulation"].to_numpy() / expected == pytest.approx(1, rel=1e-4)


def test_steady_states_alone_leave_the_pace_free():
    rows = [parameter(name, 1, 1e-3, 1e3) for name in "pd"]
    for time, count in ((np.inf, 1), (1.0, 0)):
        data = {"time": [time] * 2, "measurement": [1, 1.1]}
        problem = build(TURNOVER, rows, [observable("y", "A", 0.1)], data)
        assert len(ob.scalings(problem).invariances) == count


def mirror_images():
    """Optima near -2 and 2, of which the prior prefers the second."""
    rows = [parameter("a", 1, -5, 5, "lin", "normal", "5;3")]
    return curve("a^2 + time * a / 200", rows, TIMES, 4 + TIMES / 100, 4.0)


def test_a_better_optimum_from_the_profiles_becomes_the_runs_fit(tmp_path):
    problem = mirror_images()
    # A descent that cannot hop stays in the worse of the two mirror images.
    poor = ob.fit(problem, starts=0, guesses=[-2.0], method="descent", out=tmp_path)
    for _ in range(2):
        profiles = ob.profile(problem, level=0.999999, out=tmp_path)
        assert profiles.gain > 1
    assert poor.x < 0 < ob.open(tmp_path).fit.x
    assert ob.bootstrap(problem, replicates=20, out=tmp_path).intervals["estimate"].iloc[0] > 0


def test_every_stage_adopts_the_profiles_optimum_when_the_starts_are_named(tmp_path, monkeypatch):
    problem = mirror_images()
    poor = ob.fit(problem, starts=0, guesses=[-2.0], method="descent")
    monkeypatch.setattr("odebayes.stages.fit.multistart", lambda *_: poor)
    ob.profile(problem, level=0.999999, starts=1, out=tmp_path)
    for starts in (1, 2):
        result = ob.bootstrap(problem, replicates=20, starts=starts, out=tmp_path)
        assert poor.x < 0 < result.x
        assert ob.open(tmp_path).fit.x == result.x


def test_the_report_marks_a_stage_whose_fit_the_profiles_have_beaten_since(tmp_path):
    problem = mirror_images()
    ob.fit(problem, starts=0, guesses=[-2.0], method="descent", out=tmp_path)
    ob.bootstrap(problem, replicates=20, out=tmp_path)
    ob.profile(problem, level=0.999999, out=tmp_path)
    assert "built on an earlier fit" in ob.open(tmp_path).report().read_text("utf-8")
    ob.bootstrap(problem, replicates=20, out=tmp_path)
    assert "built on an earlier fit" not in ob.open(tmp_path).report().read_text("utf-8")


def test_equal_guesses_are_one_start():
    problem = curve("a * time", [parameter("a", 1, -5, 5, "lin")], TIMES, TIMES)
    fit = ob.fit(problem, starts=0, guesses=[[2.0], [2.0]], workers=1)
    assert (fit.repeats, fit.reliable) == (1, False)


def test_counts_may_be_written_as_floats():
    problem = curve("a * time", [parameter("a", 1, -5, 5, "lin")], TIMES, TIMES)
    fit = ob.fit(problem, method="random-search", starts=2.0, evaluations=1e2, workers=1)
    assert list(fit.starts["solves"]) == [100, 100]
    assert ob.sample(problem, fit, "am", budget=1e3, workers=1).options.budget == 1000


def test_a_prediction_before_a_lag_is_not_taken_as_certain():
    times = np.array([0, 1, 2, 6, 7, 8, 9, 10.0])
    values = np.maximum(times - 4, 0) + 0.5 * np.random.default_rng(1).standard_normal(8)
    rows = [parameter("b", 1, 0.01, 100), parameter("lag", 4, 0, 10, "lin")]
    problem = curve("b * max(time - lag, 0)", rows, times, values, 0.5)
    fit = ob.fit(problem, starts=5, workers=1)
    result = ob.profile_predictions(problem, fit, "y", [fit.x[1] - 0.1], workers=1)
    assert result.intervals["upper"].iloc[0] == pytest.approx(1.11, abs=0.02)


def test_a_model_with_known_dynamics_has_a_gradient():
    whole = pairing()
    known = whole.fix("k", "a0")
    assert known.gradient(known.nominal) == pytest.approx(whole.gradient(whole.nominal)[2], 1e-3)


@pytest.mark.parametrize("prior", [("normal", "100;1"), ("parameterScaleNormal", "50;0.5")])
def test_a_prior_far_outside_the_bounds_is_refused(prior):
    with pytest.raises(ob.OdeBayesError, match="no mass within the bounds"):
        decay(0.1, 10, "log10", *prior)


def test_a_nominal_value_on_a_log_scale_is_exact():
    problem = curve("piecewise(1, time >= on, 0)", [parameter("on", 10, 1, 100)], [10.0], [1.0])
    assert problem.simulate()["simulation"].tolist() == [1]


@pytest.mark.parametrize("options", [{"starts": 2.5}, {"seed": -1}, {"starts": 0}])
def test_impossible_options_are_the_inputs_fault(options):
    with pytest.raises(ob.OdeBayesError, match=next(iter(options))):
        ob.fit(decay(0.01, 1), **options)


def test_starts_go_on_until_exchangeable_rates_have_shown_every_order():
    times, rates = np.geomspace(1e-3, 1e3, 30), np.array([0.01, 0.2, 4, 80])
    rows = [parameter(f"k{i}", 1, 1e-3, 1e3) for i in range(4)]
    formula = " + ".join(f"exp(-k{i} * time)" for i in range(4))
    problem = curve(formula, rows, times, np.exp(-np.outer(times, rates)).sum(axis=1), 0.01)
    few = ob.fit(problem, starts=20, workers=1)
    assert "find others" in few.verdict
    assert ob.sample(problem, few, "am", draws=100, workers=1).verdict.startswith("Starts still")
    assert "24 separate optima" in ob.fit(problem, workers=1).verdict


def test_an_optimum_where_the_model_turns_back_does_not_outweigh_the_best():
    rows = [parameter(name, 1, -1e6, 1e6, "lin") for name in "abc"]
    observables = [observable(f"y{name}", f"{name}^3 - 3 * {name}", 0.1) for name in "abc"]
    data = {"observableId": ["ya", "yb", "yc"], "time": 0, "measurement": 2.3}
    problem = build(sbml(dict.fromkeys("abc", 1)), rows, observables, data)
    grid = np.linspace(-3, 3, 6001)
    density = stats.norm.pdf(grid**3 - 3 * grid, 2.3, 0.1)
    fit = ob.fit(problem, seed=1, workers=1)
    evidence = ob.evidence(problem, fit, seed=1, workers=1)
    expected = 3 * np.log(np.trapezoid(density, grid) / 2e6)
    assert evidence.log_evidence == pytest.approx(expected, abs=4 * evidence.std_error)
    positive = (ob.sample(problem, fit, seed=1, workers=1).x > 0).mean(axis=(0, 1))
    share = density[grid > 0].sum() / density.sum()
    assert positive == pytest.approx(share, abs=4 * np.sqrt(share * (1 - share) / 400))


def test_the_covariance_where_the_model_turns_back_is_not_the_priors():
    problem = curve("a^3 - 3 * a", [parameter("a", 1, -1e6, 1e6, "lin")], [0], [2.3], 0.1)
    target, tally = Target(problem), Tally()
    fold = target.evaluate(np.array([[-1.0]]), tally)
    # The log density there falls as 90 (a + 1)², so that the deviation is 0.075.
    assert 0.03 < np.sqrt(local_covariances(target, fold, np.ones(1), tally).item()) < 0.3


def test_bounds_that_stand_for_infinity_can_be_sampled():
    problem = curve("a", [parameter("a", 0, -1e20, 1e20, "lin", "normal", "0;1")], [0], [2.0])
    posterior = ob.sample(problem, [0.5], workers=1)
    assert posterior.x.mean() == pytest.approx(1, abs=4 * posterior.summary["mcse"].iloc[0])


def aliased():
    """Simulated. Few starts find the frequency, and most agree on no oscillation at all."""
    rng = np.random.default_rng(1)
    times = np.sort(rng.uniform(0, 30, 24))
    rows = [parameter("a", 1, 0, 3, "lin"), parameter("w", 2.2, 0.01, 10)]
    return curve(
        "a * sin(w * time)", rows, times, np.sin(2.2 * times) + rng.normal(0, 0.3, 24), 0.3
    )


def test_groups_do_not_settle_for_an_optimum_that_half_of_the_starts_agree_on():
    problem = aliased()
    rows = problem.tables.frames["measurement"]
    copies = problem.with_tables(measurements=pd.concat([rows.assign(copy=i) for i in range(6)]))
    fits = ob.fit(copies, by="copy", workers=1).table
    assert (fits["log_likelihood"] > problem.log_likelihood(problem.nominal)).all()


def test_a_mode_that_only_the_evidence_finds_counts_for_the_maximum_too():
    problem = aliased()
    poor = ob.fit(problem, starts=0, guesses=[0.1, -2], method="descent", workers=1)
    truth = problem.log_likelihood(problem.nominal)
    assert poor.log_likelihood < truth - 30
    assert ob.evidence(problem, poor, workers=1).max_log_likelihood > truth


@pytest.mark.parametrize(
    ("kind", "noise"),
    [({"distribution": "gamma"}, 3.0), ({"distribution": "laplace"}, 0.5), ({}, 0.5)],
)
def test_right_noise_of_any_kind_gives_standard_normal_scores_and_no_caution(kind, noise):
    times = np.linspace(0, 1, 2000)
    design = curve("a + time", [parameter("a", 2, 0.1, 10)], times, times + 1, noise, **kind)
    problem = ob.simulate_data(design, seed=0)
    assert stats.kstest(normal_scores(problem, problem.nominal), "norm").pvalue > 1e-3
    assert not caution_at(problem, problem.nominal)
    assert caution_at(problem, problem.nominal + 0.1)
