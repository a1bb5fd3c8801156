"""Whole runs on problems. All data are simulated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from problems import build, curve, observable, pairing, pairing_model, parameter, sbml
from sampling.known import LEVELS, largest_error
from scipy import stats

import odebayes as ob
from odebayes.fitting.multistart import Optimum
from odebayes.problem.problem import Problem
from odebayes.problem.tables import Tables
from odebayes.sampling import warmup

MOST_ERRORS = 4.5


def grid_quantiles(axes, log_density):
    """Of each marginal, by the midpoint rule."""
    mass = np.exp(log_density - log_density.max())
    columns = []
    for index, axis in enumerate(axes):
        marginal = np.moveaxis(mass, index, 0).reshape(len(axis), -1).sum(axis=1)
        below = (marginal.cumsum() - marginal / 2) / marginal.sum()
        columns.append(np.interp(LEVELS, below, axis))
    return np.transpose(columns)


@pytest.mark.parametrize("emulated", [False, True])
def test_a_nonlinear_ode_posterior_matches_quadrature(emulated, monkeypatch):
    monkeypatch.setattr(warmup, "WORTH_EMULATING_MICROSECONDS", 0 if emulated else np.inf)
    problem = pairing(sigma=0.1, count=12)
    times = problem.measurements["time"].to_numpy(float)
    axes = [np.linspace(-0.9, 0.2, 90), np.linspace(0, 0.7, 90), np.linspace(-1.6, -0.4, 60)]
    k, a0, sigma = (10 ** axis[..., None] for axis in np.ix_(*axes))
    squares = ((problem.observed - a0 / (1 + a0 * k * times)) ** 2).sum(axis=-1, keepdims=True)
    heights = (-0.5 * squares / sigma**2 - len(times) * np.log(sigma))[..., 0]

    posterior = ob.sample(problem, problem.nominal, seed=1, workers=1)
    assert posterior.converged
    assert largest_error(posterior.x, grid_quantiles(axes, heights)) < MOST_ERRORS
    assert largest_error(posterior.x, grid_quantiles(axes, 0.7 * heights)) > MOST_ERRORS


def test_many_scales_and_noises_match_their_closed_form():
    """With flat priors, scale and noise integrate out: each series gives SS^(-(n-1)/2)."""
    rng, times, series = np.random.default_rng(2), np.linspace(0.5, 5, 8), range(4)
    logs = np.array([s - 0.6 * times + 0.1 * (1 + s) * rng.standard_normal(8) for s in series])
    parameters = [parameter("k", 0.6, 0, 3, "lin")]
    parameters += [parameter(f"scale{s}", np.exp(s), 1e-4, 1e5, "log") for s in series]
    parameters += [parameter(f"sigma{s}", 0.2, 1e-3, 100, "log") for s in series]
    problem = build(
        sbml({"k": 1.0}, {"A": 1.0}, [({"A": -1}, "k * A")]),
        parameters,
        [observable(f"y{s}", f"scale{s} * A", f"sigma{s}", "log") for s in series],
        {
            "observableId": np.repeat([f"y{s}" for s in series], 8),
            "time": np.tile(times, 4),
            "measurement": np.exp(logs).ravel(),
        },
    )
    k = np.linspace(0.3, 0.9, 2000)
    heights = -3.5 * np.log((logs + k[:, None, None] * times).var(axis=2)).sum(axis=1)

    posterior = ob.sample(problem, problem.nominal, seed=2, workers=1)
    assert posterior.converged
    assert largest_error(posterior.x[..., :1], grid_quantiles([k], heights)) < MOST_ERRORS
    assert largest_error(posterior.x[..., :1], grid_quantiles([k], 0.6 * heights)) > MOST_ERRORS


@pytest.mark.parametrize("scale", ["lin", "log", "log10"])
def test_the_posterior_does_not_depend_on_the_estimation_scale(scale):
    times, values = np.array([1.0, 2.0]), np.array([0.9, 2.5])
    rows = [parameter("a", 1, 0.01, 6, scale, "normal", "0.5;2")]
    posterior = ob.sample(curve("a * time", rows, times, values, 2.0), seed=3, workers=1)
    a = np.linspace(0.01, 6, 5000)
    heights = stats.norm.logpdf(a, 0.5, 2) - ((values - a[:, None] * times) ** 2).sum(axis=1) / 8
    draws = posterior.values("a")[..., None]
    assert largest_error(draws, grid_quantiles([a], heights)) < MOST_ERRORS
    without_jacobian = grid_quantiles([a], heights - np.log(a))
    assert largest_error(draws, without_jacobian) > MOST_ERRORS


def log_of(law):
    return lambda values: law.cdf(np.log(values))


VERSION_1 = {
    ("", ""): log_of(stats.uniform(-10, 20)),
    ("parameterScaleUniform", "-0.5;0.5"): log_of(stats.uniform(np.log(10) * -0.5, np.log(10))),
    ("parameterScaleNormal", "0;0.5"): log_of(stats.norm(0, np.log(10) / 2)),
    ("parameterScaleLaplace", "0;0.5"): log_of(stats.laplace(0, np.log(10) / 2)),
    ("uniform", "1;3"): stats.uniform(1, 2).cdf,
    ("normal", "1;2"): stats.norm(1, 2).cdf,
    ("laplace", "2;1"): stats.laplace(2, 1).cdf,
    ("logNormal", "0.5;0.8"): log_of(stats.norm(0.5, 0.8)),
    ("logLaplace", "0.5;0.8"): log_of(stats.laplace(0.5, 0.8)),
    ("triangular", "1;2;5"): stats.triang(0.25, 1, 4).cdf,
}
VERSION_2 = {
    ("cauchy", "2;1"): stats.cauchy(2, 1).cdf,
    ("gamma", "2;1.5"): stats.gamma(2, scale=1.5).cdf,
    ("chisquare", "3"): stats.chi2(3).cdf,
    ("exponential", "2"): stats.expon(scale=2).cdf,
    ("rayleigh", "2"): stats.rayleigh(scale=2).cdf,
    ("log-uniform", "0.5;4"): stats.loguniform(0.5, 4).cdf,
    ("log-normal", "0.5;0.8"): log_of(stats.norm(0.5, 0.8)),
    ("log-laplace", "0.5;0.8"): log_of(stats.laplace(0.5, 0.8)),
}


@pytest.mark.parametrize("priors", [VERSION_1, VERSION_2], ids=["v1", "v2"])
def test_without_data_each_prior_is_recovered(priors):
    """The only measurement does not depend on the parameters."""
    names = [f"p{i}" for i in range(len(priors))]
    rows = [
        parameter(n, 2, 0.1, 10, "log10", *prior) for n, prior in zip(names, priors, strict=True)
    ]
    problem = curve("1", rows, [1.0], [1.0]) if priors is VERSION_1 else as_version_2(rows)
    posterior = ob.sample(problem, problem.nominal, seed=4, workers=1)
    assert posterior.converged
    shares = [
        (cdf(posterior.values(name)) - cdf(0.1)) / (cdf(10) - cdf(0.1))
        for name, cdf in zip(names, priors.values(), strict=True)
    ]
    assert largest_error(np.stack(shares, axis=-1), LEVELS[:, None]) < MOST_ERRORS
    assert min(largest_error(s[..., None] ** 1.5, LEVELS[:, None]) for s in shares) > MOST_ERRORS


def as_version_2(rows):
    renamed = {"objectivePriorType": "priorDistribution"}
    renamed |= {"objectivePriorParameters": "priorParameters"}
    tables = Tables(2, sbml({"unused": 1.0}), "model.xml", {}).replacing(
        parameter=pd.DataFrame(rows).drop(columns="parameterScale").rename(columns=renamed),
        observable=pd.DataFrame(
            {"observableId": ["y"], "observableFormula": "1", "noiseFormula": "1"}
        ),
        measurement=pd.DataFrame({"observableId": ["y"], "time": 1.0, "measurement": 1.0}),
    )
    return Problem(tables, "test")


def calibration_ranks(replicates):
    """For data drawn from the prior predictive, the share of the posterior below the truth: for
    each parameter and the log likelihood; and the same for draws whose spread is halved."""
    rng, times = np.random.default_rng(5), np.linspace(0.5, 6, 6)
    rows = [parameter("k", 0.5, 0.05, 5), parameter("a0", 2, 0.5, 10)]
    rows.append(parameter("sigma", 0.1, 0.03, 1))
    measurements = {"time": times, "measurement": 1.0, "simulated": True}
    design = build(pairing_model(), rows, [observable("y", "A", "sigma")], measurements)
    ranks, narrowed = [], []
    for seed in range(replicates):
        truth = rng.uniform(design.space.lower, design.space.upper)
        k, a0, sigma = 10**truth
        problem = design.with_observed(a0 / (1 + a0 * k * times) + sigma * rng.standard_normal(6))
        posterior = ob.sample(problem, design.nominal, draws=60, seed=seed, workers=1)
        x = np.vstack(posterior.x)
        likelier = (posterior.log_likelihood < problem.log_likelihood(truth)).mean()
        ranks.append([*(x < truth).mean(axis=0), likelier])
        narrowed.append(((x + x.mean(axis=0)) / 2 < truth).mean(axis=0))
    return np.array(ranks), np.array(narrowed)


@pytest.mark.slow
def test_simulation_based_calibration():
    ranks, narrowed = calibration_ranks(120)

    def p_value(shares):
        counts = np.histogram(shares, [0, 0.1, 0.3, 0.7, 0.9, 1])[0]
        return stats.chisquare(counts, len(shares) * np.array([0.1, 0.2, 0.4, 0.2, 0.1])).pvalue

    assert min(map(p_value, ranks.T)) > 1e-3
    assert max(map(p_value, narrowed.T)) < 1e-3


def test_an_optimum_that_starts_only_passed_through_gets_its_mass():
    # Two needles, which no draw from the prior finds: a = 2, and with half the mass a = -1.
    rows = [parameter("a", 2, -1000, 1000, "lin")]
    problem = curve("piecewise(a, a > 0, -2 * a) * time", rows, [1.0], [2.0], 1e-4)
    fit = ob.fit(problem, starts=0, guesses=[[2.0]], workers=1)
    passed = Optimum(np.array([-1.0]), fit.objective, fit.log_likelihood, 0)
    fit = replace(
        fit, points=fit.points * 0 + 2, optima=(Optimum(np.array([2.0]), 0, 0, 1), passed)
    )
    modes = ob.sample(problem, fit, seed=6, workers=1).modes
    assert abs(modes["weight"][1] - 1 / 3) < 4 * modes["std_error"][1]


@pytest.mark.slow
def test_boehm_converges_and_two_seeds_agree(published):
    problem = ob.load(published("Boehm"))
    fit = ob.fit(problem, seed=1, workers=1)
    first, second = (ob.sample(problem, fit, seed=seed, workers=1) for seed in (1, 2))
    assert first.converged and second.converged
    assert_agreement(first, second)


@pytest.mark.slow
def test_jak2_stat5_converges_within_its_budget_and_two_seeds_agree(published):
    problem = ob.load(published("Bachmann"))
    fit = ob.fit(problem, starts=0, guesses=problem.nominal)
    first, second = (ob.sample(problem, fit, seed=seed) for seed in (1, 2))
    for posterior in (first, second):
        assert posterior.solves <= 500_000
        assert posterior.diagnostics.ess_bulk.min() >= 400
        assert posterior.diagnostics.r_hat.max() <= 1.02
    assert_agreement(first, second)


def assert_agreement(first, second):
    errors = np.hypot(first.diagnostics.mcse, second.diagnostics.mcse)
    assert np.abs((first.x.mean(axis=(0, 1)) - second.x.mean(axis=(0, 1))) / errors).max() < 4.5
