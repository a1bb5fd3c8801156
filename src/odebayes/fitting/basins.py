"""Where a descent ended, and whether two descents ended in the same place."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from odebayes.arrays import Floats
from odebayes.fitting.local import LocalResult
from odebayes.fitting.objective import Point

if TYPE_CHECKING:
    from odebayes.problem.space import ParameterSpace

# Objectives this close count as the same level.
SAME_LEVEL = 0.05
# In large steps. A parameter with more spread than this may wander along a ridge.
_DETERMINED = 0.5
_WIDEST = 3.0
_APART = 4.0


@dataclass(frozen=True, eq=False)
class Basin:
    x: Floats
    objective: float
    log_likelihood: float
    # Each parameter's standard error there; inf unless the parameter is determined.
    spread: Floats

    @staticmethod
    def of(space: "ParameterSpace", result: LocalResult, values: Point | None = None) -> "Basin":
        spread, source = relative_spread(space, result), values or result
        spread = np.where(spread < _DETERMINED, spread * space.large_step(result.x), np.inf)
        return Basin(result.x, float(source.objective), source.log_likelihood, spread)

    def overlaps(self, other: "Basin") -> bool:
        """They differ only in what is undetermined at both."""
        return bool(
            (np.abs(self.x - other.x) <= _APART * np.minimum(self.spread, other.spread)).all()
        )


def relative_spread(space: "ParameterSpace", result: LocalResult) -> Floats:
    """Standard errors from the curvature, in large steps, and at most a few of them."""
    unit = space.large_step(result.x)
    hessian = np.nan_to_num(result.hessian * unit * unit[:, None], posinf=0.0, neginf=0.0)
    hessian += np.eye(len(unit)) / _WIDEST**2
    # Curvatures can be twenty decades apart; their correlations are better behaved.
    scale = np.sqrt(np.diag(hessian))
    correlations = hessian / scale / scale[:, None] + 1e-13 * np.eye(len(unit))
    return np.sqrt(np.abs(np.diag(np.linalg.inv(correlations)))) / scale
