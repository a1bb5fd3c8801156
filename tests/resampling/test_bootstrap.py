import numpy as np
import pytest
from problems import curve, parameter
from scipy import stats

import odebayes as ob

TIMES = np.linspace(0.5, 6, 30)
NOISE = np.random.default_rng(2).standard_normal(30)
LINE = [parameter(name, 1, -50, 50, "lin") for name in "ab"]
SIGMA = parameter("sigma", 0.3, 1e-3, 1e2)


def booted(problem, replicates=200, **options):
    fit = ob.fit(problem, starts=0, guesses=problem.nominal, workers=1)
    return ob.bootstrap(problem, fit, replicates=replicates, workers=1, **options)


def test_a_linear_model_gives_chi_squared_and_normal_intervals():
    values = 1 + TIMES + 0.3 * NOISE
    result = booted(curve("a + b * time", LINE, TIMES, values, 0.3), 600)
    design = np.vander(TIMES, 2, increasing=True)
    centre, squares = np.linalg.lstsq(design, values)[:2]
    chi2 = 2 * (result.statistics[:, 0] - 30 * np.log(0.3 * np.sqrt(2 * np.pi)))
    assert stats.kstest(chi2, stats.chi2(28).cdf).pvalue > 1e-3
    assert stats.kstest(chi2, stats.chi2(30).cdf).pvalue < 1e-3
    assert result.z_score == pytest.approx((squares[0] / 0.09 - 28) / np.sqrt(56), abs=0.15)
    error = 0.3 * np.sqrt(np.diag(np.linalg.inv(design.T @ design)))
    # The 2.5% quantile of 600 normal draws has a standard error of 0.11.
    scaled = (result.intervals[["lower", "upper"]].to_numpy() - centre[:, None]) / error[:, None]
    np.testing.assert_allclose(scaled, [[-1.96, 1.96]] * 2, atol=0.35)
    assert result.consistent


@pytest.mark.parametrize("noise", [0.3, "sigma"])
def test_a_wrong_model_is_rejected_even_if_its_noise_is_estimated(noise):
    rows = LINE + [SIGMA] * (noise == "sigma")
    result = booted(curve("a + b * time", rows, TIMES, TIMES**2 + 0.3 * NOISE, noise), 50)
    assert list(result.tests["rejects"]) == [noise != "sigma", True]
    assert "does not explain" in result.verdict


def test_many_parameters_do_not_bias_the_test_or_the_noise():
    rows = [parameter(f"c{i}", 0, -50, 50, "lin") for i in range(15)]
    formula = " + ".join(f"c{i} * cos({i / 2} * time)" for i in range(15))
    result = booted(curve(formula, [*rows, SIGMA], TIMES, 0.3 * NOISE, "sigma"), 100)
    squares = np.linalg.lstsq(np.cos(np.outer(TIMES, np.arange(15) / 2)), 0.3 * NOISE)[1][0]
    assert 10 ** result.truth[-1] == pytest.approx(np.sqrt(squares / 15), rel=1e-3)
    # With the fitted noise, z would be about 2.
    assert abs(result.z_score) < 0.6


def test_flat_directions_are_open_and_priors_keep_their_width():
    prior = {"prior": "parameterScaleNormal", "arguments": "0;0.2"}
    rows = [parameter(name, 1, 1e-3, 1e3) for name in "ab"] + [
        parameter("c", 1, 1e-3, 1e3, **prior)
    ]
    table = booted(curve("a * b * time + 0 * c", rows, TIMES, TIMES + 0.3 * NOISE, 0.3)).intervals
    assert np.isinf(table.loc[["a", "b"], ["lower", "upper"]]).all(axis=None)
    np.testing.assert_allclose(
        np.log10(table.loc["c", ["lower", "upper"]]), [-0.39, 0.39], atol=0.12
    )


def test_more_replicates_extend_a_run(tmp_path):
    problem = curve("a + b * time", LINE, TIMES, 1 + TIMES + NOISE)
    few = ob.bootstrap(problem, replicates=25, starts=2, workers=1, out=tmp_path)
    more = ob.bootstrap(problem, replicates=40, workers=1, out=tmp_path)
    np.testing.assert_array_equal(more.points[:25], few.points)
    assert ob.open(tmp_path).bootstrap.z_score == more.z_score


@pytest.mark.slow
def test_intervals_cover_and_the_test_keeps_its_size():
    problem, repeats = curve("a + b * time", [*LINE, SIGMA], TIMES, TIMES, "sigma"), 200
    results = [
        booted(ob.simulate_data(problem, seed=s), 99, level=0.8, seed=s) for s in range(repeats)
    ]
    truth = np.array([1, 1, 0.3])
    hits = [(r.intervals["lower"] < truth) & (truth < r.intervals["upper"]) for r in results]
    assert np.abs(np.mean(hits, axis=0) - 0.8).max() < 3 * np.sqrt(0.16 / repeats)
    assert sum(not result.consistent for result in results) <= stats.binom.ppf(0.999, repeats, 0.02)


@pytest.mark.parametrize(
    ("kind", "noise", "law"),
    [
        ({}, 0.3, stats.norm(2, 0.3)),
        ({"distribution": "laplace"}, 0.3, stats.laplace(2, 0.3)),
        ({"transformation": "log"}, 0.3, stats.lognorm(0.3, scale=2)),
        ({"transformation": "log10"}, 0.3, stats.lognorm(0.3 * np.log(10), scale=2)),
        (
            {"transformation": "log", "distribution": "laplace"},
            0.3,
            stats.loglaplace(1 / 0.3, scale=2),
        ),
        ({"distribution": "gamma"}, 5, stats.gamma(5, scale=2 / 5)),
    ],
)
def test_simulated_data_follow_each_noise_model(kind, noise, law):
    problem = curve(
        "a", [parameter("a", 2, 0.1, 10)], np.arange(2000), np.ones(2000), noise, **kind
    )
    simulated = ob.simulate_data(problem, seed=3)
    assert simulated.simulated
    assert not problem.simulated
    assert stats.kstest(simulated.observed, law.cdf).pvalue > 1e-3
    assert stats.kstest(ob.simulate_data(problem, [0.4]).observed, law.cdf).pvalue < 1e-3


def test_data_cannot_be_drawn_where_the_noise_is_undefined():
    problem = curve("a + b * time", LINE, TIMES, TIMES, transformation="log")
    with pytest.raises(ob.OdeBayesError, match="row 2: no value"):
        ob.simulate_data(problem, [-9, 1])
    with pytest.raises(ob.OdeBayesError, match="each of its 2"):
        ob.simulate_data(problem, [1])
