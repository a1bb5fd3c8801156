"""Starting points, in Latin hypercubes of a fixed size so that more starts extend fewer."""

from typing import TYPE_CHECKING

import numpy as np

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.tasks import generator

if TYPE_CHECKING:
    from odebayes.problem.space import ParameterSpace

BLOCK = 10


def independent(space: "ParameterSpace", count: int, seed: int) -> Floats:
    return _finite(space, space.start_quantile(generator(seed, 0).random((count, len(space)))))


def latin_hypercube(space: "ParameterSpace", count: int, seed: int) -> Floats:
    blocks = [np.empty((0, len(space)))]
    for block in range(-(-count // BLOCK)):
        rng = generator(seed, 0, block)
        strata = rng.permuted(np.tile(np.arange(BLOCK), (len(space), 1)), axis=1).T
        blocks.append(space.start_quantile((strata + rng.random(strata.shape)) / BLOCK))
    return _finite(space, np.concatenate(blocks)[:count])


SPREADS = {"latin-hypercube": latin_hypercube, "random": independent}


def _finite(space: "ParameterSpace", points: Floats) -> Floats:
    if unbounded := [space.ids[i] for i in np.flatnonzero(~np.isfinite(points).all(axis=0))]:
        raise OdeBayesError(
            f"Starting points cannot be spread over {', '.join(unbounded)}. In the parameter "
            "table, give each finite bounds (above zero on a log scale) or a prior."
        )
    return points
