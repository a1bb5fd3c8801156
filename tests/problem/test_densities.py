"""Noise models and priors against SciPy, and their derivatives against finite differences."""

import numpy as np
import pytest
from problems import curve, parameter
from scipy import integrate, stats

TIMES = np.array([0.5, 1, 2, 3, 5])
VALUES = np.array([2.2, 1.1, 1.3, 0.4, 0.3])
LN10 = np.log(10)
NOISES = {
    ("normal", "lin"): lambda mean, s: stats.norm(mean, s),
    ("normal", "log"): lambda mean, s: stats.lognorm(s, scale=mean),
    ("normal", "log10"): lambda mean, s: stats.lognorm(s * LN10, scale=mean),
    ("laplace", "lin"): lambda mean, s: stats.laplace(mean, s),
    ("laplace", "log"): lambda mean, s: stats.loglaplace(1 / s, scale=mean),
    ("laplace", "log10"): lambda mean, s: stats.loglaplace(1 / (s * LN10), scale=mean),
    ("gamma", "lin"): lambda mean, shape: stats.gamma(shape, scale=mean / shape),
}


def noisy_decay(distribution, transformation):
    parameters = [
        parameter("a", 2.5, 1e-2, 1e2),
        parameter("k", 0.4, 0, 5, "lin"),
        parameter("floor", 0.2, 1e-2, 1e2, "log"),
        parameter("share", 0.1, 1e-2, 1e2),
    ]
    kind = {"distribution": distribution, "transformation": transformation}
    return curve("a * exp(-k * time)", parameters, TIMES, VALUES, "floor + share * y", **kind)


@pytest.mark.parametrize("kind", NOISES)
def test_noise_that_depends_on_the_observable(kind):
    problem = noisy_decay(*kind)

    def reference(x):
        mean = 10 ** x[0] * np.exp(-x[1] * TIMES)
        return NOISES[kind](mean, np.exp(x[2]) + 10 ** x[3] * mean)

    points = problem.nominal + 0.2 * np.random.default_rng(0).standard_normal((5, 4))
    expected = [reference(x).logpdf(VALUES).sum() for x in points]
    assert problem.log_likelihood(points) == pytest.approx(expected, rel=1e-10)
    x, steps = points[0], 1e-6 * np.eye(4)
    slopes = (problem.log_likelihood(x + steps) - problem.log_likelihood(x - steps)) / 2e-6
    assert problem.gradient(x) == pytest.approx(slopes, rel=1e-6)
    quantiles = problem.noise.quantile(0.9, *problem.observe(x, problem.solve(x)))
    assert quantiles == pytest.approx(reference(x).ppf(0.9), rel=1e-9)


@pytest.mark.parametrize("kind", NOISES)
def test_fisher_information_is_the_covariance_of_the_gradient(kind):
    problem, rng = noisy_decay(*kind), np.random.default_rng(1)
    x, count = problem.nominal, 300
    states = problem.solve(x)
    data = problem.noise.sample(rng, *problem.observe(np.tile(x, (count, 1)), np.empty((count, 0))))
    scores = np.array([problem.with_observed(values).gradient(x) for values in data])
    products = scores[:, :, None] * scores[:, None, :]
    error = products.std(axis=0) / np.sqrt(count)
    fisher = problem.linearize(x, states).fisher
    assert (np.abs(products.mean(axis=0) - fisher) < 4.5 * error).all()
    assert (np.abs(products.mean(axis=0) - 2 * fisher) > 4.5 * error).any()


def test_an_undefined_density_is_minus_infinity():
    problem = curve("a", [parameter("a", 1, -5, 5, "lin")], [1], [1], transformation="log")
    assert problem.log_likelihood([[-1.0], [0.0]]).tolist() == [-np.inf, -np.inf]


PRIORS = {
    ("uniform", "0.5;4"): stats.uniform(0.5, 3.5),
    ("normal", "2;1.5"): stats.norm(2, 1.5),
    ("normal", "-20;1"): stats.norm(-20, 1),
    ("laplace", "2;0.7"): stats.laplace(2, 0.7),
    ("logNormal", "0.3;0.8"): stats.lognorm(0.8, scale=np.exp(0.3)),
    ("logLaplace", "0.3;0.5"): stats.loglaplace(2, scale=np.exp(0.3)),
    ("triangular", "0;1;5"): stats.triang(0.2, 0, 5),
    ("triangular", "0;5;5"): stats.triang(1, 0, 5),
}


def space_with(kind, arguments, scale):
    return curve("a", [parameter("a", 1, 0.1, 6, scale, kind, arguments)], [1], [1]).space


@pytest.mark.parametrize("scale", ["lin", "log", "log10"])
@pytest.mark.parametrize("prior", PRIORS)
def test_a_prior_is_the_same_distribution_on_every_scale(prior, scale):
    space, reference = space_with(*prior, scale), PRIORS[prior]
    values = np.array([[0.6], [1.3], [3.1]])
    x = space.from_linear(values)
    mass = reference.sf(0.1) - reference.sf(6)
    expected = reference.logpdf(values) - np.log(mass) + np.log(space.stretch(x))
    assert space.log_prior(x) == pytest.approx(expected[:, 0])
    assert space.log_declared_prior(x) == pytest.approx(reference.logpdf(values)[:, 0])
    shares = np.array([[0.01], [0.4], [0.99]])
    quantiles = space.to_linear(space.prior_quantile(shares))
    assert (reference.sf(0.1) - reference.sf(quantiles)) / mass == pytest.approx(shares)
    slope = (space.log_declared_prior(x[1] - 1e-6) - space.log_declared_prior(x[1] + 1e-6)) / 2e-6
    assert space.penalty_derivatives(x[1])[0] == pytest.approx(slope, abs=1e-6)
    assert space.log_prior(space.upper + 0.01) == -np.inf


@pytest.mark.parametrize(
    ("kind", "arguments", "declared"),
    [
        ("", "", 0.0),
        ("parameterScaleUniform", "-0.5;0.5", 0.0),
        ("parameterScaleNormal", "0.1;0.3", stats.norm(0.1, 0.3).logpdf(0.2)),
        ("parameterScaleLaplace", "0.1;0.3", stats.laplace(0.1, 0.3).logpdf(0.2)),
    ],
)
def test_priors_on_the_parameter_scale_integrate_to_one(kind, arguments, declared):
    space = space_with(kind, arguments, "log10")
    ends = space.lower[0], space.upper[0]
    total, _ = integrate.quad(lambda x: np.exp(space.log_prior(np.array([x]))), *ends, points=[0.1])
    assert total == pytest.approx(1)
    assert space.log_declared_prior(np.array([0.2])) == pytest.approx(declared)


@pytest.mark.parametrize(
    "formula",
    ["factorial(k * time)", "piecewise(k * time, piecewise(k, time > 1, j) > time, j * k)"],
)
def test_gradient_of_unusual_formulas(formula):
    parameters = [parameter("k", 0.6, 0.01, 10), parameter("j", 2.3, 0.01, 10)]
    problem = curve(formula, parameters, TIMES, VALUES)
    x, steps = problem.nominal, 1e-6 * np.eye(2)
    differences = (problem.log_likelihood(x + steps) - problem.log_likelihood(x - steps)) / 2e-6
    assert problem.gradient(x) == pytest.approx(differences, rel=1e-5)
