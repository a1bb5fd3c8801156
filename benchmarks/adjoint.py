"""What an adjoint gradient could save: AMICI's, in pyPESTO, against our forward one.

python -m benchmarks.adjoint [FIRST_AUTHOR ...]

The peer has loose tolerances here, and its error is against our gradient.
"""

import sys
import time

from amici.sim.sundials import SensitivityMethod
from numpy.linalg import norm
from threadpoolctl import threadpool_limits

import odebayes as ob
from benchmarks.evaluation import near_nominal
from benchmarks.peer import peer_point, peer_problem, published, solvers_of

LARGEST = ("Bachmann", "Lucarelli", "Alkan", "Isensee", "Raimundez", "Lang", "Chen")


def timed(function, x):
    began = time.process_time()
    return function(x), time.process_time() - began


def measure(author):
    problem = ob.load(published(author)).for_gradients()
    peer = peer_problem(published(author), rtol=1e-6, atol=1e-8)
    for solver in solvers_of(peer):
        solver.set_sensitivity_method(SensitivityMethod.adjoint)
        solver.set_relative_tolerance_quadratures(1e-6)
        solver.set_absolute_tolerance_quadratures(1e-6)
    x = near_nominal(problem, 0.01, 1)[0]
    # Derives the observables' formulas.
    problem.linearize(x, problem.solve(x))
    ours, forward = timed(problem.gradient, x)
    theirs, adjoint = timed(peer.objective.get_grad, peer_point(peer, problem, x))
    ours = peer_point(peer, problem, ours - problem.space.penalty_derivatives(x)[0])
    error = norm(ours + theirs) / norm(ours)
    print(f"{author}: forward {forward:.3g} s, adjoint {adjoint:.3g} s, apart by {error:.0e}")


if __name__ == "__main__":
    with threadpool_limits(1):
        for name in sys.argv[1:] or LARGEST:
            measure(name)
