"""The vine-copula independence/random-walk sampler of Schmidl, Czado, Hug and Theis."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri

from odebayes.arrays import Floats, Indices
from odebayes.extras import import_extra
from odebayes.sampling.coordinates import Coordinates
from odebayes.sampling.kernel import Kernel
from odebayes.sampling.metropolis import Metropolis
from odebayes.sampling.mixture import Mixture
from odebayes.sampling.target import Chains

PRE_RUN = 2000
PRE_RUN_THIN = 5
COPULA_SHARE, WALK_SHARE = 0.7, 0.2  # The rest are heavy-tailed independence proposals.
SCORES = np.linspace(-2, 2, 9)
WIDEST_SCORE = 6.0  # pyvinecopulib clips its arguments a little beyond.
KNOT_SCORES = np.r_[-WIDEST_SCORE, SCORES, WIDEST_SCORE]


@dataclass(frozen=True, eq=False)
class Vine:
    """A vine copula, with marginals that are piecewise linear from z to its normal score."""

    heavy: Mixture
    knots: Floats
    description: str

    @classmethod
    def fit(cls, coordinates: Coordinates, x: Floats) -> Self:
        library, z = import_extra("pyvinecopulib"), coordinates.unbound(x)
        spread = z.std(axis=0) + 1e-12
        # The second term keeps the knots apart where the pre-run stood still.
        inner = np.quantile(z, ndtr(SCORES), axis=0) + 0.02 * np.outer(SCORES, spread)
        tail = 1.5 * (WIDEST_SCORE - SCORES[-1]) * spread
        knots = np.vstack([inner[0] - tail, inner, inner[-1] + tail]).T
        controls = library.FitControlsVinecop(
            family_set=library.families.itau, parametric_method="itau", selection_criterion="bic"
        )
        copula = library.Vinecop.from_data(library.to_pseudo_obs(z), controls)
        covariance = np.cov(z.T).reshape(1, len(spread), -1) + np.diag(1e-6 * spread**2)
        heavy = Mixture.of(coordinates, np.ones(1), z.mean(axis=0)[None], covariance)
        return cls(replace(heavy, dof=3.0), knots, copula.to_json())

    @cached_property
    def _copula(self) -> Any:
        return import_extra("pyvinecopulib").Vinecop.from_json(self.description)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        scores = ndtri(self._copula.inverse_rosenblatt(rng.random((count, len(self.knots)))))
        z = [
            np.interp(s, KNOT_SCORES, knots) for s, knots in zip(scores.T, self.knots, strict=True)
        ]
        return self.heavy.coordinates.bound(np.column_stack(z))

    def log_density(self, x: Floats) -> Floats:
        """Up to a constant."""
        coordinates, grid = self.heavy.coordinates, KNOT_SCORES
        z = coordinates.unbound(x)
        piece = ((z[..., None] > self.knots).sum(axis=-1) - 1).clip(0, len(grid) - 2)
        columns = np.arange(z.shape[1])
        slopes = np.diff(grid)[piece] / np.diff(self.knots)[columns, piece]
        scores = grid[piece] + slopes * (z - self.knots[columns, piece])
        marginals = (np.log(slopes) - scores**2 / 2).sum(axis=1) - coordinates.log_jacobian(z)
        inside = (np.abs(scores) < WIDEST_SCORE).all(axis=1)
        return np.where(inside, marginals + self._copula.logpdf(ndtr(scores)), -np.inf)


@dataclass(eq=False)
class Copula(Kernel):
    """A pre-run of `walk`, then proposals from a vine fitted to it, mixed with steps of `walk`.

    Chains at one temperature share a vine, which is fitted once.
    """

    walk: Metropolis
    pre_run: list[Floats]
    vines: list[tuple[Indices, Vine]]
    steps: int = 0

    @classmethod
    def start(cls, walk: Metropolis) -> Self:
        import_extra("pyvinecopulib")  # Better missed now than after the pre-run.
        return cls(walk, [], [])

    def step(self, rng: np.random.Generator, chains: Chains) -> None:
        self.steps += 1
        turn = rng.random()
        if not self.vines or turn < WALK_SHARE:
            self.walk.step(rng, chains)
            if not self.vines:
                self._learn(chains)
            return
        old = chains.points.x
        new, correction = np.empty_like(old), np.empty(len(old))
        for rows, vine in self.vines:
            proposal = vine if turn < WALK_SHARE + COPULA_SHARE else vine.heavy
            new[rows] = proposal.sample(rng, len(rows))
            back, forth = proposal.log_density(np.r_[old[rows], new[rows]]).reshape(2, -1)
            correction[rows] = np.where(forth > -np.inf, back - np.maximum(forth, -1e300), -np.inf)
        chains.propose(rng, new, correction)

    def _learn(self, chains: Chains) -> None:
        if self.steps > PRE_RUN / 4 and self.steps % PRE_RUN_THIN == 0:
            self.pre_run.append(chains.points.x.copy())
        if self.steps < PRE_RUN:
            return
        draws, coordinates = np.array(self.pre_run), Coordinates(*chains.target.support)
        for beta in np.unique(chains.beta):
            rows = np.flatnonzero(chains.beta == beta)
            self.vines.append((rows, Vine.fit(coordinates, np.concatenate(draws[:, rows]))))
        self.pre_run.clear()
