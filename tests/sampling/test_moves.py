"""Chains that start from exact draws stay on target, and their ends are independent."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from problems import build, observable, parameter, sbml
from sampling.known import TARGETS, smallest_p_value

import odebayes as ob
from odebayes.sampling.auto import Move
from odebayes.sampling.clustering import islands
from odebayes.sampling.coordinates import Coordinates
from odebayes.sampling.design import Design
from odebayes.sampling.follower import Follower
from odebayes.sampling.glide import Emulator, Glide, Voyage
from odebayes.sampling.kernel import Sampler, advance
from odebayes.sampling.mixture import Mixture
from odebayes.sampling.observation import Sweep, colour_classes
from odebayes.sampling.proposals import Leap, Nudge, Proposal, Walk
from odebayes.sampling.target import Chains, Tally, Target
from odebayes.sampling.tuning import first_kernel
from odebayes.tasks import Runner

CHAINS = 3000


def poor_mixture(coordinates, x):
    """Off centre, and with components of unlike sizes, so that the corrections matter."""
    z = coordinates.unbound(x)
    means = z.mean(axis=0) + np.outer([-0.7, 1.0], z.std(axis=0))
    covariances = np.cov(z.T) * np.array([0.3, 2.0])[:, None, None]
    return Mixture.of(coordinates, np.array([0.7, 0.3]), means, covariances)


def poor_glide(rng, target, x):
    """On an emulator of a normal density that is too narrow."""
    residuals = 1.5 * (x - x.mean(axis=0)) / x.std(axis=0)
    heights, run = -0.5 * (residuals**2).sum(axis=1), partial(Runner().map, label="")
    emulator = Emulator.train(x, x, residuals, heights, 20, (0,), run)
    return Glide.tune(rng, emulator, target.support, x, 12)


PROPOSALS = {
    "walk": lambda rng, target, x: Walk(poor_mixture(Coordinates.plain(x.shape[1]), x)),
    "leap": lambda rng, target, x: Leap(poor_mixture(Coordinates(*target.support), x), True),
    "local": lambda rng, target, x: Leap(poor_mixture(Coordinates(*target.support), x), False),
    "nudge": lambda rng, target, x: Nudge(x.std(axis=0)),
    "glide": poor_glide,
    "voyage": lambda rng, target, x: Voyage(poor_glide(rng, target, x)),
}


def uncorrected(proposal):
    def wrong(rng, x, step):
        new, correction = proposal(rng, x, step)
        return new, np.where(np.isfinite(correction), 0, correction)

    return wrong


def ends(known, name, change=lambda proposal: proposal):
    rng, target = np.random.default_rng(1), Target(known.density)
    proposal = change(PROPOSALS[name](rng, target, known.draw(rng, 300)))
    points = target.evaluate(known.draw(rng, CHAINS), Tally())
    chains = Chains(target, points, np.ones(CHAINS), Tally())
    for _ in range(8):
        new, correction = proposal(rng, points.x, np.full(CHAINS, 0.8))
        chains.propose(rng, new, correction)
    assert chains.tally.accepted > 0.1 * chains.tally.proposed
    return known.features(points.x)


@pytest.mark.parametrize("shape", TARGETS)
@pytest.mark.parametrize("name", PROPOSALS)
def test_each_proposal_preserves_the_target(name, shape):
    known = TARGETS[shape]
    assert smallest_p_value(ends(known, name), known.reference()[:30_000]) > 1e-4


@pytest.mark.parametrize("name", ["walk", "leap", "local", "glide"])
def test_a_proposal_without_its_correction_is_caught(name):
    known = TARGETS["bound"]
    assert smallest_p_value(ends(known, name, uncorrected), known.reference()[:30_000]) < 1e-6


@pytest.mark.parametrize("seed", range(5))
def test_coordinates_invert_and_know_their_slopes(seed):
    rng = np.random.default_rng(seed)
    lower, upper = np.array([0, 0, -np.inf, -np.inf]), np.array([1, np.inf, 1, np.inf])
    chart = Coordinates(lower + rng.normal(), upper + 3 + rng.exponential())
    z = rng.normal(size=(20, 4))
    np.testing.assert_allclose(chart.unbound(chart.bound(z)), z, atol=1e-9)
    slopes = np.abs(chart.bound(z + 1e-6) - chart.bound(z - 1e-6)) / 2e-6
    np.testing.assert_allclose(np.exp(chart.log_slopes(z)), slopes, rtol=1e-5)


TIMES = np.array([0.5, 1.0, 1.5, 2.0, 3.0, 4.0])
VALUES = np.array([1.9, 1.5, 1.0, 0.9, 0.7, 0.3])  # Simulated.


def scaled_decay():
    """offset + scale × exp(-k t), of which only k needs a solve."""
    model = sbml({"k": 1.0}, {"A": 1.0}, [({"A": -1}, "k * A")])
    parameters = [
        parameter("k", 0.5, 0.1, 2),
        parameter("scale", 2, 1, 4),
        parameter("offset", 0.1, 0, 0.6, "lin"),
        parameter("sigma", 0.3, 0.2, 1),
    ]
    observables = [observable("y", "offset + scale * A", "sigma")]
    return build(model, parameters, observables, {"time": TIMES, "measurement": VALUES})


def exact_draws(problem, beta, rng):
    """By rejection from the prior, with the likelihood written out."""
    x = rng.uniform(problem.space.lower, problem.space.upper, (1_000_000, 4))
    k, scale, offset, sigma = problem.space.to_linear(x).T[..., None]
    terms = -0.5 * ((VALUES - offset - scale * np.exp(-k * TIMES)) / sigma) ** 2 - np.log(sigma)
    heights = beta * terms.sum(axis=1)
    return x[heights - heights.max() > -rng.standard_exponential(len(x))]


@pytest.mark.parametrize("beta", [1.0, 0.4])
def test_observation_parameters_sweep_and_follow_without_bias(beta):
    rng, problem, chains = np.random.default_rng(2), scaled_decay(), 1200
    target, exact = Target(problem), exact_draws(problem, beta, rng)
    points = target.evaluate(exact[:chains].copy(), Tally())
    reference = np.c_[exact, problem.log_likelihood(exact)][chains:]
    sweep = Sweep.fit(problem, points[:8], exact.std(axis=0), beta)
    follower = Follower.fit(problem, exact[-500:], points[:8], beta)

    def after(move, sweep, steps, power=beta):
        kernel = first_kernel(Design([move], sweep, points, Tally()), chains, None, False)
        sampler = Sampler(replace(kernel, adapting=False), points, np.full(chains, power))
        block = advance(rng, target, sampler, 1, steps)
        x = block.x[:, 0]
        np.testing.assert_allclose(block.log_likelihood[:, 0], problem.log_likelihood(x), atol=1e-9)
        moved = (x != points.x).mean(axis=0)
        return smallest_p_value(np.c_[x, block.log_likelihood], reference), moved, block.tally

    class Refuse(Proposal):
        def __call__(self, rng, x, step):
            return x, np.full(len(x), -np.inf)

    p_value, moved, _ = after(Move("nudge", Nudge(np.array([0.3])), follower), None, 3)
    assert p_value > 1e-4 and moved[:3].min() > 0.5
    p_value, moved, tally = after(Move("none", Refuse(), None), sweep, 8)
    assert p_value > 1e-4 and moved[1:].min() > 0.5 and tally.solves == moved[0] == 0
    assert after(Move("none", Refuse(), None), sweep, 8, 0.5 * beta)[0] < 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_following_is_undone_by_the_reverse_move_and_knows_its_jacobian(seed):
    rng, problem = np.random.default_rng(seed), scaled_decay()
    target, space = Target(problem), problem.space
    draws = rng.uniform(space.lower, space.upper, (200, 4))
    follower = Follower.fit(problem, draws, target.evaluate(draws[:8], Tally()), 1.0)

    def carry(old, k):
        x = np.c_[np.full(len(old), k), old[:, 1:]]
        return follower.carry(problem, target.evaluate(old, Tally()), x, problem.solve(x))

    old = draws[0] + 1e-6 * np.eye(4) * ~problem.dynamic
    new, log_jacobian = carry(old, draws[1, 0])
    np.testing.assert_allclose(carry(new, old[0, 0])[0], old, atol=1e-8)
    differences = (new[1:, 1:] - new[0, 1:]) / 1e-6
    assert log_jacobian[0] == pytest.approx(np.linalg.slogdet(differences)[1], abs=1e-3)
    assert abs(log_jacobian[0]) > 0.01


def test_islands_are_split_by_gaps_and_not_by_tails():
    x = np.random.default_rng(0).standard_t(3, (2000, 3))
    assert len(islands(x)) == 1
    x[:100, 1] += 100
    x[100:700, 2] -= 200
    assert sorted(map(len, islands(x))) == [100, 600, 1300]


def test_parameters_of_a_colour_class_share_no_measurement(published):
    problem = ob.load(published("Bachmann"))
    classes = colour_classes(problem)
    assert sorted(np.concatenate(classes)) == np.flatnonzero(~problem.dynamic).tolist()
    assert all(problem.incidence[:, columns].sum(axis=1).max() == 1 for columns in classes)
