"""Moving the observation parameters (scales, offsets, noise), which needs no ODE solve."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.sampling.curvature import covariance
from odebayes.sampling.mixture import cholesky
from odebayes.sampling.target import Chains, Points

IMPOSSIBLE = -1e100  # Stands for -inf in sums over measurements, where 0 × inf would be NaN.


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

    @classmethod
    def fit(cls, problem: Any, points: Points, widths: Floats, beta: float) -> Self:
        """Steps are sized by the Fisher information at `points` and the priors' `widths`."""
        columns, total = ~problem.dynamic, 0
        for x, states in zip(points.x, points.states, strict=True):
            total += problem.linearize(x, states).fisher[np.ix_(columns, columns)]
        fisher = beta * np.nan_to_num(total, posinf=0, neginf=0) / len(points)
        alone = widths.copy()
        alone[columns] = (fisher.diagonal() + widths[columns] ** -2.0) ** -0.5
        return cls(colour_classes(problem), alone, cholesky(covariance(fisher, widths[columns])))

    def __call__(self, rng: np.random.Generator, chains: Chains) -> None:
        problem, points, beta = chains.target.problem, chains.points, chains.beta[:, None]
        x, count = points.x, len(points)
        terms = problem.log_likelihood_terms(x, points.states)
        priors = problem.space.log_prior_terms(x)
        for columns in self.classes:
            shape, trial = (count, len(columns)), x.copy()
            length = 2.4 * self.widths[columns] * np.exp(0.7 * rng.standard_normal(shape))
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


@dataclass(frozen=True, eq=False)
class Follower:
    """About where the observation parameters fit best, as a function of the dynamic ones.

    Shifting them by the change in this function is reversible and preserves volume, and stops
    them from pinning the dynamics. Scales and offsets get a linear guess and one Gauss-Newton
    step from there; the `noisy` parameters then follow the size of the residuals that are left.
    """

    centre: Floats
    fitted: Indices
    slope: Floats
    typical_residuals: Floats
    gain: Floats
    limits: tuple[Floats, Floats]
    noisy: Indices
    averages: Floats
    elasticities: Floats

    @classmethod
    @np.errstate(all="ignore")
    def fit(cls, problem: Any, draws: Floats, points: Points, beta: float) -> Self:
        """The guess is a regression over `draws`; the steps are those of the average of `points`."""
        columns, centre = np.flatnonzero(~problem.dynamic), draws.mean(axis=0)
        spread = draws.std(axis=0) + 1e-12
        residuals = problem.residuals(points.x, points.states)
        normal = np.zeros((len(columns), len(columns)))
        jacobian, relative = np.zeros((2, len(columns), residuals.shape[1]))
        in_mean = np.zeros(len(columns), bool)
        for x, states, base in zip(points.x, points.states, residuals, strict=True):
            trials = np.vstack([x, x + 1e-4 * np.diag(spread)[columns]])
            means, noises = problem.observe(trials, np.tile(states, (len(trials), 1)))
            change = problem.noise.residuals(means, noises)[1:] - base
            own = np.nan_to_num(change * problem.incidence.T[columns]) / (
                1e-4 * spread[columns, None]
            )
            in_mean |= (means[1:] != means[0]).any(axis=1)
            normal += own @ own.T / len(points)
            jacobian += own / len(points)
            relative -= np.nan_to_num(own / base, posinf=0, neginf=0) / len(points)

        fitted, scaled = columns[in_mean], (draws - centre) / spread
        slope = np.linalg.lstsq(scaled[:, problem.dynamic], scaled[:, fitted])[0]
        slope *= spread[fitted] / spread[problem.dynamic, None]
        # Their own spread restrains the parameters that the data hold on one side only.
        inverse = covariance(beta * normal[np.ix_(in_mean, in_mean)], spread[fitted])
        in_noise = ~in_mean & relative.any(axis=1)
        averages = np.abs(relative[in_noise]) / np.abs(relative[in_noise]).sum(axis=1)[:, None]
        # A parameter that makes up a small part of its noise would be thrown far.
        elasticities = np.vecdot(averages, relative[in_noise])
        whole = np.abs(problem.space.stretch(centre) / problem.space.to_linear(centre))
        slow = np.abs(elasticities) < 0.4 * whole[columns[in_noise]]
        return cls(
            centre,
            fitted,
            slope,
            residuals.mean(axis=0),
            -beta * jacobian[in_mean].T @ inverse,
            (draws.min(axis=0)[fitted], draws.max(axis=0)[fitted]),
            columns[in_noise][~slow],
            averages[~slow].T,
            elasticities[~slow],
        )

    def __call__(self, problem: Any, dynamic: Floats, states: Floats) -> Floats:
        """Whole points, for these dynamic parameters and their states."""
        x, fitted = np.tile(self.centre, (len(dynamic), 1)), self.fitted
        x[:, problem.dynamic] = dynamic
        guess = self.centre[fitted] + (dynamic - self.centre[problem.dynamic]) @ self.slope
        x[:, fitted] = guess.clip(*self.limits)
        step = (_residuals(problem, x, states) - self.typical_residuals) @ self.gain
        x[:, fitted] = (x[:, fitted] + step).clip(*self.limits)
        # The floor is for a noise parameter whose few measurements can be met exactly.
        size = _residuals(problem, x, states) ** 2 @ self.averages + 1e-3
        x[:, self.noisy] += 0.5 * np.log(size) / self.elasticities
        return x.clip(problem.space.lower, problem.space.upper)


def _residuals(problem: Any, x: Floats, states: Floats) -> Floats:
    residuals = problem.residuals(x, states)
    return np.where(np.abs(residuals) < 1e100, residuals, 0)
