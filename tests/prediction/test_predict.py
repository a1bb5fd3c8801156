"""Bands against closed forms, with tolerances in Monte Carlo standard errors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from commands import invoke
from problems import build, curve, observable, parameter, sbml, write
from scipy import stats

import odebayes as ob
from odebayes.report import style

TIMES = np.array([1.0, 2.0, 3.0, 4.0])
VALUES = np.array([2.2, 3.7, 6.3, 7.9])
SIGMA = 0.5
# The posterior of the slope is normal.
SLOPE, SLOPE_SD = TIMES @ VALUES / (TIMES @ TIMES), SIGMA / np.sqrt(TIMES @ TIMES)


@pytest.fixture(scope="module")
def line():
    return curve("a * time", [parameter("a", 2, -10, 10, "lin")], TIMES, VALUES, SIGMA)


@pytest.fixture(scope="module")
def sampled(line):
    return ob.sample(line, seed=1, workers=1)


@pytest.fixture(scope="module")
def turnover():
    """Made at the rate `supply * dose` and lost at `loss`; equilibrated at dose 1."""
    model = sbml(
        {"supply": 1, "loss": 1, "dose": 0},
        {"A": 0},
        [({"A": 1}, "supply * dose"), ({"A": -1}, "loss * A")],
    )
    rows = {
        "preequilibrationConditionId": "low",
        "simulationConditionId": ["low", "high", "high", "high"],
        "time": TIMES,
        "measurement": VALUES,
    }
    parameters = [parameter(name, 1, 0.01, 100) for name in ("supply", "loss")]
    conditions = {"conditionId": ["low", "high"], "dose": [1, 5]}
    return build(model, parameters, [observable("y", "A", 0.1, "log")], rows, conditions)


def with_draws(posterior, problem, values, labels=None):
    """A converged posterior of `problem` that consists of the linear `values`, (n, d)."""
    x = problem.space.from_linear(np.reshape(values, (1, len(values), -1)))
    zeros = np.zeros(x.shape[:2])
    labels = zeros.astype(int) if labels is None else labels[None]
    return replace(
        posterior, x=x, log_likelihood=zeros, log_prior=zeros, labels=labels, problem=problem
    )


def quantile_error(q, count):
    """Of a standard normal quantile."""
    return np.sqrt(q * (1 - q) / count) / stats.norm.pdf(stats.norm.ppf(q))


def test_default_bands_match_the_closed_form(line, sampled):
    predictions = ob.predict(line, sampled)
    assert predictions.reliable
    table = predictions.table[1:]
    time = table["time"]
    credible = SLOPE_SD * time
    predictive = np.hypot(credible, SIGMA)
    for prefix, sd, other in (("", credible, predictive), ("predictive_", predictive, credible)):
        for end, q in (("lower", 0.025), ("upper", 0.975)):
            offset, tolerance = table[prefix + end] - SLOPE * time, 4 * quantile_error(q, 400)
            assert abs(offset / sd - stats.norm.ppf(q)).max() < tolerance
            assert abs(offset / other - stats.norm.ppf(q)).min() > tolerance


def test_predictive_bands_follow_gamma_noise(sampled):
    problem = curve("a", [parameter("a", 2, 0.1, 10)], TIMES, VALUES, 3.0, distribution="gamma")
    posterior = with_draws(sampled, problem, np.full(500, 2.0))
    row = ob.predict(problem, posterior, times=[1], level=0.8).table.iloc[0]
    expected = stats.gamma.ppf([0.1, 0.9], 3, scale=2 / 3)
    assert [row.predictive_lower, row.predictive_upper] == pytest.approx(expected, rel=1e-3)


def test_new_conditions_scans_and_formulas(turnover, sampled):
    supply = stats.lognorm.ppf((np.arange(1000) + 0.5) / 1000, 0.3)
    posterior = with_draws(sampled, turnover, np.column_stack([supply, np.full(1000, 0.5)]))
    ends = stats.lognorm.ppf([0.025, 0.5, 0.975], 0.3)

    def check(table, before, after, loss=0.5):
        fade = np.exp(-loss * table["time"].to_numpy())
        expected = np.outer(before * fade + np.asarray(after) * (1 - fade), ends)
        np.testing.assert_allclose(table[["lower", "median", "upper"]], expected, 1e-3, 1e-9)

    def table(**request):
        return ob.predict(turnover, posterior, times=[0, 1, np.inf], **request).table

    check(table(variables="A"), 2, 10)
    check(table(variables="loss * A", conditions="low"), 1, 1)
    check(table(variables="A", conditions={"off": {"supply": 0}}), 2, 0)
    faster = {"faster": {"base": "low", "loss": "4 * loss"}}
    check(table(variables="A", conditions=faster), 2, 0.5, loss=2)
    check(table(variables="A", conditions=faster, equilibrate=True), 0.5, 0.5)
    scan = table(variables="A", scan={"dose": [0, 3, 30]})
    check(scan, 2, 2 * scan["dose"])

    assert "most measured condition, high" in ob.predict(turnover, posterior, times=1).verdict

    both = table(variables=["A", "y"]).set_index("variable")
    assert both.loc["A", "predictive_upper"].isna().all()
    assert (both.loc["y", "predictive_upper"] > both.loc["y", "upper"]).all()


def test_a_state_without_a_steady_state_does_not_spoil_the_default(sampled):
    model = sbml({"k": 1}, {"A": 0, "waste": 0}, [({"A": 1}, "k"), ({"A": -1, "waste": 1}, "A")])
    rows = {"time": [np.inf], "measurement": [1.0]}
    problem = build(model, [parameter("k", 1, 0.1, 10)], [observable("y", "A", 0.1)], rows)
    posterior = with_draws(sampled, problem, np.full(100, 2.0))
    predictions = ob.predict(problem, posterior)
    assert predictions.reliable
    assert list(predictions.table["variable"]) == ["y", "A"]
    np.testing.assert_allclose(predictions.table["median"], 2)
    assert not ob.predict(problem, posterior, variables="waste").reliable


def test_by_mode(line, sampled):
    labels = np.repeat([0, 1, 2], [3000, 990, 10])
    values = np.array([2.0, -3.0, 9.0])[labels] + np.random.default_rng(0).normal(0, 1e-3, 4000)
    predictions = ob.predict(line, with_draws(sampled, line, values, labels), times=1, by_mode=True)
    found = predictions.table.set_index("mode")[["lower", "upper"]]
    assert list(found.index) == ["all", "0", "1"]
    np.testing.assert_allclose(found, [[-3, 2], [2, 2], [-3, -3]], atol=0.01)
    assert "1 of the modes had too few draws" in predictions.verdict
    legend = predictions.plot().axes[0].get_legend()
    assert [text.get_text() for text in legend.texts] == ["mode 0 (75%)", "mode 1 (25%)"]


def test_lost_draws_and_an_unconverged_posterior_are_unreliable(line, sampled):
    posterior = with_draws(sampled, line, np.linspace(-1, 9, 1000))
    partly = ob.predict(line, posterior, variables="sqrt(a)")
    assert not partly.reliable and "Up to 10.0% of the draws" in partly.verdict
    assert ob.predict(line, posterior, variables="sin(a * time) / time").reliable
    unconverged = ob.predict(line, replace(sampled, crossed=False))
    assert not unconverged.reliable and unconverged.verdict.startswith("The sampler has not")


@pytest.mark.parametrize(
    "request_",
    [
        {},
        {"times": [2]},
        {"variables": ["A", "y"], "conditions": ["low", "high"], "times": [0, 1, 2, np.inf]},
        {"scan": {"dose": np.geomspace(0.1, 100, 12)}},
        {"scan": {"dose": [0, 1, 10, 1000]}, "times": [1, 2], "conditions": {"$x": {"loss": 2}}},
    ],
)
def test_every_row_is_drawn(turnover, sampled, request_):
    values = np.random.default_rng(0).lognormal(0, 0.1, (100, 2))
    predictions = ob.predict(turnover, with_draws(sampled, turnover, values), **request_)
    rows = np.concatenate([panel.rows for panel in predictions.panels])
    assert sorted(rows) == list(predictions.table.index)
    assert style.png(predictions.plot()) and predictions.section().reliable
    assert "median" in repr(predictions)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"variables": "aa"}, "'aa', which is not defined"),
        ({"variables": "__import__('os')"}, "is not a function"),
        ({"conditions": "contrl"}, "Did you mean 'control'"),
        ({"conditions": {"new": {"b": 0}}}, "'b' is not in the model"),
        ({"conditions": {"new": {"a": np.nan}}}, "has no value"),
        ({"conditions": {"a": 0}}, "Give each a name"),
        ({"scan": {"a": []}}, "two or more"),
        ({"times": [-1]}, "before the start"),
        ({"times": [np.nan]}, "must be numbers"),
        ({"level": 95}, "such as 0.95"),
    ],
)
def test_bad_requests(line, sampled, request_, message, tmp_path):
    with pytest.raises(ob.OdeBayesError, match=message):
        ob.predict(line, sampled, out=tmp_path, **request_)
    assert not (tmp_path / "predictions").exists()


def test_only_this_problems_posterior_will_do(line, turnover, sampled):
    with pytest.raises(ob.OdeBayesError, match="not that of"):
        ob.predict(turnover, sampled)
    with pytest.raises(ob.OdeBayesError, match="not a Fit"):
        ob.predict(line, ob.fit(line, starts=1, workers=1))


def test_the_command_samples_once_and_keeps_every_request(line, tmp_path):
    path, out = write(line, tmp_path / "problem"), tmp_path / "run"

    def run(*options):
        return invoke("predict", path, "--out", out, "--workers", 1, *options)

    assert run().exit_code == 0
    first = ob.open(out)
    table, draws = first.predictions.table, np.array(first.posterior.x)
    asked = ["--variable", "y", "--times", "0:10:3", "--condition", "half: a = a / 2"]
    assert run(*asked).exit_code == run(*asked).exit_code == 0

    second = ob.open(out)
    assert second.stages == ["fit", "posterior", "predictions", "predictions_2"]
    np.testing.assert_array_equal(second.posterior.x, draws)
    pd.testing.assert_frame_equal(second.predictions.table, table)
    expected = SLOPE / 2 * np.array([0, 5, 10])
    np.testing.assert_allclose(second.predictions_2.table["median"], expected, rtol=0.02)
    assert "Predictions of y" in (out / "report.html").read_text(encoding="utf-8")


def test_workers_do_not_change_the_bands(line, sampled):
    one, two = (ob.predict(line, sampled, workers=workers).table for workers in (1, 2))
    pd.testing.assert_frame_equal(one, two)
