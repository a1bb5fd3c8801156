"""Profiles as results: confidence sets, and a verdict on each quantity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from odebayes.arguments import require_level
from odebayes.arrays import Floats
from odebayes.fitting.multistart import Optimum
from odebayes.profiling.axes import Axis, nudge_at
from odebayes.profiling.curve import BETTER, BOUND, STALLED, Branch, Envelope
from odebayes.profiling.survey import survey
from odebayes.profiling.walk import CHEAP, COSTLY, FLAT, SCREEN, Landscape
from odebayes.tasks import Runner

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

IDENTIFIABLE = "identifiable"
PRIOR_ALONE = "identified by prior alone"
FLAT_PROFILE = "flat"
_BY_OPEN_SIDES = {
    (False, False): IDENTIFIABLE,
    (True, False): "open below",
    (False, True): "open above",
    (True, True): "open below and above",
}
# The microseconds of a Jacobian from which profiles take fewer nodes.
_COSTLY = 3000


@dataclass(frozen=True, eq=False)
class Profile:
    """Positions are on the estimation scale. A rise is of the objective, above the best optimum."""

    estimate: float
    positions: Floats
    rises: Floats
    points: Floats
    # The confidence set, a row for each interval; an open end is infinite.
    pieces: Floats
    verdict: str
    # The parameters that make up for this quantity where its profile is level, and those whose
    # bounds alone make it rise.
    partners: tuple[int, ...]
    walls: tuple[int, ...]
    # False if a branch stalled or was lost, so that an end may be wrong.
    complete: bool
    # A coarse profile of the likelihood, where priors may be what closes this one.
    without_prior: "Profile | None" = None


@dataclass(frozen=True, eq=False)
class ProfileSet:
    profiles: tuple[Profile, ...]
    # Those within the threshold, best first.
    optima: tuple[Optimum, ...]
    level: float
    use_prior: bool
    jacobians: int
    solves: int


def threshold_of(level: float, freedom: int = 1) -> float:
    """The rise of the objective at the edge of a confidence set: half a quantile of χ²."""
    require_level(level)
    return float(special.gammaincinv(freedom / 2, level))


def is_costly(problem: "Problem") -> bool:
    return problem.cost * problem.jacobian_cost > _COSTLY


def run_profiles(
    problem: "Problem",
    axes: Sequence[Axis],
    starts: Floats,
    threshold: float,
    use_prior: bool,
    runner: Runner,
    *,
    points: Floats | None = None,
    check_priors: bool = True,
) -> ProfileSet:
    """`starts` lie near optima; `points` are any others that fit well."""
    landscape = landscape_for(problem, starts[0], axes, threshold, use_prior)
    found = _profile_set(landscape, starts, starts if points is None else points, runner)
    closed = [
        place
        for place, profile in enumerate(found.profiles)
        if profile.verdict == IDENTIFIABLE and _feels_priors(problem, profile, threshold)
    ]
    if not (check_priors and use_prior and closed):
        return found
    data_alone = replace(
        landscape, use_prior=False, axes=tuple(axes[i] for i in closed), pace=SCREEN
    )
    best = found.optima[0].x[None]
    screened, profiles = _profile_set(data_alone, best, best, runner), list(found.profiles)
    for i, bare in zip(closed, screened.profiles, strict=True):
        verdict = IDENTIFIABLE if bare.verdict == IDENTIFIABLE else PRIOR_ALONE
        profiles[i] = replace(profiles[i], verdict=verdict, without_prior=bare)
    return replace(
        found,
        profiles=tuple(profiles),
        jacobians=found.jacobians + screened.jacobians,
        solves=found.solves + screened.solves,
    )


def _feels_priors(problem: "Problem", profile: Profile, threshold: float) -> bool:
    """If no prior pulls at any of its points, it is the likelihood's profile as well."""
    spreads = np.nan_to_num(problem.space.prior_spreads(), posinf=0.0)
    points = profile.points[profile.rises < threshold]
    pulls = [problem.space.penalty_derivatives(x)[0] * spreads for x in points]
    return not (np.abs(pulls) < 0.1).all()


def landscape_for(
    problem: "Problem", x: Floats, axes: Sequence[Axis], threshold: float, use_prior: bool
) -> Landscape:
    """`x` is a good fit."""
    pace = COSTLY if is_costly(problem) else CHEAP
    return Landscape(problem, use_prior, tuple(axes), threshold, pace, nudge_at(problem, x))


def _profile_set(
    landscape: Landscape, starts: Floats, points: Floats, runner: Runner
) -> ProfileSet:
    found = survey(landscape, points, starts, runner)
    best = found.optima[0].x
    profiles = tuple(
        _judge(envelope, landscape.threshold, axis, best, place not in found.unsettled)
        for place, (axis, envelope) in enumerate(zip(landscape.axes, found.envelopes, strict=True))
    )
    optima = tuple(Optimum(fit.x, fit.objective, fit.log_likelihood, 1) for fit in found.optima)
    level = float(special.gammainc(0.5, landscape.threshold))
    return ProfileSet(profiles, optima, level, landscape.use_prior, found.jacobians, found.solves)


def _judge(envelope: Envelope, threshold: float, axis: Axis, x: Floats, settled: bool) -> Profile:
    estimate = float(axis.positions(x[None])[0])
    pieces = envelope.pieces(threshold)
    if not pieces:
        unknown, whole = np.array([estimate]), np.array([[-np.inf, np.inf]])
        return Profile(estimate, unknown, np.zeros(1), x[None], whole, "unknown", (), (), False)
    positions, rises, points = envelope.nodes()
    ends = np.array([(piece.lower, piece.upper) for piece in pieces])
    # A side is open if it reaches a bound, or ends only at another parameter's.
    walled = [branch for branch in envelope.branches if branch.walls]
    level = positions[rises < rises.min() + FLAT][[0, -1]]
    judged, sides = np.ones(len(positions), dtype=bool), []
    for side, direction, branch in ((0, -1, pieces[0].below), (-1, 1, pieces[-1].above)):
        at_wall = any(other.direction == direction for other in walled)
        if at_wall:
            judged &= direction * positions <= direction * level[side]
        sides.append(at_wall or _runs_out(branch, direction, ends[side, side], settled))
        ends[side, side] = direction * np.inf if sides[-1] else ends[side, side]
    below, above = sides
    flat = max([*rises[judged], *(branch.rise_without_walls for branch in walled)]) < FLAT
    verdict = FLAT_PROFILE if below and above and flat else _BY_OPEN_SIDES[below, above]
    trades = np.max([branch.trades for branch in envelope.branches], axis=0) * float(below or above)
    partners = [i for i in np.argsort(-trades).tolist() if trades[i] > 0.1]
    stalled = any(
        branch.ending in (STALLED, BETTER)
        for piece in pieces
        for branch in (piece.below, piece.above)
    )
    return Profile(
        estimate,
        positions,
        rises,
        points,
        ends,
        verdict,
        tuple(i for i in partners if i != getattr(axis, "index", None)),
        tuple(sorted({wall for branch in walled for wall in branch.walls})),
        settled and not stalled,
    )


def _runs_out(branch: Branch, direction: int, end: float, settled: bool) -> bool:
    """A side that stalled or was lost counts too, since nothing shows that it closes."""
    if branch.direction != direction:
        return not settled
    return branch.ending in (BOUND, STALLED, BETTER) and end == branch.positions[-1]
