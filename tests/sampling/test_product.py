"""Problems that fall into independent parts. All data are simulated."""

import numpy as np
import pytest
from problems import build, observable, parameter, sbml
from sampling.known import LEVELS, largest_error
from scipy import stats

import odebayes as ob
from odebayes.problem.factors import factors

TIMES = np.array([0.5, 1.0, 2.0, 3.0])
VALUES = np.array([0.8, 0.5, 0.4, 0.1])
SIGMA = 0.1


def twins(noise="0.1", switched=False):
    """Two cultures with a decay rate each and equal data, so that shared draws would show."""
    rate = "(in_a * k_a + in_b * k_b)" if switched else "k"
    own = {"k_a": 1.0, "k_b": 1.0, "in_a": 0.0, "in_b": 0.0} if switched else {"k": 1.0}
    model = sbml(own, {"A": 1.0}, [({"A": -1}, f"{rate} * A")])
    conditions = {"in_a": [1, 0], "in_b": [0, 1]} if switched else {"k": ["k_a", "k_b"]}
    rows = [parameter("k_b", 0.5, 0.1, 3), parameter("k_a", 0.5, 0.1, 3)]
    rows += [parameter("sigma", SIGMA, 0.01, 1)] * (noise == "sigma")
    measurements = {
        "time": np.tile(TIMES, 2),
        "measurement": np.tile(VALUES, 2),
        "simulationConditionId": np.repeat(["a", "b"], len(TIMES)),
    }
    conditions = {"conditionId": ["a", "b"], **conditions}
    return build(model, rows, [observable("y", "A", noise)], measurements, conditions)


@pytest.mark.parametrize("switched", [False, True])
def test_factors_multiply_to_the_problem(switched):
    problem = twins(switched=switched)
    parts = factors(problem, problem.nominal)
    assert [part.parameter_ids for part in parts] == [["k_b"], ["k_a"]]
    x = np.random.default_rng(0).uniform(-1, 0.4, (20, 2))
    for density in ("log_likelihood", "log_prior"):
        total = sum(getattr(part, density)(x[:, [i]]) for i, part in enumerate(parts))
        np.testing.assert_allclose(total, getattr(problem, density)(x))


def test_one_shared_parameter_keeps_a_problem_whole():
    problem = twins(noise="sigma")
    assert factors(problem, problem.nominal) == [problem]


def test_parts_that_are_sampled_apart_give_the_joint_posterior():
    problem = twins()
    posterior = ob.sample(problem, problem.nominal, seed=1, workers=1)
    assert posterior.converged
    x = posterior.x[:, ::97].reshape(-1, 2)
    np.testing.assert_allclose(posterior.log_likelihood[:, ::97].ravel(), problem.log_likelihood(x))

    def quantiles(sigma):
        grid = np.linspace(-1, np.log10(3), 4000)
        mass = stats.norm.pdf(VALUES, np.exp(-np.outer(10**grid, TIMES)), sigma).prod(axis=1)
        return np.tile(np.interp(LEVELS, mass.cumsum() / mass.sum(), grid)[:, None], 2)

    assert largest_error(posterior.x, quantiles(SIGMA)) < 4.5
    assert largest_error(posterior.x, quantiles(1.3 * SIGMA)) > 4.5
    correlation = np.corrcoef(posterior.x.reshape(-1, 2).T)[0, 1]
    assert abs(correlation) < 4.5 / np.sqrt(posterior.diagnostics.ess_bulk.min())


def test_the_parts_evidences_multiply():
    problem, grid = twins(), np.linspace(-1, np.log10(3), 40_000)
    one = stats.norm.pdf(VALUES, np.exp(-np.outer(10**grid, TIMES)), SIGMA).prod(axis=1)
    fit = ob.fit(problem, starts=2, workers=1)
    results = [ob.evidence(problem, fit, seed=seed, workers=1) for seed in range(8)]
    assert all(r.meets(0.05) and "2 parts" in r.verdict for r in results)
    scores = np.array([(r.log_evidence - 2 * np.log(one.mean())) / r.std_error for r in results])
    assert stats.chi2.sf(scores @ scores, len(scores)) > 1e-3
    assert results[0].max_log_likelihood == pytest.approx(2 * np.log(one.max()), abs=1e-4)
