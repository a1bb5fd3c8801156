"""The moves of `auto` for its next round, designed from what warm-up has seen."""

from dataclasses import dataclass, replace

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.sampling.auto import LONGEST_STEP, Move
from odebayes.sampling.batches import Batches
from odebayes.sampling.clustering import fit_mixture, islands
from odebayes.sampling.coordinates import Coordinates, charts, log_chart, most_normal_chart
from odebayes.sampling.curvature import prior_widths
from odebayes.sampling.emulation import Solved, emulate
from odebayes.sampling.follower import Follower
from odebayes.sampling.glide import Glide, Voyage
from odebayes.sampling.mixture import Mixture
from odebayes.sampling.observation import Sweep
from odebayes.sampling.proposals import Charted, Leap, Nudge, Walk
from odebayes.sampling.seeds import Seeds, laplace, mass_margin
from odebayes.sampling.target import Points, Tally, Target
from odebayes.tasks import generator

MOST_JOINT_OBSERVATION_PARAMETERS = 6
SEED_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Lessons:
    """The state of a warm-up. `draws` are in order of time, and `levels` are the chains' recent
    mean log densities."""

    seeds: Seeds
    points: Points
    beta: float
    stream: tuple[int, ...]
    draws: Floats | None = None
    ess: float = 0.0
    levels: Floats | None = None
    surveyed: Mixture | None = None

    @property
    def seed_weights(self) -> Floats:
        """Flattened, since a Laplace mass is only a guess."""
        return np.exp((self.seeds.log_masses - self.seeds.log_masses.max()) / 4)

    def around_seeds(self) -> Mixture:
        x, covariances = self.seeds.points.x, self.seeds.covariances
        return Mixture.of(Coordinates.plain(x.shape[1]), self.seed_weights, x, covariances)


@dataclass(frozen=True, eq=False)
class Design:
    moves: list[Move]
    sweep: Sweep | None
    points: Points
    tally: Tally


@dataclass(frozen=True, eq=False)
class Clustering:
    guess: Mixture
    draws: Floats
    ess: float
    most: int
    stream: tuple[int, ...]


def core_parameters(target: Target) -> Indices:
    """Those that proposals move. If the observation parameters are many, they only follow."""
    dynamic = target.problem.dynamic
    follow = dynamic.any() and (~dynamic).sum() > MOST_JOINT_OBSERVATION_PARAMETERS
    return np.flatnonzero(dynamic if follow else np.ones_like(dynamic))


def design(batches: Batches, lessons: Lessons, solved: Solved | None) -> Design:
    """With `solved` points to learn from, the moves include those on an emulator."""
    core = core_parameters(batches.target)
    if lessons.draws is not None:
        lessons = replace(lessons, draws=_inhabited(lessons.draws, core))
    (plan,) = batches.compute(first_moves, [lessons])
    if lessons.draws is None:
        return plan
    draws, follower = lessons.draws[:, core], plan.moves[0].follower
    moves = _mixture_moves(batches, lessons, draws, follower)
    if solved is not None:
        moves += _emulator_moves(batches, lessons, draws, follower, solved)
    return replace(plan, moves=plan.moves + moves)


def first_moves(target: Target, lessons: Lessons) -> Design:
    """Those that need no draws."""
    rng, tally, problem = generator(*lessons.stream), Tally(), target.problem
    points = _without_stragglers(rng, target, lessons, tally)
    size, core = points.x.shape[1], core_parameters(target)
    widths, whole = prior_widths(target, points.x).max(axis=0), lessons.around_seeds()
    sweep, follower = None, None
    if not problem.dynamic.all():
        sweep = Sweep.fit(problem, points, widths, lessons.beta)
    if len(core) < size:
        known = whole.sample(rng, 20 * size) if lessons.draws is None else lessons.draws
        follower = Follower.fit(problem, known.clip(*target.support), points, lessons.beta)
    moves = [
        Move("walk by the curvature", Walk(whole.marginal(core)), follower),
        Move("nudge", Nudge(widths[core]), follower),
    ]
    return Design(moves, sweep, points, tally)


def cluster(target: Target, job: Clustering) -> Mixture:
    rng, chart = generator(*job.stream), job.guess.coordinates
    fitted = fit_mixture(rng, chart, job.draws, ess=job.ess, most=job.most, guess=job.guess)
    # The seeds stay in, so that a mode that all chains have left can be found again.
    return fitted.blend(job.guess, SEED_SHARE)


def _mixture_moves(
    batches: Batches, lessons: Lessons, draws: Floats, follower: Follower | None
) -> list[Move]:
    """Leaps and local steps by a mixture in each chart."""
    target, seeds, weights = batches.target, lessons.seeds, lessons.seed_weights
    guesses = [
        Mixture.around(chart, seeds.points.x, seeds.covariances, weights)
        for chart in charts(target.problem.space)
    ]
    if lessons.surveyed:
        guesses[0] = guesses[0].blend(lessons.surveyed, 0.7)
    core = core_parameters(target)
    most = int(max(2, len(weights), 2 * lessons.ess / len(core)))
    jobs = [
        Clustering(guess.marginal(core), draws, lessons.ess, most, batches.stream())
        for guess in guesses
    ]
    moves = []
    if len(weights) > 1:
        moves.append(Move("leap between optima", Leap(lessons.around_seeds(), across=True), None))
    for index, mixture in enumerate(batches.run(cluster, target, jobs)):
        moves.append(Move(f"leap {index}", Leap(mixture, across=True), follower))
        if index < 2:
            local = Leap(mixture, across=False) if index else Walk(mixture)
            moves.append(Move(f"local {index}", local, follower))
    return moves


def _emulator_moves(
    batches: Batches, lessons: Lessons, draws: Floats, follower: Follower | None, solved: Solved
) -> list[Move]:
    target, core = batches.target, core_parameters(batches.target)
    systems = [Coordinates.plain(len(core)), log_chart(target.problem.space).of(core)]
    chart = most_normal_chart(systems, draws, np.full(len(draws), 1 / len(draws)))
    z = chart.unbound(draws)
    emulator = emulate(batches, solved, core, chart, z, follower, lessons.beta)
    lower, upper = (chart.unbound(bound[core]) for bound in target.support)
    strides = int(np.clip(target.problem.cost / 12, 48, 300))
    glide = Glide.tune(generator(*batches.stream()), emulator, (lower, upper), z, strides)
    moves = [Move("glide", Charted(glide, chart), follower)]
    if glide.stride * glide.most_strides > 2 * LONGEST_STEP:
        moves.append(Move("voyage", Charted(Voyage(glide), chart), follower))
    return moves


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
