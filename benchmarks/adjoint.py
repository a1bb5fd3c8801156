"""A gradient by forward sensitivities and by the adjoint, and by AMICI's adjoint in pyPESTO.

python -m benchmarks.adjoint [FIRST_AUTHOR ...]

This is the ground for `adjoint_pays`. The peer has loose tolerances here, and errors are against
our forward gradient.
"""

import sys
import time
from dataclasses import replace

import numpy as np
from amici.sim.sundials import SensitivityMethod
from threadpoolctl import threadpool_limits

import odebayes as ob
from benchmarks.evaluation import near_nominal, relative_errors
from benchmarks.peer import peer_point, peer_problem, published, solvers_of

LARGEST = ("Lucarelli", "Lang", "Chen")


def timed(function, x):
    began = time.process_time()
    return function(x), time.process_time() - began


def peers_gradient(problem, path, x):
    peer = peer_problem(path, rtol=1e-6, atol=1e-8)
    for solver in solvers_of(peer):
        solver.set_sensitivity_method(SensitivityMethod.adjoint)
        solver.set_relative_tolerance_quadratures(1e-6)
        solver.set_absolute_tolerance_quadratures(1e-6)
    theirs, seconds = timed(peer.objective.get_grad, peer_point(peer, problem, x))
    ours = np.argsort(peer_point(peer, problem, np.arange(len(x))))
    return problem.space.penalty_derivatives(x)[0] - theirs[ours], seconds


def measure(author):
    problem = ob.load(published(author)).for_gradients()
    forward, backward = (
        problem.with_accuracy(replace(problem.accuracy, adjoint=adjoint)).gradient
        for adjoint in (False, True)
    )
    x = near_nominal(problem, 0.01, 1)[0]
    # Compiles, and derives the observables' formulas.
    backward(x)
    exact, seconds = timed(forward, x)
    chosen = "the adjoint" if problem.accuracy.adjoint else "forward"
    print(f"{author}, where we choose {chosen}: forward {seconds:.3g} s")
    for name, (gradient, seconds) in {
        "adjoint": timed(backward, x),
        "the peer's adjoint": peers_gradient(problem, published(author), x),
    }.items():
        error = relative_errors(problem, gradient, exact)
        print(f"  {name} {seconds:.3g} s, apart by {error:.0e}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        for name in sys.argv[1:] or LARGEST:
            measure(name)
