"""A problem whose sensitivities are forward differences of its solution."""

from copy import copy
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.problem.problem import Problem

# The step that MATLAB's and SciPy's least squares take by default.
_DIFFERENCE = float(np.sqrt(np.finfo(float).eps))


class Differenced(Problem):
    step: float

    @staticmethod
    def of(problem: Problem, step: float = _DIFFERENCE) -> "Differenced":
        twin: Any = object.__new__(Differenced)
        vars(twin).update(vars(copy(problem)), step=step)
        return twin

    def solve_with_sensitivities(self, x: Floats) -> tuple[Floats, Floats]:
        states, moved = self.solve(x), np.flatnonzero(self.dynamic)
        steps = self.step * np.maximum(np.abs(x), self.space.large_step(x))
        steps = np.where(x + steps > self.space.upper, -steps, steps)
        sensitivities = np.zeros((len(states), len(x)))
        differences = self.solve(x + np.diag(steps)[moved]) - states
        sensitivities[:, moved] = differences.T / steps[moved]
        return states, sensitivities
