"""Profiles against closed forms and dense grids."""

from dataclasses import replace

import numpy as np
import pytest
from problems import curve, pairing, parameter
from scipy import optimize, stats

import odebayes as ob
from odebayes.profiling import profiles as module
from odebayes.profiling.trips import travel
from odebayes.tasks import Runner, TaskFailure

CHI2 = stats.chi2.ppf(0.95, 1)
TIMES = np.linspace(0.5, 6, 12)
NOISE = np.random.default_rng(1).standard_normal(12)


@pytest.fixture(params=["cheap", "costly"])
def _pace(request, monkeypatch):
    """Small problems also get the few nodes that a costly model would."""
    monkeypatch.setattr(module, "_COSTLY", 0 if request.param == "costly" else np.inf)


both_paces = pytest.mark.usefixtures("_pace")


def profiled(problem, guess=None, **options):
    fit = ob.fit(problem, starts=10 * (guess is None), guesses=guess, workers=1)
    return ob.profile(problem, fit, workers=1, **options)


def lin(name, lower, upper, **options):
    return parameter(name, (lower + upper) / 2, lower, upper, "lin", **options)


def ends(result, name):
    return result.intervals.loc[name, ["lower", "upper"]].to_numpy(dtype=float)


def assert_close(found, exact):
    """Within 0.5% of the half-width."""
    np.testing.assert_allclose(found, exact, rtol=0, atol=0.0025 * np.ptp(exact))


def crossings(grid, cost):
    excess = 2 * (cost - cost.min()) - CHI2
    at = np.flatnonzero(np.diff(excess <= 0))
    return grid[at] + np.diff(grid)[at] * excess[at] / (excess[at] - excess[at + 1])


@both_paces
@pytest.mark.parametrize("seed", range(5))
def test_linear_gaussian_intervals_are_exact_at_any_magnitude(seed):
    rng = np.random.default_rng(seed)
    sizes = 10.0 ** rng.integers(-8, 9, 3)
    design = np.column_stack([TIMES**0, TIMES, TIMES**2]) / sizes
    values = design @ (sizes * rng.standard_normal(3)) + 0.3 * NOISE
    rows = [lin(name, -100 * size, 100 * size) for name, size in zip("abc", sizes, strict=True)]
    formula = "a / {} + b * time / {} + c * time^2 / {}".format(*sizes)
    level = (0.95, 0.68, 0.99)[seed % 3]
    result = profiled(curve(formula, rows, TIMES, values, 0.3), level=level)

    scaled = np.linalg.pinv(design * sizes)
    half = stats.norm.ppf(0.5 + level / 2) * 0.3 * np.linalg.norm(scaled, axis=1) * sizes
    for name, centre, width in zip("abc", scaled @ values * sizes, half, strict=True):
        assert_close(ends(result, name), [centre - width, centre + width])
    assert set(result.intervals["verdict"]) == {"identifiable"}
    assert result.reliable


@both_paces
def test_dimerization_matches_a_dense_grid():
    problem = ob.load("dimerization")
    result = profiled(problem)
    xi, sigma = np.linspace(0.3, 1.6, 400), np.linspace(-1.7, -0.9, 800)
    cost = np.empty((400, 800))
    for row, value in enumerate(xi):
        points = np.column_stack([np.full(800, value), sigma])
        states = np.tile(problem.solve(points[0]), (800, 1))
        cost[row] = -problem.log_likelihood_terms(points, states).sum(axis=1)
    np.testing.assert_allclose(ends(result, "xi"), 10 ** crossings(xi, cost.min(1)), rtol=3e-3)
    np.testing.assert_allclose(ends(result, "sigma"), 10 ** crossings(sigma, cost.min(0)), 3e-3)


@both_paces
@pytest.mark.parametrize(
    ("kind", "prior"),
    [
        ({"distribution": "laplace"}, {}),
        ({"transformation": "log", "distribution": "laplace"}, {}),
        ({"distribution": "gamma"}, {}),
        ({}, {"prior": "laplace", "arguments": "0.5;0.02"}),
        ({}, {"prior": "triangular", "arguments": "0.42;0.5;0.6"}),
    ],
)
def test_kinks_and_other_noise_match_a_dense_grid(kind, prior):
    values = 3 * np.exp(-0.5 * TIMES + 0.15 * NOISE)
    rows = [lin("a", 0.0, 10.0), lin("k", 0.0, 5.0, **prior)]
    noise = 40 if kind.get("distribution") == "gamma" else 0.15
    problem = curve("a * exp(-k * time)", rows, TIMES, values, noise, **kind)
    result = profiled(problem)
    a, k = np.linspace(2, 4.4, 601), np.linspace(0.3, 0.7, 601)
    points = np.stack(np.meshgrid(a, k, indexing="ij"), axis=-1).reshape(-1, 2)
    with np.errstate(invalid="ignore"):
        cost = -problem.log_likelihood(points) - problem.space.log_declared_prior(points)
        cost = cost.reshape(601, 601)
        np.testing.assert_allclose(ends(result, "a"), crossings(a, cost.min(1)), rtol=3e-3)
        np.testing.assert_allclose(ends(result, "k"), crossings(k, cost.min(0)), rtol=3e-3)


@both_paces
def test_an_optimum_on_a_bound_is_open_there_and_exact_on_the_other_side():
    values = 1 - 0.03 * TIMES + 0.1 * NOISE
    result = profiled(curve("a + b * time", [lin("a", -9, 9), lin("b", 0, 50)], TIMES, values, 0.1))
    slope, spread = np.polyfit(TIMES, values, 1)[0], 0.1 / np.sqrt(12 * TIMES.var())
    assert slope < 0
    upper = slope + np.sqrt(slope**2 + CHI2 * spread**2)
    np.testing.assert_allclose(ends(result, "b"), [-np.inf, upper], rtol=5e-3)
    assert list(result.intervals["verdict"]) == ["identifiable", "open below"]


@both_paces
@pytest.mark.parametrize(
    ("formula", "rows"),
    [
        ("a * b", [parameter("a", 1, 1e-3, 1e3), parameter("b", 1, 1e-2, 1e2)]),
        ("a * b", [parameter("a", 1, 1e-9, 1e9), parameter("b", 1, 0.1, 10)]),
        ("a * b", [lin("a", 1e-3, 1e3), lin("b", 1e-3, 1e3)]),
        ("a * b", [lin("a", 0, 100), lin("b", 0, 100)]),
        ("b / a^5", [parameter("a", 1, 1e-3, 1e3), parameter("b", 1, 1e-2, 1e2)]),
        ("b * exp(10 - a)", [lin("a", -100, 100), parameter("b", 1, 1e-2, 1e2)]),
        ("a / b", [parameter("a", 1, 1e-5, 1e5), lin("b", 0.1, 10)]),
        ("(a + b)", [lin("a", 0, 10), lin("b", 0, 10)]),
        ("(a - b)", [lin("a", -10, 10), lin("b", -10, 10)]),
    ],
)
def test_flat_directions_name_their_partners(formula, rows):
    rows = [*rows, lin("c", -9, 9), parameter("idle", 1, 0.01, 100)]
    problem = curve(f"{formula} * time + c + 0 * idle", rows, TIMES, 2 * TIMES + 0.1 * NOISE, 0.1)
    table = profiled(problem).intervals
    assert list(table["verdict"]) == ["flat", "flat", "identifiable", "flat"]
    assert list(table["trades_with"]) == ["b", "a", "", ""]
    assert np.isinf(table.loc[["a", "b"], ["lower", "upper"]]).all(axis=None)


@both_paces
def test_an_end_that_is_only_another_parameters_bound_is_open():
    rows = [parameter("top", 1, 1e-2, 1e6), parameter("half", 1, 1e-2, 1e3)]
    problem = curve("top * time / (half + time)", rows, TIMES, TIMES + 0.2 * NOISE, 0.2)
    table = profiled(problem).intervals
    assert list(table["verdict"]) == ["open above", "open above"]
    assert list(table["held_by_bound_of"]) == ["half", ""]


@both_paces
def test_a_prior_alone_is_told_from_the_data():
    prior = {"prior": "parameterScaleNormal", "arguments": "0;0.2"}
    rows = [parameter("a", 1, 1e-3, 1e3, **prior), parameter("b", 1, 1e-3, 1e3), lin("c", -9, 9)]
    problem = curve("a * b * time + c", rows, TIMES, 2 * TIMES + 0.1 * NOISE, 0.1)
    result = profiled(problem)
    assert list(result.intervals["verdict"]) == ["identified by prior alone"] * 2 + ["identifiable"]
    assert_close(np.log10(ends(result, "a")), 0.2 * np.sqrt(CHI2) * np.array([-1, 1]))
    bare = profiled(problem, prior=False)
    assert list(bare.intervals["verdict"]) == ["flat", "flat", "identifiable"]
    assert_close(ends(bare, "c"), ends(result, "c"))


@both_paces
def test_mirror_images_give_a_set_of_two_intervals():
    values = 4 + 0.3 * NOISE
    result = profiled(curve("a^2", [lin("a", -5, 5)], TIMES, values, 0.3))
    near, far = np.sqrt(values.mean() + np.array([-1, 1]) * 0.3 * np.sqrt(CHI2 / 12))
    np.testing.assert_allclose(result.sets[["lower", "upper"]], [[-far, -near], [near, far]], 1e-3)
    np.testing.assert_allclose(ends(result, "a"), [-far, far], rtol=1e-3)
    assert "several pieces" in result.verdict


def two_valleys(tilt):
    """Valleys at a = ±1, with a ridge just over the threshold between them."""
    formula = f"(a^2 - 1) * (2 - time) * 2.3 + (a - 1) * (time - 1) * {tilt}"
    return curve(formula, [lin("a", -4, 4)], [1, 2], [0, 0])


@both_paces
def test_a_mode_that_the_fit_missed_is_found_beyond_the_ridge():
    problem = two_valleys(0.5)
    result, grid = profiled(problem, guess=[1.0]), np.linspace(-2, 2, 4001)
    exact = crossings(grid, -problem.log_likelihood(grid[:, None])).reshape(2, 2)
    np.testing.assert_allclose(result.sets[["lower", "upper"]], exact, atol=3e-3)
    assert len(result.optima) == 2


@both_paces
def test_a_better_optimum_is_adopted():
    problem = two_valleys(0.7)
    fit = ob.fit(problem.with_bounds("a", upper=0), starts=2, workers=1)
    fit = replace(fit, problem=problem)
    result = ob.profile(problem, fit, workers=1)
    assert fit.x[0] < 0
    assert result.fit.x[0] == pytest.approx(1, abs=1e-3)
    assert result.gain == pytest.approx(fit.objective - result.fit.objective)
    assert_close(ends(result, "a"), ends(profiled(problem, guess=[1.0]), "a"))
    assert "better" in result.verdict


@both_paces
@pytest.mark.parametrize("guess", [[0.0, 1.0], None])
def test_a_jump_to_another_valley_is_repaired(guess):
    """The valley at b = 1 ends as a grows, and the one at b = -1 has long been lower by then."""
    formula = "(b^2 - 1) * (time < 1.5) * 1.2 + (a + 0.8 * b - 0.8) * (time > 1.5) * (time < 2.5)"
    formula += " + 0.5 * a * (time > 2.5)"
    problem = curve(formula, [lin("a", -9, 9), lin("b", -3, 3)], [1, 2, 3], [0, 0, 0])
    result = profiled(problem, guess, parameters="a")
    a, b = np.linspace(-4, 5, 901), np.linspace(-2, 2, 401)
    points = np.stack(np.meshgrid(a, b, indexing="ij"), axis=-1).reshape(-1, 2)
    cost = -problem.log_likelihood(points).reshape(901, 401).max(axis=1)
    assert_close(ends(result, "a"), crossings(a, cost))
    inside = result.curves[result.curves["chi2"] < CHI2]
    exact = np.interp(inside["value"], a, 2 * (cost - cost.min()))
    np.testing.assert_allclose(inside["chi2"], exact, atol=0.1)


def test_parameters_without_bounds():
    rows = [parameter("a", 1, -np.inf, np.inf, "lin"), parameter("k", 1, 0, np.inf)]
    values = 1e4 + NOISE
    result = profiled(curve("a * (1 - exp(-k * time))", rows, TIMES, values), guess=[1e4, 2.0])
    assert list(result.intervals["verdict"]) == ["identifiable", "open above"]
    assert ends(result, "a")[0] == pytest.approx(values.mean() - np.sqrt(CHI2 / 12), abs=0.03)


def covered(repeats, level):
    rows = [parameter("a", 2, 0.01, 100), parameter("k", 0.5, 0.01, 100)]
    problem = curve("a * exp(-k * time)", rows, TIMES, TIMES, 0.1)
    hits = []
    for seed in range(repeats):
        table = profiled(
            ob.simulate_data(problem, seed=seed), problem.nominal, level=level
        ).intervals
        truth = 10**problem.nominal
        hits.append((table["lower"] < truth) & (truth < table["upper"]))
    return np.mean(hits, axis=0)


@pytest.mark.parametrize(
    ("repeats", "level"), [(80, 0.5), pytest.param(1000, 0.95, marks=pytest.mark.slow)]
)
def test_coverage_matches_the_level(repeats, level):
    error, coverage = np.sqrt(level * (1 - level) / repeats), covered(repeats, level)
    assert np.abs(coverage - level).max() < 3 * error
    two_degrees = stats.chi2.cdf(stats.chi2.ppf(level, 2), 1)
    assert np.abs(covered(repeats, two_degrees) - level).max() > 3 * error


def test_an_ode_profile_matches_scipy():
    problem = pairing()
    result = profiled(problem, problem.nominal)
    times = problem.measurements["time"].to_numpy()

    def cost(k):
        fit = optimize.least_squares(lambda a: a / (1 + a * k * times) - problem.observed, 2.0)
        return len(times) / 2 * np.log(fit.cost)

    grid = np.linspace(0.4, 0.6, 81)
    assert_close(ends(result, "k"), crossings(grid, np.array([cost(k) for k in grid])))


def test_a_lost_branch_makes_the_result_unreliable_and_its_side_open():
    class Lossy(Runner):
        def map(self, task, shared, items, *, label):
            lost = [task is travel and (item.axis, item.direction) == (0, 1) for item in items]
            results = super().map(task, shared, items, label=label)
            return [TaskFailure("lost") if no else r for no, r in zip(lost, results, strict=True)]

    problem = curve("a + b * time", [lin("a", -9, 9), lin("b", -9, 9)], TIMES, NOISE)
    fit = ob.fit(problem, starts=2, workers=1)
    result = ob.profile(problem, fit, executor=Lossy())
    assert not result.reliable
    assert ends(result, "a")[1] == np.inf
    assert list(result.intervals["complete"]) == [False, True]


def test_a_run_is_saved_extended_and_the_same_on_two_workers(tmp_path):
    problem = two_valleys(0.5)
    fit = ob.fit(problem, starts=4, workers=1, out=tmp_path)
    first = ob.profile(problem, fit, out=tmp_path, workers=2)
    assert first.curves.equals(ob.profile(problem, fit, workers=1).curves)
    opened = ob.open(tmp_path).profiles
    assert opened.intervals.equals(first.intervals)
    assert opened.fit.objective == fit.objective
    assert ends(ob.profile(problem, level=0.5, out=tmp_path), "a")[0] > 0


def test_bad_requests_are_refused():
    problem = two_valleys(0.5)
    fit = ob.fit(problem, starts=2, workers=1)
    with pytest.raises(ob.OdeBayesError, match="Did you mean 'a'"):
        ob.profile(problem, fit, ["A"])
    with pytest.raises(ob.OdeBayesError, match="level is 95"):
        ob.profile(problem, fit, level=95)
    with pytest.raises(ob.OdeBayesError, match="guesses"):
        ob.profile(problem, fit.x)
    with pytest.raises(ob.OdeBayesError, match="not those of this"):
        ob.profile(problem, replace(fit, problem=two_valleys(0.6)))


@pytest.mark.slow
def test_jak2_stat5_shows_its_second_mode_and_open_turnovers(published):
    problem = ob.load(published("Bachmann"))
    names = ["SOCS3RNADelay", "SOCS3RNATurn", "CISRNATurn", "SOCS3Turn"]
    result = profiled(problem, problem.nominal, parameters=names)
    assert list(result.intervals["verdict"][2:]) == ["open above"] * 2
    assert list(result.intervals["pieces"][:2]) == [2, 2]
    for name in names[:2]:
        chi2 = result.curves.loc[result.curves["parameter"] == name, "chi2"].to_numpy()
        lowest = chi2.argmin()
        sides = chi2[lowest:], chi2[lowest::-1]
        assert any(((np.maximum.accumulate(s) - s > 0.1) & (s < CHI2)).any() for s in sides)
