"""Finds solver tolerances that give the likelihood or gradient of a tight solve."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.model.integrator import LOOSEST, Accuracy, Adams
from odebayes.problem.space import ParameterSpace
from odebayes.tasks import generator

# Each measurement's log likelihood at a point.
type Terms = Callable[[Floats, Accuracy], Floats]
# A gradient for each of a few points away from an optimum.
type Gradients = Callable[[Accuracy], Floats]
# For each level and course, the measurements that it reaches, and its multiple of the tolerance.
type Dependents = list[list[Indices]]
type Slacks = dict[int, list[float]]

TIGHT = 1e-11
# A point is near another if no parameter differs by more than this many large steps.
NEAR = 0.04
# Adams' method gives way to BDF after this many times the steps that BDF usually takes.
_ADAMS_PATIENCE = 2
# What is promised of a log likelihood.
_ABSOLUTE_ERROR, _RELATIVE_ERROR = 1e-3, 1e-6
_FIRST_TRIAL = 1e-7
# Far from a fit, a few points can have a hundred times the errors of the rest.
_LOOSEST_FAR = 2e-7
# Errors grow as about this power of the tolerance.
_ORDER = 0.85
# For points at none of which anything can be checked.
_UNCHECKED = 1e-8
# Microseconds of `Likelihood.cost` that the points may add up to.
_BUDGET = 1e5
_USUAL_STEPS = 400
_ENOUGH_FOR_A_SPREAD = 6
_MOST_SLACK = 64.0
# KLU factorises afresh, at several times the cost, when sizes span much more than this. That only
# matters in a large model.
_FLOOR, _FEWEST_STATES_FOR_A_FLOOR = 2.0**-36, 100
_GRADIENT_ERROR, _LOOSEST_SENSITIVITIES = 3e-4, 1e-5


@dataclass(frozen=True)
class Subject:
    """A likelihood, and the point around which it is checked."""

    terms: Terms
    dependents: Dependents
    space: ParameterSpace
    x: Floats
    cost: float

    def beside(self, distances: Floats) -> Floats:
        """A point for each distance, which is in large steps of every parameter."""
        directions = generator(0, 0).standard_normal((len(distances), len(self.x)))
        shifts = distances[:, None] * directions * self.space.large_step(self.x)
        return (self.x + shifts).clip(self.space.lower, self.space.upper)

    def steps(self, accuracy: Accuracy) -> list[float]:
        counts: list[float] = []
        self.terms(self.x, replace(accuracy, rtol=_UNCHECKED, steps=counts))
        return counts or [np.inf]

    def affordable(self, steps: list[float]) -> int:
        """A number of points. `cost` knows nothing of the steps, which vary a hundredfold."""
        excess = max([_USUAL_STEPS, *filter(math.isfinite, steps)]) / _USUAL_STEPS
        return int(np.clip(_BUDGET / (self.cost * excess), 3, 16))


def checked_accuracy(subject: Subject, nearby: bool) -> Accuracy:
    """For points within `NEAR` if `nearby`, else for those with nearly the same likelihood."""
    base = Accuracy(LOOSEST, sizes=sizes_from(partial(subject.terms, subject.x), LOOSEST))
    steps = subject.steps(base)
    count = subject.affordable(steps)
    distances = np.full(count, NEAR / 3) if nearby else np.full(count // 3 + 1, 1e-3)
    base = replace(base, adams=_adams_for(subject, base, steps), floor=_floor_for(base.sizes))
    return _tightened(subject, np.vstack([subject.x, subject.beside(distances)]), base, alike=True)


def checked_farther(subject: Subject, near: Accuracy) -> Accuracy:
    """Tightens `near` for points of many kinds."""
    count = subject.affordable(subject.steps(near.plain(near.rtol)))
    points = subject.beside(np.resize([0.1, 0.5], 2 * count))
    far = _tightened(subject, points, replace(near, rtol=min(near.rtol, _LOOSEST_FAR)), alike=False)
    most = _LOOSEST_FAR / far.rtol
    return replace(far, slacks={k: np.minimum(v, most).tolist() for k, v in far.slacks.items()})


def _tightened(subject: Subject, points: Floats, base: Accuracy, alike: bool) -> Accuracy:
    terms, bdf = subject.terms, base.plain(base.rtol)
    known = [(x, tight) for x in points if (tight := _tight(partial(terms, x), bdf)) is not None]
    if not known:
        return replace(bdf, rtol=min(bdf.rtol, _UNCHECKED))

    def errors(method: Accuracy, rtol: float) -> Floats:
        """(points, measurements), as multiples of what is promised."""
        trial = replace(method, rtol=rtol)
        return np.array([(terms(x, trial) - tight) / _promised(tight) for x, tight in known])

    def enough(found: Floats, rtol: float) -> float:
        return max(rtol / _bound(_excesses(found), alike) ** (1 / _ORDER), TIGHT)

    def tolerance(method: Accuracy, loosest: float, most: Slacks) -> Accuracy:
        # Extrapolated from two trials: the first that passed would favour errors that cancel.
        found = errors(method, _FIRST_TRIAL)
        first = min(enough(found, _FIRST_TRIAL), loosest)
        method = replace(method, slacks=_slacks(found, subject.dependents, most, alike))
        # Any nearer to the tight tolerance, a trial would show the reference's own error.
        trial = max(first, 30 * TIGHT)
        second = enough(errors(method, trial), trial)
        return replace(method, rtol=_rounded_down(min(math.sqrt(first * second), second, loosest)))

    best = tolerance(bdf, base.rtol, base.slacks)
    if base.floor:
        lifted = tolerance(replace(bdf, floor=base.floor, nudged=True), base.rtol, base.slacks)
        # Where a small state matters, the floor shows as a need for a much tighter tolerance.
        if lifted.rtol > max(best.rtol / 10, 30 * TIGHT):
            best = replace(lifted, nudged=False)
    if base.adams is None:
        return best
    alone = replace(best, slacks={}, adams=base.adams._replace(slack=1.0))
    own = tolerance(alone, base.rtol * base.adams.slack, best.slacks)
    slack = own.rtol / best.rtol
    return replace(best, slacks=own.slacks, adams=base.adams._replace(slack=slack))


def _slacks(errors: Floats, dependents: Dependents, most: Slacks, alike: bool) -> Slacks:
    """Loosens the courses whose errors are small, while they stay well below the worst one's."""
    shares = [
        np.array([_excesses(errors[:, rows]).max() for rows in level]) for level in dependents
    ]
    everyone = np.concatenate(shares)
    room = everyone.max() / ((2 if alike else 8) * math.sqrt(len(everyone)))
    slacks = {}
    for level, share in enumerate(shares):
        allowed = np.clip(room / (share + 1e-30), 1, most[level] if most else _MOST_SLACK)
        slacks[level] = (2 ** np.floor(np.log2(allowed))).tolist()
    return slacks


def _floor_for(sizes: dict[int, Floats]) -> float:
    wide = (
        level.shape[1] >= _FEWEST_STATES_FOR_A_FLOOR and level.min() < _FLOOR * level.max()
        for level in sizes.values()
    )
    return _FLOOR if any(wide) else 0.0


def _adams_for(subject: Subject, base: Accuracy, usual: list[float]) -> Adams | None:
    """Its steps are cheaper and more accurate than BDF's, but stiffness multiplies them."""
    if np.isinf(usual).any():
        return None
    adams = Adams(1.0, int(_ADAMS_PATIENCE * max(usual)) + 1)
    return adams if sum(subject.steps(replace(base, adams=adams))) < sum(usual) else None


def _bound(excesses: Floats, alike: bool) -> float:
    """What other points are unlikely to exceed.

    Among points that are alike, a wide spread is the mark of a long tail, as on an oscillator.
    """
    count = len(excesses)
    bound = (2.5 if alike else 4) * (1 + 3 / count) * excesses.max()
    if alike and count > _ENOUGH_FOR_A_SPREAD:
        # The first is often an optimum, where errors matter least.
        logs = np.log(excesses[1:] + 1e-9)
        bound = max(bound, np.exp(logs.mean() + 4 * logs.std()))
    return float(bound) + 1e-9


def _tight(terms: Callable[[Accuracy], Floats], base: Accuracy) -> Floats | None:
    solved = (terms(replace(base, rtol=rtol)) for rtol in (TIGHT, 100 * TIGHT))
    return next((values for values in solved if np.isfinite(values).all()), None)


def _promised(terms: Floats) -> float:
    return max(_ABSOLUTE_ERROR, _RELATIVE_ERROR * abs(terms.sum()))


def _excesses(errors: Floats) -> Floats:
    """Of each row. The norm keeps errors that cancel from passing. A failure counts as ten."""
    with np.errstate(invalid="ignore"):
        excesses = np.maximum(abs(errors.sum(axis=1)), np.linalg.norm(errors, axis=1))
    return np.where(np.isfinite(excesses), excesses, 10.0)


def _rounded_down(rtol: float) -> float:
    """To one digit, so that a last bit seldom changes the choice."""
    exponent = math.floor(math.log10(rtol) + 1e-9)
    return float(f"{math.floor(rtol / 10**exponent + 1e-6)}e{exponent}")


def checked_for_gradients(gradients: Gradients, base: Accuracy) -> Accuracy:
    # Where values need nearly a tight solve, a few points say little of the gradient elsewhere.
    delicate = base.rtol < 30 * TIGHT
    *rungs, finest = _rungs(base)[delicate:]
    reference = gradients(finest)
    if not np.isfinite(reference).all():
        return base
    # A problem that fails the first rung is ill-conditioned, and its errors vary widely.
    passing = (r for r in rungs if _agree(gradients(r), reference, 1 if r is rungs[0] else 30))
    return next(passing, finest)


def checked_for_adjoint(gradients: Gradients, base: Accuracy) -> Accuracy | None:
    """None unless a tolerance is found. It loses more than forward sensitivities at each."""
    _, *rungs, finest = _rungs(replace(base, adjoint=True))
    reference = gradients(finest)
    if not np.isfinite(reference).all():
        return None
    return next((rung for rung in rungs if _agree(gradients(rung), reference)), None)


def _rungs(base: Accuracy) -> list[Accuracy]:
    def rung(tightening: float) -> Accuracy:
        rtol = max(min(300 * base.rtol, _LOOSEST_SENSITIVITIES) / tightening, TIGHT)
        plain = max(min(base.rtol, rtol / 300), TIGHT)
        return replace(base, rtol=plain, sensitivity_rtols=(rtol, 30 * rtol))

    return [*map(rung, (1, 10, 100)), replace(rung(1000), floor=0.0, slacks={})]


def _agree(gradients: Floats, reference: Floats, margin: float = 1) -> bool:
    errors, sizes = np.linalg.norm([gradients - reference, reference], axis=2)
    return bool((errors * margin <= _GRADIENT_ERROR * sizes).all())


def sizes_from(solve: Callable[[Accuracy], object], rtol: float) -> dict[int, Floats]:
    """The sizes that the states reach in `solve`."""
    following = Accuracy(rtol, follows=True)
    solve(following)
    return following.sizes
