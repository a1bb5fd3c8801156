"""Quadrature rules, weights, densities and moves, each against a closed form."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from odebayes.sampling.coordinates import Coordinates
from odebayes.sampling.density import Box, Density
from odebayes.sampling.kernel import Sampler, advance
from odebayes.sampling.mixture import Mixture
from odebayes.sampling.target import Tally, Target
from odebayes.sampling.weights import effective_count, largest_power, resample, tail_shape
from odebayes.selection import moves, quadrature
from odebayes.selection.atlas import Atlas, most_normal_chart
from odebayes.selection.estimate import error_of_sum

BOX = Box([0, -3], [4, 3])
PLAIN, PROBIT = Coordinates.plain(2), Coordinates(BOX.lower, BOX.upper)


def normal_curve(precision):
    """A standard normal prior and the log likelihood -precision x²/2: the curve, and its area."""

    def curve(temperatures):
        scale = precision / (1 + precision * temperatures)
        return quadrature.Moments(-scale / 2, scale**2 / 2, 3 * scale**4, 0 * scale)

    return curve, -np.log1p(precision) / 2


@settings(max_examples=25, deadline=None, derandomize=True)
@given(precision=st.floats(0.1, 30))
@pytest.mark.parametrize(
    "rule",
    [
        lambda curve: quadrature.trapezoids(curve, quadrature.power_law(30, 5)),
        lambda curve: quadrature.trapezoids(curve, quadrature.friel_temperatures(curve, 20)),
        lambda curve: quadrature.adaptive_simpson(curve, 1, 1e-5, 0),
        lambda curve: quadrature.adaptive_simpson(curve, 3, 1e-5, 0),
    ],
)
def test_a_rule_is_within_its_stated_error(rule, precision):
    curve, area = normal_curve(precision)
    panels = rule(curve)
    ends = np.array([panel.temperatures[[0, -1]] for panel in panels])
    np.testing.assert_array_equal(np.r_[ends[:, 0], 1], np.r_[0, ends[:, 1]])
    total = sum(
        p.weights @ (at := curve(p.temperatures)).mean + p.slope_weights @ at.variance
        for p in panels
    )
    assert abs(total - area) <= 1.1 * sum(panel.error for panel in panels) + 3e-5 < 2e-3


def test_simpson_refines_neither_below_the_noise_nor_beyond_65_rungs():
    def rungs(noise):
        curve = normal_curve(30)[0]

        def noisy(temperatures):
            return curve(temperatures)._replace(noise=np.full(len(temperatures), noise))

        return 4 * len(quadrature.adaptive_simpson(noisy, 1, 1e-15, 1)) + 1

    assert rungs(0.1) < 25 < rungs(0) == 65


@pytest.mark.parametrize("shape", [0.2, 0.5, 0.9])
def test_the_tail_shape_is_that_of_a_pareto_law(shape):
    weights = stats.genpareto(shape).rvs(100_000, random_state=1)
    assert tail_shape(np.log(weights)) == pytest.approx(shape, abs=0.15)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(decades=st.floats(1, 30))
def test_weights_of_any_spread_can_be_flattened_and_resampled(decades):
    rng = np.random.default_rng(0)
    log_weights = np.r_[-(10**decades) * rng.random(500), -np.inf]
    flat = largest_power(log_weights, 200) * log_weights
    assert effective_count(flat) == pytest.approx(200, rel=0.02)
    expected = np.exp(flat - flat.max())
    counts = np.bincount(resample(rng, flat, 1000), minlength=501)
    assert np.abs(counts - 1000 * expected / expected.sum()).max() < 1


def misfit_atlas():
    means, covariances = np.array([[1.0, -1], [0.4, 0.2]]), [[[1, 0.8], [0.8, 1]], np.eye(2) / 100]
    parts = [Mixture.of(c, np.ones(2), means, np.array(covariances)) for c in (PLAIN, PROBIT)]
    return Atlas.of(parts, np.array([2.0, 1.0]))


def test_an_atlas_is_normalised():
    x = misfit_atlas().sample(np.random.default_rng(0), BOX, 50_000)
    points = Target(Density(lambda x: 0 * x[:, 0], BOX, vectorized=True)).evaluate(x, Tally())
    weights = np.exp(misfit_atlas().log_weights(points))
    assert abs(weights.mean() - 1) < 4 * stats.sem(weights) < 0.05


def least_p_value(move):
    """Of chains that start on a truncated normal, against that law."""
    rng, law = np.random.default_rng(0), stats.truncnorm(BOX.lower, BOX.upper)
    target = Target(Density(lambda x: -np.vecdot(x, x) / 2, BOX, vectorized=True))
    start = target.evaluate(law.ppf(rng.random((4000, 2))), Tally())
    block = advance(
        rng, target, Sampler(moves.Roam(misfit_atlas(), (move,)), start, np.ones(4000)), 20
    )
    assert block.tally.accepted > 0.1 * block.tally.proposed
    return stats.kstest(law.cdf(block.x[:, -1]), "uniform").pvalue.min()


@pytest.mark.parametrize("move", ["draw", "nudge", "walk", "leap", "stride"])
def test_a_move_keeps_its_target(move):
    assert least_p_value(move) > 1e-3


def test_a_stride_without_its_jacobian_does_not(monkeypatch):
    monkeypatch.setattr(Coordinates, "log_jacobian", lambda self, z: np.zeros(len(z)))
    assert least_p_value("stride") < 1e-3


def test_a_ridge_stays_plain_beside_a_flat_direction_in_probits():
    rng, box = np.random.default_rng(0), Box([0, 0, 0], [4, 8, 1])
    along = rng.uniform(0, 4, 2000)
    x = np.c_[along, along + rng.normal(2, 0.01, 2000), rng.random(2000)]
    systems = [Coordinates.plain(3), Coordinates(box.lower, box.upper)]
    chart = most_normal_chart(systems, x, np.full(2000, 1 / 2000))
    assert chart.upper.tolist() == [np.inf, np.inf, 1]


def test_biases_add_linearly_and_noise_does_not():
    assert error_of_sum([0.1] * 100, [0] * 100) == pytest.approx(np.hypot(1, 0.5))
    assert error_of_sum([0.05] * 100, [0.03] * 100) == pytest.approx(np.hypot(0.4, 3.08))
