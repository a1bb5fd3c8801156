"""Moving the observation parameters (scales, offsets, noise), which needs no ODE solve."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.sampling.curvature import covariance
from odebayes.sampling.mixture import cholesky
from odebayes.sampling.target import Chains, Points

IMPOSSIBLE = -1e100  # Stands for -inf in sums over measurements, where 0 × inf would be NaN.
MOST_REPEATS = 4


def colour_classes(problem: Any) -> list[Indices]:
    """The observation parameters, in groups within which no two share a measurement."""
    columns = np.flatnonzero(~problem.dynamic)
    if not columns.size:
        return []
    touches = problem.incidence[:, columns].astype(float)
    clash = touches.T @ touches > 0
    colours = np.full(len(columns), -1)
    for i in np.argsort(-clash.sum(axis=1), kind="stable"):
        colours[i] = min(set(range(len(columns))) - set(colours[clash[i]]))
    return [columns[colours == colour] for colour in range(colours.max() + 1)]


@dataclass(frozen=True, eq=False)
class Sweep:
    """A Metropolis step for each observation parameter, then one for all of them together.

    The parameters of a colour class are conditionally independent, so that one evaluation of the
    measurements' terms decides for each of them.
    """

    classes: list[Indices]
    widths: Floats
    factor: Floats
    repeats: int

    @classmethod
    def fit(cls, problem: Any, points: Points, widths: Floats, beta: float) -> Self:
        """Steps are sized by the Fisher information at `points` and the priors' `widths`."""
        columns = ~problem.dynamic
        total = np.zeros((columns.sum(), columns.sum()))
        for x, states in zip(points.x, points.states, strict=True):
            total += problem.linearize(x, states).fisher[np.ix_(columns, columns)]
        fisher = beta * np.nan_to_num(total, posinf=0, neginf=0) / len(points)
        alone = widths.copy()
        alone[columns] = (fisher.diagonal() + widths[columns] ** -2.0) ** -0.5
        classes = colour_classes(problem)
        microseconds = (len(classes) + 2) * (10 + 0.04 * len(problem.observed))
        repeats = int(np.clip(problem.cost / microseconds / 6, 1, MOST_REPEATS))
        return cls(classes, alone, cholesky(covariance(fisher, widths[columns])), repeats)

    def __call__(self, rng: np.random.Generator, chains: Chains) -> None:
        problem, points, beta = chains.target.problem, chains.points, chains.beta[:, None]
        x, count = points.x, len(points)
        terms = problem.log_likelihood_terms(x, points.states)
        priors = problem.space.log_prior_terms(x)
        for columns in self.classes * self.repeats:
            shape, trial = (count, len(columns)), x.copy()
            length = 2.4 * self.widths[columns] * np.exp(0.7 * rng.standard_normal(shape))
            # Far longer steps now and then cross the plateau where a parameter has no effect.
            length *= 10 ** (10 * (rng.random(shape) - 0.8)).clip(0)
            trial[:, columns] += length * rng.standard_normal(shape)
            new_terms = np.fmax(problem.log_likelihood_terms(trial, points.states), IMPOSSIBLE)
            new_priors = problem.space.log_prior_terms(trial)[:, columns]
            touches = problem.incidence[:, columns].astype(float)
            with np.errstate(invalid="ignore"):
                gain = (new_terms - terms) @ touches
                total = beta * gain + new_priors - priors[:, columns]
            accepted = (total > -rng.standard_exponential(shape)) & (gain > IMPOSSIBLE / 2)
            x[:, columns] = np.where(accepted, trial[:, columns], x[:, columns])
            priors[:, columns] = np.where(accepted, new_priors, priors[:, columns])
            terms = np.where(accepted @ touches.T > 0, new_terms, terms)
        points.log_likelihood[:] = terms.sum(axis=1)
        points.log_prior[:] = priors.sum(axis=1)

        if len(self.classes) > 1:
            trial, size = x.copy(), len(self.factor)
            length = 2.4 / np.sqrt(size) * np.exp(rng.standard_normal((count, 1)))
            trial[:, ~problem.dynamic] += (
                length * rng.standard_normal((count, size)) @ self.factor.T
            )
            chains.decide(rng, chains.target.observe(trial, points.states))
