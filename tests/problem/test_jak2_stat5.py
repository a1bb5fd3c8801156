"""The published JAK2/STAT5 problem at the default settings, which are the timed ones."""

import numpy as np
import pytest

import odebayes as ob


@pytest.fixture(scope="module")
def problem(published):
    return ob.load(published("Bachmann"))


def test_the_published_likelihood_and_objective(problem):
    assert problem.log_likelihood(problem.nominal) == pytest.approx(418.40573, abs=1e-3)
    assert problem.tight().log_likelihood(problem.nominal) == pytest.approx(418.40573, abs=1e-4)
    assert problem.space.log_declared_prior(problem.nominal) == pytest.approx(0.7237, abs=1e-3)
    assert (len(problem.parameter_ids), problem.dynamic.sum()) == (113, 27)


def test_near_the_optimum_values_match_a_tight_solve(problem):
    points = problem.nominal + 0.02 * np.random.default_rng(0).standard_normal((20, 113))
    assert problem.log_likelihood(points) == pytest.approx(
        problem.tight().log_likelihood(points), abs=1e-3
    )


def test_gradients_match_a_tight_solve_and_finite_differences(problem):
    rng, tight = np.random.default_rng(1), problem.tight()
    for distance in (0.03, 0.5):
        x = problem.nominal + distance * rng.standard_normal(113)
        exact = tight.gradient(x)
        assert np.linalg.norm(problem.gradient(x) - exact) < 1e-3 * np.linalg.norm(exact)
        steps = 1e-4 * np.eye(113)[problem.dynamic]
        slopes = (tight.log_likelihood(x + steps) - tight.log_likelihood(x - steps)) / 2e-4
        assert np.linalg.norm(slopes - exact[problem.dynamic]) < 1e-4 * np.linalg.norm(slopes)


def test_observation_parameters_leave_the_states_unchanged(problem):
    moved = problem.nominal + 0.5 * ~problem.dynamic
    assert np.array_equal(problem.solve(moved), problem.solve(problem.nominal))


def test_the_gauss_newton_matrix_is_that_of_the_full_jacobian(problem):
    x = problem.nominal
    states, sensitivities = problem.solve_with_sensitivities(x)
    jacobian = problem.observation_jacobian(x, states, sensitivities)
    weights = np.concatenate(problem.noise.scores(*problem.observe(x, states), expected=True)[2:])
    fisher = problem.linearize(x, states, sensitivities).fisher
    assert fisher == pytest.approx(jacobian.T * weights @ jacobian, rel=1e-9, abs=1e-9)
