"""Carrying the observation parameters along when the dynamic ones move."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import lapack
from scipy.special import log_expit

from odebayes.arrays import Floats, Indices
from odebayes.sampling.target import Points

NEWTON_STEPS = 2
RESTRAINT = 0.5  # Times the precision of a parameter's draws.
REMEMBERED = 64


class Frame(NamedTuple):
    """A whole point with about the best observation parameters for its dynamic ones, and the
    upper Cholesky factor of their precision there."""

    x: Floats
    root: Floats

    @property
    def log_volume(self) -> float:
        return -float(np.log(self.root.diagonal()).sum())


@dataclass(frozen=True, eq=False)
class Follower:
    """Maps the observation parameters to the same place in the new dynamics' `Frame`.

    Left where they are, they would pin the dynamics. A frame depends on the dynamic parameters
    alone, so the map is undone by the reverse move however poor the frame is.
    """

    columns: Indices
    centre: Floats
    slope: Floats
    spread: Floats
    softness: Floats
    beta: float

    @classmethod
    def fit(cls, problem: Any, draws: Floats, points: Points, beta: float) -> Self:
        """Newton steps start from a regression over `draws`, whose spread restrains them."""
        centre, spread = draws.mean(axis=0), draws.std(axis=0) + 1e-100
        pairs = zip(points.x, points.states, strict=True)
        fishers = [problem.linearize(x, states).fisher.diagonal() for x, states in pairs]
        sharpness = beta * np.nan_to_num(np.median(fishers, axis=0), posinf=0) * spread**2
        # Those on plateaus come last, where the triangular factor lets no other one push them.
        order = np.argsort(-sharpness, kind="stable")
        columns, scaled = order[~problem.dynamic[order]], (draws - centre) / spread
        slope = np.linalg.lstsq(scaled[:, problem.dynamic], scaled[:, columns], rcond=1e-8)[0]
        slope *= spread[columns] / spread[problem.dynamic, None]
        softness = spread / np.sqrt(1 + sharpness)
        return cls(columns, centre, slope, spread[columns], softness[columns], beta)

    @np.errstate(all="ignore")
    def frame(self, problem: Any, dynamic: Floats, states: Floats) -> Frame:
        columns, space, x = self.columns, problem.space, self.centre.copy()
        limits = (space.lower[columns] + self.spread / 10, space.upper[columns] - self.spread / 10)
        guess = x[columns] + (dynamic - x[problem.dynamic]) @ self.slope
        x[problem.dynamic], x[columns] = dynamic, guess.clip(*limits)
        restraint = RESTRAINT / self.spread**2
        root = np.diag(np.sqrt(restraint))
        for _ in range(NEWTON_STEPS):
            local = problem.linearize(x, states)
            precision = self.beta * local.fisher[columns][:, columns] + np.diag(restraint)
            factor, failed = lapack.dpotrf(precision)
            pull = self.beta * local.gradient[columns] - restraint * (x[columns] - guess)
            step = lapack.dpotrs(factor, pull)[0]
            if failed or not np.isfinite(step + factor.diagonal()).all():
                break
            root = factor
            x[columns] = (x[columns] + step.clip(-2 * self.spread, 2 * self.spread)).clip(*limits)
        return Frame(x, root)

    @np.errstate(all="ignore")
    def carry(self, problem: Any, old: Points, x: Floats, states: Floats) -> tuple[Floats, Floats]:
        """`x`, whose dynamic parameters gave `states`, with the others carried over from `old`;
        and the log Jacobian of that map."""
        columns, x = self.columns, x.copy()
        edges = _SoftEdges(
            problem.space.lower[columns], problem.space.upper[columns], self.softness
        )
        z = edges.unbound(old.x[:, columns])
        log_jacobian = -edges.log_jacobian(z)
        for row in np.flatnonzero(np.isfinite(states).all(axis=1)):
            before = self._recall(problem, old.x[row], old.states[row])
            after = self._recall(problem, x[row], states[row])
            white = before.root @ (z[row] - before.x[columns])
            z[row] = after.x[columns] + lapack.dtrtrs(after.root, white)[0]
            log_jacobian[row] += after.log_volume - before.log_volume
        x[:, columns] = edges.bound(z)
        return x, log_jacobian + edges.log_jacobian(z)

    def _recall(self, problem: Any, x: Floats, states: Floats) -> Frame:
        dynamic, recent = x[problem.dynamic], self._recent
        key = dynamic.tobytes()
        recent[key] = recent.pop(key) if key in recent else self.frame(problem, dynamic, states)
        if len(recent) > REMEMBERED:
            del recent[next(iter(recent))]
        return recent[key]

    @cached_property
    def _recent(self) -> dict[bytes, Frame]:
        return {}


class _SoftEdges(NamedTuple):
    """z is x, except within a few `softness` of a bound, which it moves to infinity."""

    lower: Floats
    upper: Floats
    softness: Floats

    def unbound(self, x: Floats) -> Floats:
        below, above = (
            np.log(-np.expm1(-(distance / self.softness).clip(1e-300)))
            for distance in (x - self.lower, self.upper - x)
        )
        return x + self.softness * (below - above)

    def bound(self, z: Floats) -> Floats:
        below, above = self._insides(z)
        return (z + self.softness * (above - below)).clip(self.lower, self.upper)

    def log_jacobian(self, z: Floats) -> Floats:
        """Up to a constant."""
        below, above = self._insides(z)
        return (below + above).sum(axis=1)

    def _insides(self, z: Floats) -> tuple[Floats, Floats]:
        softness = self.softness
        return log_expit((z - self.lower) / softness), log_expit((self.upper - z) / softness)
