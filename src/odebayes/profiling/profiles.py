"""Profiles as results: confidence sets, and a verdict on each quantity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from odebayes.arrays import Floats, Mask
from odebayes.errors import OdeBayesError
from odebayes.fitting.multistart import Optimum
from odebayes.profiling.axes import Axis
from odebayes.profiling.curve import BOUND, STALLED, Branch, Envelope
from odebayes.profiling.survey import survey
from odebayes.profiling.walk import CHEAP, COSTLY, FLAT, SCREEN, Landscape, Pace
from odebayes.tasks import Runner

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.problem.space import ParameterSpace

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

    @property
    def open_sides(self) -> tuple[bool, bool]:
        return bool(self.pieces[0, 0] == -np.inf), bool(self.pieces[-1, 1] == np.inf)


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
    if not 0 < level < 1:
        raise OdeBayesError(f"level is {level}. Give a probability, such as 0.95.")
    return float(special.gammaincinv(freedom / 2, level))


def pace_for(problem: "Problem") -> Pace:
    return COSTLY if problem.cost * problem.jacobian_cost > _COSTLY else CHEAP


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
    landscape = Landscape(problem, use_prior, tuple(axes), threshold, pace_for(problem))
    found = _profile_set(landscape, starts, starts if points is None else points, runner)
    closed = [i for i, profile in enumerate(found.profiles) if profile.verdict == IDENTIFIABLE]
    if not (check_priors and use_prior and closed and shaped_priors(problem.space).any()):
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


def shaped_priors(space: "ParameterSpace") -> Mask:
    """The priors that say more than bounds do."""
    spread = np.nan_to_num(space.prior_quantile(np.outer([0.1, 0.5, 0.8], np.ones(len(space)))))
    return np.any([space.penalty_derivatives(x)[0] != 0 for x in spread], axis=0)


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
    outer = (pieces[0].below, pieces[-1].above)
    sides = list(zip(outer, (-1, 1), (ends[0, 0], ends[-1, 1]), strict=True))
    lost = [branch.direction != direction for branch, direction, _ in sides] if not settled else []
    below, above = (_is_open(*side) or (not settled and lost[i]) for i, side in enumerate(sides))
    walled = [branch for branch in outer if branch.walls]
    if below and above:
        # What a wall adds to the profile does not count against its flatness.
        low, high = (
            branch.positions[np.flatnonzero(branch.objectives - envelope.best < FLAT)[-1:]]
            for branch in outer
        )
        first = low[0] if outer[0].walls and len(low) else -np.inf
        last = high[0] if outer[1].walls and len(high) else np.inf
        between = rises[(positions >= first) & (positions <= last)]
        flat = max([*between, *(branch.rise_without_walls for branch in walled)]) < FLAT
    ends[0, 0], ends[-1, 1] = -np.inf if below else ends[0, 0], np.inf if above else ends[-1, 1]
    verdict = FLAT_PROFILE if below and above and flat else _BY_OPEN_SIDES[below, above]
    trades = np.max([branch.trades for branch in envelope.branches], axis=0) * (below or above)
    partners = [i for i in np.argsort(-trades).tolist() if trades[i] > 0.1]
    stalled = any(
        branch.ending == STALLED for piece in pieces for branch in (piece.below, piece.above)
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


def _is_open(branch: Branch, direction: int, end: float) -> bool:
    """A side that stalled counts as open, since nothing shows that it closes."""
    if branch.direction != direction:
        return False
    return bool(branch.walls) or (branch.ending in (BOUND, STALLED) and end == branch.positions[-1])
