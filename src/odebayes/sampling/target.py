"""The power posterior, likelihood^beta × prior, at a batch of chains."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from odebayes.arrays import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Points:
    """Points with all that is known about them. `states` spares a solve when only the
    observation parameters move."""

    x: Floats
    states: Floats
    log_likelihood: Floats
    log_prior: Floats

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Indices | Mask | slice) -> "Points":
        return Points(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __setitem__(self, rows: Indices | Mask | slice, other: "Points") -> None:
        self.x[rows] = other.x
        self.states[rows] = other.states
        self.log_likelihood[rows] = other.log_likelihood
        self.log_prior[rows] = other.log_prior

    @classmethod
    def join(cls, parts: "list[Points]") -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def log_density(self, beta: Floats | float) -> Floats:
        """Unnormalised. A point without a likelihood is excluded even where beta is 0."""
        defined = self.log_likelihood > -np.inf
        tempered = beta * np.where(defined, self.log_likelihood, 0.0)
        return np.where(defined, self.log_prior + tempered, -np.inf)


@dataclass
class Tally:
    """Work done. A Jacobian counts at its cost in solves."""

    solves: float = 0
    failures: int = 0
    proposed: int = 0
    accepted: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


@dataclass(frozen=True, eq=False)
class Target:
    """A problem or a `Density`, as the samplers see it."""

    problem: Any

    @property
    def support(self) -> tuple[Floats, Floats]:
        return self.problem.space.lower, self.problem.space.upper

    def evaluate(self, x: Floats, tally: Tally) -> Points:
        """Solves the rows of `x` that the prior allows."""
        log_prior = self.problem.space.log_prior(x)
        inside = np.isfinite(log_prior)
        if inside.all():
            return self.observe(x, self.solve(x, tally), log_prior)
        points = Points(
            x, np.empty((len(x), 0)), np.full(len(x), -np.inf), np.full(len(x), -np.inf)
        )
        if inside.any():
            solved = self.observe(x[inside], self.solve(x[inside], tally), log_prior[inside])
            states = np.full((len(x), solved.states.shape[1]), np.nan)
            points = Points(x, states, points.log_likelihood, points.log_prior)
            points[inside] = solved
        return points

    def solve(self, x: Floats, tally: Tally) -> Floats:
        states = self.problem.solve(x)
        tally.solves += len(x)
        tally.failures += int(np.isnan(states).any(axis=1).sum())
        return states

    def observe(self, x: Floats, states: Floats, log_prior: Floats | None = None) -> Points:
        """The points `x`, whose dynamic parameters gave `states`."""
        with np.errstate(invalid="ignore", over="ignore"):
            value = self.problem.log_likelihood_terms(x, states).sum(axis=1)
        if log_prior is None:
            log_prior = self.problem.space.log_prior(x)
        return Points(x, states, np.where(np.isfinite(value), value, -np.inf), log_prior)


@dataclass(frozen=True, eq=False)
class Chains:
    """The current points of a batch of chains, and each one's inverse temperature.

    Kernels update the arrays in place.
    """

    target: Target
    points: Points
    beta: Floats
    tally: Tally

    def propose(
        self,
        rng: np.random.Generator,
        x: Floats,
        log_correction: Floats | float = 0.0,
        rows: Indices | None = None,
    ) -> Mask:
        """One Metropolis-Hastings step of `rows` (all by default) to `x`; who accepted.

        `log_correction` is log q(old | new) - log q(new | old).
        """
        accepted = self.decide(rng, self.target.evaluate(x, self.tally), log_correction, rows)
        self.tally.proposed += len(accepted)
        self.tally.accepted += int(accepted.sum())
        return accepted

    def decide(
        self,
        rng: np.random.Generator,
        trial: Points,
        log_correction: Floats | float = 0.0,
        rows: Indices | None = None,
    ) -> Mask:
        """`propose`, for points that are already evaluated. It is not counted."""
        rows = np.arange(len(self.beta)) if rows is None else rows
        beta = self.beta[rows]
        with np.errstate(invalid="ignore"):
            gain = trial.log_density(beta) - self.points.log_density(self.beta)[rows]
            accepted = gain + log_correction > -rng.standard_exponential(len(rows))
        if accepted.any():
            self.points[rows[accepted]] = trial[accepted]
        return accepted
