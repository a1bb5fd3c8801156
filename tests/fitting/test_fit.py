import numpy as np
import pytest
from problems import build, curve, observable, pairing, pairing_model, parameter
from scipy import optimize, stats

import odebayes as ob
from odebayes.fitting.local import minimize
from odebayes.fitting.objective import Objective
from odebayes.fitting.region import _bounded_newton
from odebayes.fitting.starts import BLOCK, latin_hypercube

TIMES = np.linspace(0, 5, 21)
NOISE = np.random.default_rng(0).standard_normal(21)


def line(slope_bounds=(-50, 50), noise="sigma", **kind):
    parameters = [parameter("a", 0, -50, 50, "lin"), parameter("b", 0, *slope_bounds, "lin")]
    parameters.append(parameter("sigma", 1, 1e-3, 1e3))
    return curve("a + b * time", parameters, TIMES, 1 + 2 * TIMES + 0.3 * NOISE, noise, **kind)


def test_a_line_and_its_noise_match_least_squares():
    problem = line()
    fit = ob.fit(problem, starts=5)
    slope, intercept = np.polyfit(TIMES, problem.observed, 1)
    sigma = np.std(problem.observed - intercept - slope * TIMES)
    assert fit.parameters["estimate"].tolist() == pytest.approx([intercept, slope, sigma], rel=1e-4)
    assert fit.reliable
    assert [optimum.count for optimum in fit.optima] == [5]


def test_an_optimum_on_a_bound():
    problem = line(slope_bounds=(-1, 1.5))
    x = ob.fit(problem, starts=3).x
    assert x[1] == 1.5
    assert x[0] == pytest.approx(np.mean(problem.observed - 1.5 * TIMES), rel=1e-4)


def test_laplace_noise_gives_least_absolute_deviations():
    problem = line(distribution="laplace")
    design = np.c_[np.ones(21), TIMES, np.eye(21), -np.eye(21)]
    bounds = [(None, None)] * 2 + [(0, None)] * 42
    least = optimize.linprog(
        np.r_[0, 0, np.ones(42)], A_eq=design, b_eq=problem.observed, bounds=bounds
    ).fun
    expected = -21 * (1 + np.log(2 * least / 21))
    assert ob.fit(problem, starts=5).log_likelihood == pytest.approx(expected, abs=1e-3)


def test_gamma_noise_matches_scipys_estimates():
    values = np.random.default_rng(2).gamma(7, 3 / 7, 21)
    parameters = [parameter("mean", 1, 1e-3, 1e3), parameter("shape", 1, 1e-2, 1e4)]
    fit = ob.fit(curve("mean", parameters, TIMES, values, "shape", distribution="gamma"), starts=3)
    shape, _, scale = stats.gamma.fit(values, floc=0)
    assert 10**fit.x == pytest.approx([shape * scale, shape], rel=1e-3)


def test_the_objective_has_the_declared_prior_and_no_jacobian():
    parameters = [parameter("a", 1, 1e-2, 1e2, "log10", "normal", "3;0.5")]
    fit = ob.fit(curve("a", parameters, [0], [1.0], 0.5), starts=3)
    assert 10 ** fit.x[0] == pytest.approx(2, rel=1e-4)
    assert fit.objective == pytest.approx(-2 * stats.norm(0, 0.5).logpdf(1), abs=1e-6)


def test_an_ode_fit_matches_the_fit_of_its_closed_form():
    problem = pairing()
    times = problem.measurements["time"]
    (k, a0), _ = optimize.curve_fit(
        lambda t, k, a: a / (1 + a * k * t), times, problem.observed, (1, 1)
    )
    assert 10 ** ob.fit(problem, starts=5).x[:2] == pytest.approx([k, a0], rel=1e-3)


def test_scale_and_offset_on_a_log_scale_need_no_solve():
    parameters = [parameter(name, 1, 1e-3, 1e3) for name in ("k", "scale", "offset")]
    rows = {"time": TIMES, "measurement": 0.3 + 40 / (1 + TIMES)}
    problem = build(
        pairing_model(), parameters, [observable("y", "offset + scale * A", 0.1, "log10")], rows
    )
    result = minimize(Objective(problem), np.zeros(3), free=~problem.dynamic, tolerance=1e-9)
    assert 10**result.x == pytest.approx([1, 40, 0.3], rel=1e-3)
    assert (result.solves, result.jacobians) == (1, 0)


@pytest.mark.parametrize(("formula", "start"), [("1 + k * time", -9), ("1 + time / k", 9)])
def test_a_descent_leaves_a_plateau_in_either_direction(formula, start):
    problem = curve(formula, [parameter("k", 1, 1e-10, 1e10)], TIMES, 1 + TIMES, 1)
    ended = minimize(Objective(problem), np.array([start + 0.0]), tolerance=1e-2, reach=0.7)
    assert ended.x == pytest.approx([0], abs=0.01)


def test_failed_integrations_are_counted_and_survived():
    parameters = [parameter("k", 0.5, -20, 5, "lin")]
    rows = {"time": TIMES, "measurement": 1 / (1 + 0.5 * TIMES)}
    fit = ob.fit(build(pairing_model(), parameters, [observable("y", "A", 0.1)], rows), starts=6)
    assert fit.x == pytest.approx([0.5], rel=1e-3)
    assert fit.starts["failures"].sum() > 0


def test_a_problem_with_no_likelihood_anywhere_says_so():
    with pytest.raises(ob.OdeBayesError, match="every starting point"):
        ob.fit(line(noise="-sigma"), starts=2)


def test_mirror_images_are_separate_optima_and_a_ridge_is_one():
    mirrored = ob.fit(curve("a^2", [parameter("a", 1, -5, 5, "lin")], TIMES, 4 + 0.1 * NOISE, 0.1))
    assert sorted(round(optimum.x[0]) for optimum in mirrored.optima) == [-2, 2]
    assert "2 separate optima" in mirrored.verdict
    factors = [parameter(name, 1, 1e-3, 1e3) for name in "ab"]
    assert len(ob.fit(curve("a * b", factors, TIMES, 4 + 0.1 * NOISE, 0.1)).optima) == 1


def waves(nominal=1.0):
    parameters = [parameter("w", nominal, 0.1, 30, "lin")]
    return curve("sin(w * time)", parameters, TIMES**1.5, np.sin(17 * TIMES**1.5), 0.1)


def test_a_best_fit_found_once_is_unreliable_and_guesses_add_to_the_starts():
    fit = ob.fit(waves(), starts=2, guesses=[17.01])
    assert (len(fit.starts), fit.repeats, fit.reliable) == (3, 1, False)
    assert fit.x == pytest.approx([17])
    assert "more starts" in fit.verdict
    with pytest.raises(ob.OdeBayesError, match="Guess 1 has w = 99"):
        ob.fit(waves(), guesses=[99])


def test_nominal_values_have_no_part_in_a_fit():
    first, second = (ob.fit(pairing().with_nominal({"k": k}), starts=3) for k in (0.5, 20))
    assert np.array_equal(first.points, second.points)


def test_more_starts_extend_a_saved_run_to_equal_a_fresh_one(tmp_path):
    ob.fit(waves(), starts=7, seed=3, out=tmp_path)
    extended, fresh = (
        ob.fit(waves(), starts=13, seed=3, out=tmp_path),
        ob.fit(waves(), starts=13, seed=3),
    )
    assert extended.starts.drop(columns="seconds").equals(fresh.starts.drop(columns="seconds"))
    assert np.array_equal(ob.open(tmp_path).fit.points, fresh.points)


def test_each_block_of_starts_is_a_latin_hypercube():
    space = line().space
    starts = latin_hypercube(space, 3 * BLOCK, seed=5).reshape(3, BLOCK, 3)
    shares = (starts - space.lower) / (space.upper - space.lower)
    assert (np.sort((shares * BLOCK).astype(int), axis=1) == np.arange(BLOCK)[:, None]).all()


@pytest.mark.parametrize("seed", range(20))
def test_a_step_is_the_minimum_within_its_box(seed):
    rng = np.random.default_rng(seed)
    jacobian, residuals = rng.standard_normal((5, 8)), 3 * rng.standard_normal(5)
    low, high = -rng.random(8) * (rng.random(8) < 0.7), rng.random(8)
    step = _bounded_newton(jacobian.T @ residuals, jacobian.T @ jacobian, 0.01, low, high)
    damped = np.vstack([jacobian, 0.1 * np.eye(8)]), np.r_[-residuals, np.zeros(8)]
    assert step == pytest.approx(
        optimize.lsq_linear(*damped, (low, high), method="bvls").x, abs=1e-8
    )


@pytest.mark.parametrize(
    ("author", "best"),
    [
        ("Boehm", 138.222),
        pytest.param("Fiedler", -58.584, marks=pytest.mark.slow),
        pytest.param("Bachmann", -419.129, marks=pytest.mark.slow),
    ],
)
def test_defaults_reach_the_best_known_objective(published, author, best):
    assert ob.fit(ob.load(published(author))).objective == pytest.approx(best, abs=2e-3)
