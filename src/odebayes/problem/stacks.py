"""Problems that differ only in their times, measurements and other numbers, as one array."""

from collections.abc import Iterator, Sequence

import numpy as np

from odebayes.arrays import Floats, Indices, Mask
from odebayes.problem.noise import Noise
from odebayes.problem.problem import Problem
from odebayes.problem.space import quietly

# Measurements times points in one pass, so that its arrays stay in the processor's cache.
_PASS_CELLS = 40_000
# Of a large step. An exact solve has no noise that so short a difference would magnify.
_DIFFERENCE = 1e-7


class Stack:
    """Row i of a batch `x` is a point of the problem `owners[i]`. They have one `layout`.

    Its values are the same to the last bit whichever other rows and problems there are.
    """

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems, self.space = problems, problems[0].space

    def log_likelihood(self, x: Floats, owners: Indices) -> tuple[Floats, Mask]:
        """Each point's value, and whether the solver failed there."""
        values, failed = np.empty(len(x)), np.empty(len(x), dtype=bool)
        for rows in self._passes(len(x), 1):
            problem = Problem.stacked(*self._among(owners[rows]))
            states = problem.solve(x[rows])
            values[rows] = _total(problem.log_likelihood_terms(x[rows], states))
            failed[rows] = np.isnan(states).any(axis=1)
        return values, failed

    @quietly
    def linearize(self, x: Floats, owners: Indices) -> tuple[Floats, Floats, Floats]:
        """`Problem.linearize` at each point, by differences: values, gradients and matrices."""
        parts = [
            self._linearize(x[rows], owners[rows]) for rows in self._passes(len(x), 1 + x.shape[1])
        ]
        values, gradients, matrices = map(np.concatenate, zip(*parts, strict=True))
        return values, gradients, matrices

    def _linearize(self, x: Floats, owners: Indices) -> tuple[Floats, Floats, Floats]:
        count, size = x.shape
        steps = _DIFFERENCE * self.space.large_step(x)
        steps = np.where(x + steps < self.space.upper, steps, -steps)
        probes = (x[:, None] + steps[:, None] * np.eye(1 + size, size, -1)).reshape(-1, size)
        problems, owners = self._among(owners)
        problem = Problem.stacked(problems, owners.repeat(1 + size))
        outputs = np.hstack(problem.observe(probes, problem.solve(probes)))
        outputs = np.ascontiguousarray(outputs).reshape(count, 1 + size, -1)
        jacobians = (outputs[:, 1:] - outputs[:, :1]) / steps[..., None]

        noise = Noise.stacked([problem.noise for problem in problems], owners)
        mean, spread = np.hsplit(outputs[:, 0], 2)
        scores = noise.scores(mean, spread, expected=False)
        slopes, curvatures = np.hstack(scores[:2])[:, None], np.hstack(scores[2:])[:, None]
        values = _total(noise.log_density(mean, spread))
        weighted = np.ascontiguousarray(jacobians * curvatures)
        return values, _total(jacobians * slopes), weighted @ jacobians.mT

    def _among(self, owners: Indices) -> tuple[Sequence[Problem], Indices]:
        return self.problems[owners.min() : owners.max() + 1], owners - owners.min()

    def _passes(self, count: int, probes: int) -> Iterator[slice]:
        rows = max(1, _PASS_CELLS // (probes * len(self.problems[0].observed)))
        return (slice(first, first + rows) for first in range(0, count, rows))


def _total(terms: Floats) -> Floats:
    """The order of a sum follows the layout in memory, which would follow the batch's size."""
    return np.ascontiguousarray(terms).sum(axis=-1)
