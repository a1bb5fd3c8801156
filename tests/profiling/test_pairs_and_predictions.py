import numpy as np
import pytest
from commands import invoke
from problems import curve, pairing, parameter
from scipy import optimize, stats

import odebayes as ob

Z = stats.norm.ppf(0.975)
TIMES = np.linspace(0.5, 6, 12)
VALUES = 1 + 0.5 * TIMES + 0.3 * np.random.default_rng(1).standard_normal(12)
DESIGN = np.vander(TIMES, 3, increasing=True)
CENTRE = np.linalg.lstsq(DESIGN, VALUES)[0]
COVARIANCE = 0.09 * np.linalg.inv(DESIGN.T @ DESIGN)


def fitted(problem):
    return problem, ob.fit(problem, starts=10, workers=1)


@pytest.fixture(scope="module")
def parabola():
    rows = [parameter(name, 0, -50, 50, "lin") for name in "abc"]
    return fitted(curve("a + b * time + c * time^2", rows, TIMES, VALUES, 0.3))


def test_a_pair_of_a_linear_model_is_its_ellipse(parabola):
    result = ob.profile_pair(*parabola, ["a", "b"], grid=15, workers=1)
    offsets = np.stack(np.meshgrid(*result.grids, indexing="ij"), axis=-1) - CENTRE[:2]
    exact = ((offsets @ np.linalg.inv(COVARIANCE[:2, :2])) * offsets).sum(axis=-1)
    near = exact < 1.5 * result.threshold
    assert result.threshold == pytest.approx(stats.chi2.ppf(0.95, 2))
    assert near.sum() > 30
    np.testing.assert_allclose(result.chi2.to_numpy()[near], exact[near], atol=0.01)
    assert (result.chi2.to_numpy()[~near] > result.threshold).all()


def test_a_pair_shows_both_mirror_images():
    rows = [parameter(name, 1, 0.01, 10) for name in ("fast", "slow")]
    values = np.exp(-2 * TIMES) + np.exp(-0.2 * TIMES)
    problem, fit = fitted(curve("exp(-fast * time) + exp(-slow * time)", rows, TIMES, values, 0.1))
    result = ob.profile_pair(problem, fit, ["fast", "slow"], grid=21, workers=1)
    points = np.stack(np.meshgrid(*result.grids, indexing="ij"), axis=-1).reshape(-1, 2)
    exact = 2 * (fit.log_likelihood - problem.log_likelihood(points)).reshape(21, 21)
    np.testing.assert_array_equal(result.chi2 < result.threshold, exact < result.threshold)
    assert "separate parts" in result.verdict


@pytest.mark.parametrize("size", [1e-9, 1, 1e9])
def test_predictions_of_a_linear_model_are_exact(parabola, size):
    times = np.array([0.0, 3.0, 20.0])
    variable = f"{size} * (a + b * time + c * time^2 - 1)"
    table = ob.profile_predictions(*parabola, variable, times, workers=1).intervals
    rows = np.vander(times, 3, increasing=True)
    half = Z * np.sqrt(np.diag(rows @ COVARIANCE @ rows.T))
    for end, sign in (("lower", -1), ("upper", 1)):
        np.testing.assert_allclose((table[end] / size - rows @ CENTRE + 1) / half, sign, atol=5e-3)


def test_a_state_in_a_condition_never_measured_matches_scipy():
    problem, fit = fitted(pairing(sigma=0.2).fix("sigma"))
    conditions = {"diluted": {"a0": "a0 / 10"}}
    result = ob.profile_predictions(problem, fit, "A", 30, conditions, workers=1)
    times = problem.measurements["time"].to_numpy()

    def rise(value):
        def residuals(a0):
            k = (1 / value - 10 / a0) / 30
            return (a0 / (1 + a0 * k * times) - problem.observed) / 0.2

        return optimize.least_squares(residuals, 2.0).cost

    row = result.intervals.loc["A", "diluted", 30]
    edge = rise(row["estimate"]) + Z**2 / 2
    for end, far in (("lower", 0.02), ("upper", 0.09)):
        exact = optimize.brentq(lambda value: rise(value) - edge, row["estimate"], far)
        assert row[end] == pytest.approx(exact, rel=2e-3)


def test_a_prediction_is_open_where_the_data_leave_its_scale_free():
    rows = [parameter(name, 1, 1e-3, 1e3) for name in ("amount", "scale")]
    pair = fitted(curve("scale * amount * time", rows, TIMES, VALUES, 0.5))
    variables = ["amount * time", "y", "amount / (1 + amount) + 1"]
    table = ob.profile_predictions(*pair, variables, [0, 2], workers=1).intervals
    table = table.droplevel("condition")
    assert table.loc[("amount * time", 2), "verdict"] == "flat"
    assert table.loc[("y", 2), "verdict"] == "identifiable"
    assert list(table.loc[("amount * time", 0), ["lower", "upper"]]) == [0, 0]
    bounded = table.loc[(variables[2], 2), ["lower", "upper"]].to_numpy(float)
    np.testing.assert_allclose(bounded, [1, 2], atol=5e-3)


def test_a_prediction_of_a_parameter_is_that_parameters_profile():
    rows = [parameter("top", 1, 1e-2, 1e3), parameter("half", 1, 1e-3, 1e3)]
    pair = fitted(curve("top * time / (half + time)", rows, TIMES, VALUES, 0.5))
    own = ob.profile(*pair, workers=1).intervals.sort_index()
    predicted = ob.profile_predictions(*pair, ["half", "top"], 0, workers=1).intervals
    np.testing.assert_allclose(predicted[["lower", "upper"]], own[["lower", "upper"]], rtol=3e-3)


def test_bad_requests_are_refused(parabola):
    with pytest.raises(ob.OdeBayesError, match="two different"):
        ob.profile_pair(*parabola, ["a", "a"])
    with pytest.raises(ob.OdeBayesError, match="a variable and a time"):
        ob.profile_predictions(*parabola, "y")
    with pytest.raises(ob.OdeBayesError, match="nothing"):
        ob.profile_predictions(*parabola, "nothing", 1)
    with pytest.raises(ob.OdeBayesError, match="no value at time 1"):
        ob.profile_predictions(*parabola, "log(-a^2)", 1)


def test_the_commands_fill_one_report(tmp_path):
    common = ["dimerization", "--out", str(tmp_path)]
    quick = [*common, "--workers", "1", "--starts", "4"]
    for arguments in (
        ["profile", *quick],
        ["profile", *quick, "--pair", "xi", "sigma"],
        ["profile", *quick, "--variable", "dimer", "--times", "0.01,0.1,1"],
        ["bootstrap", *quick, "--replicates", "20"],
        ["scalings", *common],
    ):
        assert invoke(*arguments).exit_code == 0
    page = (tmp_path / "report.html").read_text()
    for title in ("Profiles", "Profile of xi and sigma", "Prediction profiles", "Bootstrap"):
        assert f">{title}<" in page
    assert len(ob.open(tmp_path).prediction_profiles.intervals) == 3
