"""What it costs to reach the best known objective, against multistart Fides in pyPESTO.

python -m benchmarks.fitting [--starts 20] [--cap SECONDS] [FIRST_AUTHOR ...]

A start succeeds if it ends within 0.05 of the best known objective. Costs are totals over all
starts, divided by the successes. The peer runs start after start until `cap` CPU seconds are spent.
By default that is `PATIENCE` times our cost of a success, since without a success of the peer's the
ratio is only a lower bound.
"""

import argparse
import resource
import time

import numpy as np
from threadpoolctl import threadpool_limits

import odebayes as ob
from benchmarks.peer import best_known_objectives, peer_problem, published

SUCCESS = 0.05
PATIENCE, LEAST_CAP = 10, 120


def ours(path, best, starts):
    problem = ob.load(path)
    problem.log_likelihood(problem.nominal)  # compiles
    began = time.process_time()
    fit = ob.fit(problem, starts=starts, seed=1, workers=1)
    seconds = time.process_time() - began
    successes = int((fit.objectives <= best + SUCCESS).sum())
    print(
        f"  odebayes: {successes} of {len(fit.starts)} starts succeed; best "
        f"{fit.objective - best:+.3f}; {seconds:.0f} s; "
        f"{fit.starts['jacobians'].sum() / max(successes, 1):.0f} Jacobians a success; "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB at the peak",
        flush=True,
    )
    return seconds, successes


def theirs(path, best, cap):
    import fides
    from pypesto import optimize

    problem, objectives = peer_problem(path), []
    np.random.seed(1)  # noqa: NPY002 - the peer draws from the global stream
    began = time.process_time()
    while (left := cap - (time.process_time() - began)) > 0:
        # Fides' limit is on the clock, so a start that it stops is simply cut short.
        optimizer = optimize.FidesOptimizer(verbose=0, options={fides.Options.MAXTIME: 1.2 * left})
        result = optimize.minimize(problem, optimizer, n_starts=1, progress_bar=False)
        objectives.append(result.optimize_result.fval[0])
    seconds, successes = (
        time.process_time() - began,
        int(np.sum(np.less(objectives, best + SUCCESS))),
    )
    print(
        f"  Fides: {successes} of {len(objectives)} starts succeed; best "
        f"{np.nanmin(objectives) - best:+.3f}; {seconds:.0f} s",
        flush=True,
    )
    return seconds, successes


def main():
    known = best_known_objectives()
    parser = argparse.ArgumentParser()
    parser.add_argument("authors", nargs="*", default=list(known))
    parser.add_argument("--starts", type=int, default=20, help="0 for the default")
    parser.add_argument("--cap", type=float, help="0 leaves the peer out")
    options = parser.parse_args()
    for author in options.authors:
        print(author, flush=True)
        seconds, successes = ours(published(author), known[author], options.starts or None)
        usual = max(PATIENCE * seconds / max(successes, 1), LEAST_CAP)
        if cap := usual if options.cap is None else options.cap:
            peer_seconds, peer_successes = theirs(published(author), known[author], cap)
            if successes:
                ratio = peer_seconds / max(peer_successes, 1) / (seconds / successes)
                print(f"  {'' if peer_successes else 'the cap was hit: at least '}{ratio:.1f}x")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
