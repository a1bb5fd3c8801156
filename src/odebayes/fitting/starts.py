"""Starting points, in Latin hypercubes of a fixed size so that more starts extend fewer."""

from typing import TYPE_CHECKING

import numpy as np

from odebayes.arrays import Floats
from odebayes.tasks import generator

if TYPE_CHECKING:
    from odebayes.problem.space import ParameterSpace

BLOCK = 10


def latin_hypercube(space: "ParameterSpace", count: int, seed: int) -> Floats:
    blocks = [np.empty((0, len(space)))]
    for block in range(-(-count // BLOCK)):
        rng = generator(seed, 0, block)
        strata = rng.permuted(np.tile(np.arange(BLOCK), (len(space), 1)), axis=1).T
        blocks.append(space.start_quantile((strata + rng.random(strata.shape)) / BLOCK))
    return np.concatenate(blocks)[:count]
