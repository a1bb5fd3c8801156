"""What `auto` learns in warm-up: its proposals, their steps and their shares of the work."""

from dataclasses import dataclass, replace

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.sampling.auto import LONGEST_STEP, Auto, Move
from odebayes.sampling.clustering import fit_mixture, islands
from odebayes.sampling.coordinates import Coordinates, charts, log_chart, most_normal_chart
from odebayes.sampling.curvature import prior_widths
from odebayes.sampling.follower import Follower
from odebayes.sampling.glide import Emulator, Glide, Voyage
from odebayes.sampling.mixture import Mixture
from odebayes.sampling.observation import Sweep
from odebayes.sampling.proposals import Charted, Leap, Nudge, Walk
from odebayes.sampling.seeds import Seeds, laplace, mass_margin
from odebayes.sampling.target import Points, Tally, Target
from odebayes.tasks import generator

MOST_JOINT_OBSERVATION_PARAMETERS = 6
SEED_SHARE = 0.1
LEAST_SHARE = 0.015
GLIDE_MICROSECONDS = 500  # Of a chain, beside its solve.


@dataclass(frozen=True, eq=False)
class Lessons:
    """The state of a warm-up. `draws` are in order of time; `levels` are the chains' recent mean
    log densities; `solved` holds points and their states."""

    seeds: Seeds
    points: Points
    beta: float
    stream: tuple[int, ...]
    draws: Floats | None = None
    ess: float = 0.0
    levels: Floats | None = None
    solved: tuple[Floats, Floats] | None = None
    surveyed: Mixture | None = None


@dataclass(frozen=True, eq=False)
class Design:
    moves: list[Move]
    sweep: Sweep | None
    points: Points
    tally: Tally


def core_parameters(target: Target) -> Indices:
    """Those that proposals move. If the observation parameters are many, they only follow."""
    dynamic = target.problem.dynamic
    follow = dynamic.any() and (~dynamic).sum() > MOST_JOINT_OBSERVATION_PARAMETERS
    return np.flatnonzero(dynamic if follow else np.ones_like(dynamic))


def design(target: Target, lessons: Lessons) -> Design:
    """The moves for the next round."""
    rng, tally, seeds = generator(*lessons.stream), Tally(), lessons.seeds
    points = _without_stragglers(rng, target, lessons, tally)
    size, core = points.x.shape[1], core_parameters(target)
    if lessons.draws is not None:
        lessons = replace(lessons, draws=_inhabited(lessons.draws, core))
    widths = prior_widths(target, points.x).max(axis=0)

    # Weights are flattened, since a Laplace mass is only a guess.
    weights = np.exp((seeds.log_masses - seeds.log_masses.max()) / 4)
    whole = Mixture.of(Coordinates.plain(size), weights, seeds.points.x, seeds.covariances)
    problem, sweep, follower = target.problem, None, None
    if not problem.dynamic.all():
        sweep = Sweep.fit(problem, points, widths, lessons.beta)
    if len(core) < size:
        known = whole.sample(rng, 20 * size) if lessons.draws is None else lessons.draws
        follower = Follower.fit(problem, known.clip(*target.support), points, lessons.beta)
    moves = [
        Move("walk by the curvature", Walk(whole.marginal(core)), follower),
        Move("nudge", Nudge(widths[core]), follower),
    ]
    if lessons.draws is None:
        return Design(moves, sweep, points, tally)
    if len(weights) > 1:
        moves.append(Move("leap between optima", Leap(whole, across=True), None))

    draws, most = lessons.draws[:, core], int(max(2, len(weights), 2 * lessons.ess / len(core)))
    for index, chart in enumerate(charts(problem.space)):
        guess = Mixture.around(chart, seeds.points.x, seeds.covariances, weights)
        if index == 0 and lessons.surveyed:
            guess = guess.blend(lessons.surveyed, 0.7)
        guess = guess.marginal(core)
        fitted = fit_mixture(rng, guess.coordinates, draws, ess=lessons.ess, most=most, guess=guess)
        # The seeds stay in, so that a mode that all chains have left can be found again.
        mixture = fitted.blend(guess, SEED_SHARE)
        moves.append(Move(f"leap {index}", Leap(mixture, across=True), follower))
        if index < 2:
            local = Leap(mixture, across=False) if index else Walk(mixture)
            moves.append(Move(f"local {index}", local, follower))
    if lessons.solved is not None:
        systems = [Coordinates.plain(len(core)), log_chart(problem.space).of(core)]
        chart = most_normal_chart(systems, draws, np.full(len(draws), 1 / len(draws)))
        glide = _glide(rng, target, lessons, follower, chart)
        moves.append(Move("glide", Charted(glide, chart), follower))
        if glide.stride * glide.most_strides > 2 * LONGEST_STEP:
            moves.append(Move("voyage", Charted(Voyage(glide), chart), follower))
    return Design(moves, sweep, points, tally)


def first_kernel(plan: Design, chains: int, earlier: Auto | None, recording: bool) -> Auto:
    """An adapting kernel that tries all moves, from where the `earlier` one's tuning ended."""
    count, size = len(plan.moves), plan.points.x.shape[1]
    known = {}
    if earlier is not None:
        tuned = zip(earlier.moves, earlier.shares, earlier.log_steps[:, 0], strict=True)
        known = {move.name: (share, step) for move, share, step in tuned}
        # A new emulator gets a new chance, and its failures are what the next one learns from.
        if "glide" in known:
            known["glide"] = max(known["glide"][0], 0.4), max(known["glide"][1], -0.5)
    shares, steps = np.array([known.get(move.name, (0.5, -0.5)) for move in plan.moves]).T
    shares = shares / shares.sum() + 0.5 / count
    return Auto(
        plan.moves,
        plan.sweep,
        shares / shares.sum(),
        np.repeat(steps.clip(-4)[:, None], chains, axis=1),
        adapting=True,
        solved=[] if recording else None,
        travel=np.zeros((count, size)),
        effort=np.zeros(count),
        turns=np.zeros(count, int),
    )


def frozen_kernel(kernels: list[Auto], spread: Floats, core: Indices) -> Auto:
    """One kernel for all chains, with the shares that best serve the slowest parameters."""
    travel, effort = sum(k.travel for k in kernels), sum(k.effort for k in kernels)
    speed = (travel / np.maximum(effort, 1)[:, None])[:, core] / spread[core] ** 2 + 1e-12
    shares = np.full(len(speed), 1 / len(speed))
    for _ in range(10):
        # A step towards the least sum of the squared times to cross each parameter's spread.
        shares *= np.sqrt(speed @ (shares @ speed) ** -3)
        shares /= shares.sum()
    shares = np.maximum(shares, LEAST_SHARE)
    steps = np.median(np.hstack([k.log_steps for k in kernels]), axis=1)
    return replace(
        kernels[0], shares=shares / shares.sum(), log_steps=steps[:, None], adapting=False
    )


def _inhabited(draws: Floats, core: Indices) -> Floats:
    """The draws, less those in modes that the chains have left for good."""
    recent = [rows for rows in islands(draws[:, core]) if rows.max() >= 0.8 * len(draws)]
    return draws[np.sort(np.concatenate(recent))]


def _without_stragglers(
    rng: np.random.Generator, target: Target, lessons: Lessons, tally: Tally
) -> Points:
    """The chains, with those that are trapped where there is no mass moved to where others are."""
    points, levels = lessons.points[np.arange(len(lessons.points))], lessons.levels
    margin = mass_margin(points.x.shape[1])
    if levels is None or np.ptp(levels) < margin:
        return points
    volumes = [
        laplace(target, points[i : i + 1], lessons.beta, tally)[1] for i in range(len(points))
    ]
    masses = levels + volumes
    lost = (masses < masses.max() - margin) & (levels < levels[masses.argmax()] - margin / 2)
    points[lost] = points[rng.choice(np.flatnonzero(~lost), lost.sum())]
    return points


def _glide(
    rng: np.random.Generator,
    target: Target,
    lessons: Lessons,
    follower: Follower | None,
    chart: Coordinates,
) -> Glide:
    assert lessons.solved is not None and lessons.draws is not None
    problem, core, (lower, upper) = target.problem, core_parameters(target), target.support
    draws, z = chart.unbound(lessons.draws[:, core]), chart.unbound(lessons.solved[0][:, core])
    distances = (np.abs(z - draws.mean(axis=0)) / (np.ptp(draws, axis=0) + 1e-100)).max(axis=1)
    within = distances <= max(1.5, np.median(distances))
    solved, z = [array[within] for array in lessons.solved], z[within]
    residuals, log_density = [], []
    parts = 1 + len(solved[0]) // 256
    for x, states in zip(*(np.array_split(array, parts) for array in solved), strict=True):
        states, volumes = states.astype(float), [0.0]
        if follower:
            frames = [
                follower.frame(problem, *pair) for pair in zip(x[:, core], states, strict=True)
            ]
            x, volumes = np.array([f.x for f in frames]), [f.log_volume for f in frames]
        residuals.append(np.sqrt(lessons.beta) * problem.residuals(x, states))
        log_density.append(target.observe(x, states).log_density(lessons.beta) + volumes)
    heights = np.concatenate(log_density) + chart.log_jacobian(z)
    near = heights > np.quantile(heights, 0.9, method="lower") - 200 - 20 * len(core)
    x = z[near]
    # Training takes about a fifth of the time that its points did.
    steps = int(np.clip(len(x) * (problem.cost + GLIDE_MICROSECONDS) / 1800, 1500, 60_000))
    emulator = Emulator.train(rng, draws, x, np.concatenate(residuals)[near], heights[near], steps)
    strides = int(np.clip(problem.cost / 12, 48, 300))
    return Glide.tune(
        rng, emulator, (chart.unbound(lower[core]), chart.unbound(upper[core])), draws, strides
    )
