"""Whole runs on plain densities."""

import numpy as np
import pytest
from sampling.known import LEVELS, TARGETS, largest_error, two_modes
from scipy import stats

import odebayes as ob
from odebayes.sampling.options import METHODS

MOST_ERRORS = 4.5


def quantiles_of(known):
    return np.quantile(known.reference(), LEVELS, axis=0)


@pytest.mark.parametrize("shape", TARGETS)
@pytest.mark.parametrize("method", METHODS)
def test_every_sampler_finds_known_targets(method, shape):
    known = TARGETS[shape]
    posterior = ob.sample(known.density, method=method, seed=1, workers=1)
    assert posterior.converged, posterior.verdict
    assert largest_error(known.features(posterior.x), quantiles_of(known)) < MOST_ERRORS
    centre = np.median(posterior.x, axis=(0, 1))
    too_wide = known.features(centre + 1.3 * (posterior.x - centre))
    assert largest_error(too_wide, quantiles_of(known)) > MOST_ERRORS


@pytest.mark.parametrize("method", METHODS)
def test_every_sampler_targets_a_power_posterior(method):
    density = ob.density(lambda x: -0.5 * x[:, 0] ** 2, [(-30, 30)], vectorized=True)
    posterior = ob.sample(density, method=method, beta=0.25, seed=2, workers=1)
    quantiles = stats.norm.ppf(LEVELS)[:, None]
    assert largest_error(posterior.x, 2 * quantiles) < MOST_ERRORS
    assert largest_error(posterior.x, quantiles) > MOST_ERRORS
    assert "beta = 0.25" in posterior.verdict


@pytest.mark.parametrize(("light", "narrow"), [(0.2, 0.1), (0.05, 1.0), (0.4, 2.0)])
def test_auto_weighs_far_apart_modes_by_mass(light, narrow):
    """The first light mode is 25 times higher than the heavy one."""
    posterior = ob.sample(two_modes(40, light, narrow).density, seed=3, workers=1)
    modes = posterior.modes
    assert posterior.converged and len(modes) == 2
    assert abs(modes["weight"][1] - light) < 4 * modes["std_error"][1] < 0.05
    assert np.array_equal(posterior.labels == 1, posterior.x[..., 0] > 20)
    assert "2 modes" in posterior.verdict


@pytest.mark.slow
def test_the_errors_of_mode_weights_are_honest():
    density = two_modes(40, 0.2, 0.1).density
    runs = [ob.sample(density, seed=seed, workers=1).modes.loc[1] for seed in range(30)]
    scores = np.array([(mode["weight"] - 0.2) / mode["std_error"] for mode in runs])
    assert abs(scores.mean()) < 4 / np.sqrt(30)
    assert 0.6 < scores.std() < 1.5


@pytest.mark.parametrize("method", ["mh", "phs"])
def test_chains_that_never_cross_between_modes_have_not_converged(method):
    density = two_modes(40, 0.2, 1.0).density
    starts = [[0, 0], [40, 40]]
    posterior = ob.sample(density, starts, method, draws=600, seed=4, workers=1)
    assert not posterior.converged and not posterior.crossed
    assert posterior.verdict.startswith("Not converged in x")
    assert "never crossed" in posterior.verdict
    if method == "phs":
        # The mother chains alone would have passed.
        assert np.ptp(posterior.labels, axis=1).all()


def test_a_bent_ridge_is_one_mode():
    def ring(x):
        return -50 * (np.hypot(*x.T) - 2) ** 2

    posterior = ob.sample(ob.density(ring, [(-4, 4)] * 2, vectorized=True), seed=5, workers=1)
    assert posterior.converged and len(posterior.modes) == 1
    angles = np.arctan2(*posterior.x.T).T[..., None]
    assert largest_error(angles, np.pi * (2 * LEVELS[:, None] - 1)) < MOST_ERRORS


def test_a_bare_function_is_sampled_from_its_starting_point():
    posterior = ob.sample(lambda x: -abs(x[0] - 100), [90.0], seed=6, workers=1)
    quantiles = 100 - np.sign(LEVELS - 0.5) * np.log(2 * np.minimum(LEVELS, 1 - LEVELS))
    assert largest_error(posterior.x, quantiles[:, None]) < MOST_ERRORS


def test_failed_evaluations_count_as_impossible_and_are_reported():
    def holed(x):
        return np.where(x[:, 0] > 0.5, np.nan, -0.5 * x[:, 0] ** 2)

    posterior = ob.sample(ob.density(holed, [(-9, 9)], vectorized=True), seed=7, workers=1)
    assert posterior.x.max() <= 0.5 and posterior.failed_share > 0.01
    assert "solver failed" in posterior.verdict
