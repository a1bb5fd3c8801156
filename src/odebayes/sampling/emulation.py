"""From the points that warm-up has solved to an emulator of the posterior, in shared tasks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.sampling.batches import Batches
from odebayes.sampling.coordinates import Coordinates
from odebayes.sampling.follower import Follower
from odebayes.sampling.glide import Emulator, importance
from odebayes.sampling.target import Target
from odebayes.tasks import generator

GLIDE_MICROSECONDS = 500  # Of a chain, beside its solve.
MOST_OUTPUTS = 48
# These points show the residuals' principal axes, so that the others need keep only their part.
PILOT = 2000
TASK_POINTS = 500


class Solved(NamedTuple):
    x: Floats
    states: Floats


@dataclass(frozen=True, eq=False)
class Inquiry:
    """Asks for the residuals at `solved`: along `axes` if there are any, or else all of them."""

    solved: Solved
    follower: Follower | None
    beta: float
    axes: Floats | None


@dataclass(frozen=True, eq=False)
class Appraisal:
    residuals: Floats
    log_density: Floats


@np.errstate(over="ignore", invalid="ignore")
def appraise(target: Target, inquiry: Inquiry) -> Appraisal:
    """With a follower, the density is about the marginal one of the dynamic parameters."""
    problem, follower, beta = target.problem, inquiry.follower, inquiry.beta
    x, states, volumes = inquiry.solved.x, inquiry.solved.states.astype(float), [0.0]
    if follower:
        pairs = zip(x[:, problem.dynamic], states, strict=True)
        frames = [follower.frame(problem, *pair) for pair in pairs]
        x, volumes = np.array([f.x for f in frames]), [f.log_volume for f in frames]
    residuals = np.sqrt(beta) * problem.residuals(x, states)
    if inquiry.axes is not None:
        residuals = residuals @ inquiry.axes
    log_density = target.observe(x, states).log_density(beta) + volumes
    return Appraisal(residuals.astype(np.float32), log_density)


def emulate(
    batches: Batches,
    solved: Solved,
    core: Indices,
    chart: Coordinates,
    draws: Floats,
    follower: Follower | None,
    beta: float,
) -> Emulator:
    """Of the `core` parameters in the region of `draws`, which are in the z of `chart`."""
    rng, z = generator(*batches.stream()), chart.unbound(solved.x[:, core])

    def appraised(rows: Indices, axes: Floats | None) -> tuple[Floats, Floats]:
        # An even number of tasks suits two workers.
        parts = np.array_split(rows, 2 * -(-len(rows) // (2 * TASK_POINTS)))
        chunks = [Solved(solved.x[part], solved.states[part]) for part in parts]
        inquiries = [Inquiry(chunk, follower, beta, axes) for chunk in chunks]
        done = batches.run(appraise, batches.target, inquiries)
        heights = np.concatenate([part.log_density for part in done]) + chart.log_jacobian(z[rows])
        return np.concatenate([part.residuals for part in done]).astype(float), heights

    def is_near(heights: Floats) -> Floats:
        return heights > np.quantile(heights, 0.9, method="lower") - 200 - 20 * len(core)

    distances = (np.abs(z - draws.mean(axis=0)) / (np.ptp(draws, axis=0) + 1e-100)).max(axis=1)
    rows = rng.permutation(np.flatnonzero(distances <= max(1.5, np.median(distances))))
    pilot = PILOT if len(rows) > PILOT + TASK_POINTS else len(rows)
    residuals, heights = appraised(rows[:pilot], None)
    near = is_near(heights)
    axes = _principal_axes(rng, residuals[near], importance(heights[near], len(core)))
    outputs = np.where(near[:, None], residuals, 0) @ axes
    heights[~near] = -np.inf
    if len(rows) > pilot:
        others = appraised(rows[pilot:], axes)
        outputs, heights = np.r_[outputs, others[0]], np.r_[heights, others[1]]
        near = is_near(heights)
    # Training takes about a fifth of the time that its points did.
    microseconds = near.sum() * (batches.target.problem.cost + GLIDE_MICROSECONDS)
    steps = int(np.clip(microseconds / 1800, 1500, 60_000))
    examples = z[rows[near]], outputs[near], heights[near]
    return Emulator.train(draws, *examples, steps, batches.stream(), batches.run)


def _principal_axes(rng: np.random.Generator, residuals: Floats, weights: Floats) -> Floats:
    """By a randomised range finder, with one power iteration."""
    spread = (residuals - np.average(residuals, axis=0, weights=weights)) * weights[:, None]
    sketch = spread.T @ (spread @ (spread.T @ rng.standard_normal((len(spread), MOST_OUTPUTS))))
    return np.linalg.qr(sketch)[0]
