"""Problems whose evidence is known: in closed form, or by quadrature of likelihoods written here.

Each function returns the problem and its log evidence. All data are simulated.
"""

from functools import cache

import numpy as np
from problems import curve, pairing, parameter
from scipy import stats
from scipy.special import gammaln, logsumexp

import odebayes as ob

TABLES = {
    "5.1": (2, "-0.7127 -4.45184 -2.0328 1.80184 1.89548 2.08831 0.62051 2.07503 1.55988 4.96683"),
    "5.2": (
        1,
        "1.39779 -0.73812 0.64371 -0.28596 -0.23247 -0.12231 -0.96077 -0.1299 -0.42417 1.52198",
    ),
}
PUBLISHED = {("5.1", 1): -25.0582, ("5.1", 2): -20.1221, ("5.2", 1): -13.6180, ("5.2", 2): -17.9949}
TIMES = np.linspace(0.2, 2, 10)
NOISE = np.random.default_rng(7).standard_normal(10)


def uniform(name, lower, upper):
    return parameter(name, (lower + upper) / 2, lower, upper, "lin")


def normal(name, mean, sd):
    return parameter(name, mean, mean - 12 * sd, mean + 12 * sd, "lin", "normal", f"{mean};{sd}")


def integral(log_integrand, *ranges, nodes=200):
    """The log of a Gauss-Legendre integral over a box."""
    x, w = np.polynomial.legendre.leggauss(nodes)
    grids = np.ix_(*[low + (high - low) * (x + 1) / 2 for low, high in ranges])
    log_weights = sum(np.ix_(*[np.log(w * (high - low) / 2) for low, high in ranges]))
    return float(logsumexp(log_integrand(*grids) + log_weights))


def gaussian(model, values, sd, times=TIMES):
    return sum(stats.norm.logpdf(y, model(t), sd) for t, y in zip(times, values, strict=True))


@cache
def thesis(table, model):
    """One mean for all ten values, or one for the first three and one for the rest."""
    sd, text = TABLES[table]
    values, times = np.array(text.split(), float), np.arange(10)
    if model == 1:
        formula, means, design = "mu", {"mu": 0}, np.ones((10, 1))
    else:
        formula, means = "piecewise(mu1, time < 2.5, mu2)", {"mu1": -2, "mu2": 2}
        design = np.c_[times < 3, times >= 3].astype(float)
    priors = [normal(name, mean, sd) for name, mean in means.items()]
    marginal = stats.multivariate_normal(
        design @ [*means.values()], sd**2 * (np.eye(10) + design @ design.T)
    )
    return curve(formula, priors, times, values, sd), float(marginal.logpdf(values))


@cache
def bimodal():
    """Two narrow modes far apart, of which the one at negative a has a fifth of the mass."""
    values = 0.5 + 4 * TIMES + 0.2 * NOISE
    priors = [normal("a", 1.4, 2), uniform("b", -5, 5)]

    def density(a, b):
        prior = stats.norm.logpdf(a, 1.4, 2) - np.log(10)
        return gaussian(lambda t: b + a**2 * t, values, 0.2) + prior

    halves = [integral(density, side, (-1.5, 2.5)) for side in ((-2.4, -1.6), (1.6, 2.4))]
    return curve("b + a^2 * time", priors, TIMES, values, 0.2), float(logsumexp(halves))


@cache
def bound():
    """The data want a slope of -1, and the prior stops at 0."""
    values = 1 - TIMES + 0.3 * NOISE
    problem = curve("a + b * time", [uniform("a", -9, 11), uniform("b", 0, 5)], TIMES, values, 0.3)
    mass = integral(lambda a, b: gaussian(lambda t: a + b * t, values, 0.3), (-2, 2), (0, 1))
    return problem, mass - np.log(100)


@cache
def ode():
    """dA/dt = -k A², solved by CVODES, against its closed form."""
    problem = pairing()

    def density(k, a0, sigma):
        k, a0, times = 10**k, 10**a0, problem.measurements["time"]
        return gaussian(lambda t: a0 / (1 + a0 * k * t), problem.observed, 10**sigma, times)

    mass = integral(density, (-0.45, -0.15), (0.15, 0.45), (-1.9, -0.7), nodes=70)
    return problem, mass - 3 * np.log(5)


@cache
def ode_in_closed_form():
    """The same posterior without a solver, for methods that need many more evaluations."""
    problem, truth = ode()
    priors = problem.tables.frames["parameter"].to_dict("records")
    times = problem.measurements["time"].to_numpy()
    return curve("a0 / (1 + a0 * k * time)", priors, times, problem.observed, "sigma"), truth


@cache
def cell(model="decay"):
    """One fibroblast with gamma noise, under the thesis's uniform priors on the linear scale."""
    problem = next(iter(ob.load(f"fibroblasts-{model}").split("cell").values()))
    times, values = problem.measurements["time"].to_numpy(), problem.observed

    def density(amplitude, half_life, plateau=0.0):
        means = [amplitude * 0.5 ** (t / half_life) + plateau for t in times]
        misfit = sum(np.log(y / mean) - y / mean for y, mean in zip(values, means, strict=True))
        # The shape meets the other parameters only through the misfit, so it integrates first.
        gaps = np.geomspace(*np.sort(-len(values) - np.array([misfit.min(), misfit.max()])), 2000)
        shapes = np.geomspace(1e-3, 5000, 4000)[:, None]
        terms = len(values) * (shapes * np.log(shapes) - gammaln(shapes) - shapes) - shapes * gaps
        table = logsumexp(terms + np.log(shapes * np.log(shapes[1] / shapes[0])), axis=0)
        return np.interp(np.log(-len(values) - misfit), np.log(gaps), table) - np.log(values).sum()

    ranges = [(3e4, 5e5), (1, 6), (0, 3e4)][: len(problem.space) - 1]
    for _ in range(3):
        axes = [np.linspace(*ends, 40) for ends in ranges]
        heights = density(*np.ix_(*axes))
        held = np.nonzero(heights > heights.max() - 25)
        ranges = [
            a[[max(i.min() - 1, 0), min(i.max() + 1, 39)]] for a, i in zip(axes, held, strict=True)
        ]
    mass = integral(density, *ranges, nodes=70)
    return problem, mass - np.log(problem.space.upper - problem.space.lower).sum()


@cache
def ridge():
    """Only the product of a and b is measured: a thin hyperbola from bound to bound."""
    values = 2 * TIMES + 0.05 * NOISE
    problem = curve("a * b * time", [uniform("a", 0, 10), uniform("b", 0, 10)], TIMES, values, 0.05)

    def density(c):
        return gaussian(lambda t: c * t, values, 0.05) + np.log(np.log(100 / c) / 100)

    return problem, integral(density, (1.8, 2.2))


@cache
def flat():
    """Six rates on a log scale of which only the product is measured, and two that do nothing."""
    values, names = TIMES + 0.05 * NOISE, [f"k{i}" for i in range(6)]
    priors = [parameter(name, 1, 1e-3, 1e3) for name in [*names, "u", "v"]]
    formula = " * ".join([*names, "time"]) + " + 1e-12 * (u + v)"

    def density(total):
        prior = stats.irwinhall(6, loc=-18, scale=6).logpdf(total)
        return gaussian(lambda t: 10**total * t, values, 0.05) + prior

    return curve(formula, priors, TIMES, values, 0.05), integral(density, (-0.1, 0.1))


@cache
def wide():
    """A straight line under priors that are a billion times too wide."""
    values = 1 + TIMES + NOISE
    priors = [uniform("a", -1e9, 1e9), uniform("b", -1e9, 1e9)]
    mass = integral(lambda a, b: gaussian(lambda t: a + b * t, values, 1), (-7, 9), (-6, 8))
    return curve("a + b * time", priors, TIMES, values, 1.0), mass - 2 * np.log(2e9)


@cache
def plateau():
    """A peak in k, and beside it a low plateau of twelve decades that holds most of the mass."""
    values = 1 - np.exp(-7 * TIMES) + 0.08 * NOISE
    priors = [uniform("a", 0, 5), parameter("k", 1, 1e-3, 1e14)]

    def density(a, k):
        return gaussian(lambda t: a * (1 - np.exp(-(10**k) * t)), values, 0.08)

    mass = integral(density, (0.6, 1.4), (0, 14), nodes=500)
    return curve("a * (1 - exp(-k * time))", priors, TIMES, values, 0.08), mass - np.log(85)


@cache
def undefined():
    """The likelihood does not exist under three quarters of the prior."""
    values = 0.3 * TIMES + 0.3 * NOISE
    problem = curve("sqrt(a) * time", [uniform("a", -3, 1)], TIMES, values, 0.3)
    mass = integral(lambda r: gaussian(lambda t: r * t, values, 0.3) + np.log(2 * r), (0, 1))
    return problem, mass - np.log(4)


@cache
def many():
    """Twenty correlated coefficients of a linear model."""
    size, times = 20, np.linspace(0, 10, 60)
    design = np.exp(-((times[:, None] - np.arange(size) / 2) ** 2))
    rng = np.random.default_rng(3)
    values = design @ rng.normal(0, 3, size) + rng.normal(0, 0.1, len(times))
    formula = " + ".join(f"c{i} * exp(-((time - {i / 2})^2))" for i in range(size))
    problem = curve(formula, [normal(f"c{i}", 0, 3) for i in range(size)], times, values, 0.1)
    marginal = stats.multivariate_normal(cov=9 * design @ design.T + 0.01 * np.eye(len(times)))
    return problem, float(marginal.logpdf(values))


AWKWARD = {
    "bimodal": bimodal,
    "bound": bound,
    "ode": ode,
    "cell": cell,
    "cell-plateau": lambda: cell("plateau"),
    "ridge": ridge,
    "flat": flat,
    "wide": wide,
    "plateau": plateau,
    "undefined": undefined,
    "many": many,
}


@cache
def fit_of(problem):
    return ob.fit(problem, starts=12, workers=1)


def scores(reference, seeds, **options):
    """Each seed's error over its standard error. Every estimate must call itself reliable."""
    problem, truth = reference
    found = [
        ob.evidence(problem, fit_of(problem), seed=seed, workers=1, **options)
        for seed in range(seeds)
    ]
    assert [result.verdict for result in found if not result.reliable] == []
    return np.array([(result.log_evidence - truth) / result.std_error for result in found])
