"""A plain Python log density, dressed as a problem so that every sampler takes it."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.problem.priors import ONE_SIGMA
from odebayes.sampling.coordinates import Coordinates


class Box:
    """A prior that is uniform between bounds, and flat with height 1 where a bound is infinite."""

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self.lower, self.upper = np.array(np.broadcast_arrays(lower, upper), float).reshape(2, -1)
        if not np.all(self.lower < self.upper):
            raise OdeBayesError("Each lower bound must be below its upper bound.")
        self.improper = np.isinf(self.upper - self.lower)
        self.scales = ("lin",) * len(self.lower)
        self._height = -np.log(np.where(self.improper, 1.0, self.upper - self.lower))
        with np.errstate(invalid="ignore"):
            self.prior_range = self.prior_quantile(ONE_SIGMA)

    def log_prior_terms(self, x: Floats) -> Floats:
        return np.where((x >= self.lower) & (x <= self.upper), self._height, -np.inf)

    def log_prior(self, x: Floats) -> Floats:
        return self.log_prior_terms(x).sum(axis=-1)

    def prior_quantile(self, u: Floats) -> Floats:
        return self.lower + u * (self.upper - self.lower)

    def to_linear(self, x: Floats) -> Floats:
        return x


class Density:
    """`function(x)` in the role of the log likelihood, with `space` as the prior.

    A `vectorized` function takes (n, d) and returns (n,); any other takes one point.
    """

    cost = 20.0  # Microseconds; a guess, which only sizes tasks.

    def __init__(
        self,
        function: Callable[[Floats], Any],
        space: Any,
        *,
        names: Sequence[str] | None = None,
        vectorized: bool = False,
    ) -> None:
        size = len(space.lower)
        self.function = function
        self.space = space
        self.vectorized = vectorized
        self.name = getattr(function, "__name__", "a density")
        self.parameter_ids = [f"x{i}" for i in range(size)] if names is None else list(names)
        if len(set(self.parameter_ids)) != size:
            raise OdeBayesError(f"Give {size} distinct names, one for each parameter.")
        self.dynamic = np.ones(size, bool)

    @cached_property
    def fingerprint(self) -> str:
        """Tells a run directory when the function has been edited."""
        lower, upper = self.space.lower, self.space.upper
        x = Coordinates(lower, upper).bound(np.random.default_rng(0).normal(size=(16, len(lower))))
        facts = np.c_[x, self.solve(x), self.space.log_prior(x)]
        return hashlib.sha256(repr(self.parameter_ids).encode() + facts.tobytes()).hexdigest()

    def solve(self, x: Floats) -> Floats:
        values = self.function(x) if self.vectorized else [self.function(point) for point in x]
        return np.asarray(values, float).reshape(len(x), 1)

    def log_likelihood_terms(self, x: Floats, states: Floats) -> Floats:
        return states
