"""The samplers that go by a name, set up on a power posterior."""

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.copula import Copula
from odebayes.sampling.hierarchical import Hierarchical
from odebayes.sampling.kernel import Kernel, Sampler
from odebayes.sampling.metropolis import AdaptiveMetropolis, Metropolis
from odebayes.sampling.target import Points
from odebayes.sampling.tempering import Tempering

# How many chains run for each one that is reported.
MEMBERS = {"mh": 1, "am": 1, "phs": 6, "amphs": 6, "copula": 1, "pt": 8}


def named_sampler(
    method: str, points: Points, beta: Floats, covariance: Floats, helpers: Points | None = None
) -> Sampler:
    """`method` with one reported chain at each of `points`, on the power posterior of its `beta`.

    `covariance`, (n, d, d), is a first guess at the posterior's. Chains that only assist start
    with their reported chain, or at the rows of `helpers` in turn.
    """
    count, members = len(points), MEMBERS[method]
    rows = np.repeat(np.arange(count), members)
    points = points[rows]
    if helpers is not None:
        assisting = np.flatnonzero(np.arange(len(rows)) % members)
        points[assisting] = helpers[np.arange(len(assisting)) % len(helpers)]
    kind = Metropolis if method in ("mh", "phs") else AdaptiveMetropolis
    walk = kind.start(points.x, covariance[rows])
    kernel: Kernel = walk
    if method in ("phs", "amphs"):
        if method == "phs":
            walk.stretch[:] = np.tile(np.geomspace(0.25, 2, members), count)
        kernel = Hierarchical(walk, members, np.arange(len(rows)))
    elif method == "pt":
        kernel = Tempering(walk, np.zeros((count, members - 1)))
    elif method == "copula":
        kernel = Copula.start(walk)
    return Sampler(kernel, points, np.array(beta[rows], float))
