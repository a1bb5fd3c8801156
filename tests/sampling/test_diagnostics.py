import numpy as np
import pytest
from scipy import signal, stats

import odebayes as ob
from odebayes.sampling.batches import Trace
from odebayes.sampling.diagnostics import burn_in, diagnose, gelman_rubin, geweke
from odebayes.sampling.modes import find_modes
from odebayes.sampling.summary import highest_density


def autoregressive(correlation, chains=8, draws=4000, seed=0):
    """Standard normal, and worth (1 - correlation) / (1 + correlation) of its draws."""
    noise = np.random.default_rng(seed).standard_normal((chains, draws + 200))
    return signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise)[:, 200:]


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_effective_size_and_error_of_an_autoregressive_chain(correlation):
    x = autoregressive(correlation)
    worth = x.size * (1 - correlation) / (1 + correlation)
    # Units as small as picomoles must not matter.
    found = diagnose(np.stack([x, 1e-18 * x], axis=-1))
    np.testing.assert_allclose(found.ess_bulk, worth, rtol=0.15)
    np.testing.assert_allclose(found.mcse, np.array([1, 1e-18]) / np.sqrt(worth), rtol=0.1)
    assert found.passed.all()


def test_each_way_of_failing_is_seen():
    good = autoregressive(0.5)
    first = (np.arange(8) == 0)[:, None]
    shifted, wider, drifting = good + first, good * (1 + 2 * first), good + np.linspace(0, 2, 4000)
    faulty = [shifted, wider, drifting, 0 * good, autoregressive(0.995)]
    assert diagnose(np.stack([good, *faulty], axis=-1)).passed.tolist() == [True] + 5 * [False]


def test_gelman_rubin_by_hand():
    # Within the chains the variance is 1, and between their means 2.
    assert gelman_rubin(np.array([[0.0, 1, 2, 3], [2, 3, 4, 5]])) == pytest.approx(1.95**0.5)


def test_geweke_is_standard_normal_for_correlated_chains_and_sees_a_transient():
    x = autoregressive(0.8, chains=300, draws=1000)
    assert stats.kstest(geweke(x), "norm").pvalue > 1e-3
    assert np.median(geweke(x + 5 * np.exp(-np.arange(1000) / 50))) > 4


def test_burn_in_drops_a_transient_and_nothing_else():
    x = autoregressive(0.5)[..., None]
    assert burn_in(x) == 0
    assert burn_in(x + 20 * (np.arange(4000) < 700)[:, None]) == 1000


def test_the_shortest_interval_of_an_exponential_starts_at_zero():
    values = stats.expon.ppf((np.arange(10_000) + 0.5) / 10_000)
    assert highest_density(values, 0.9) == pytest.approx((0, np.log(10)), abs=2e-3)


def test_modes_of_ones_own_get_their_weight_and_its_error():
    posterior = ob.sample(lambda x: -(x[0] ** 2) / 2, [0.0], workers=1)
    beyond = posterior.values("x0") > 1
    _, (weight, error, _) = posterior.with_modes(beyond).modes.to_numpy()
    assert abs(weight - stats.norm.sf(1)) < 4 * error
    assert 0.7 < error / np.sqrt(weight * (1 - weight) / beyond.size) < 3
    with pytest.raises(ob.OdeBayesError, match="in the shape"):
        posterior.with_modes(beyond.ravel())


def modes_in(x):
    heights = -0.5 * (x**2).sum(axis=2)
    trace = Trace(x, heights, np.zeros_like(heights), None)
    return find_modes(trace, 1.0, np.full(x.shape[2], heights.size)).labels


@pytest.mark.parametrize("draws", [90, 280, 700])
def test_chance_makes_no_modes_among_many_parameters_and_hides_no_real_one(draws):
    rng = np.random.default_rng(draws)
    x = np.dstack([rng.standard_normal((16, draws, 60)), rng.uniform(-2, 2, (16, draws, 60))])
    assert not modes_in(x).any()
    second = rng.random((16, draws)) < 0.3
    x[..., 0] += 5 * second
    assert (modes_in(x) == second).mean() > 0.97
