"""The smallest effective sample size per CPU second, against pyPESTO's samplers, on one core.

python -m benchmarks.sampling [AUTHOR ...] [JAK2]

Both sides start from the published best fit and keep their default settings. Our time includes
the warm-up and the diagnostics. The peer's adaptive Metropolis and adaptive parallel tempering
(four temperatures) each get the steps that a pilot expects to take ODEBAYES_PEER_SECONDS, by
default 60, and the burn-in that serves them best. Their effective size is that of one chain, and
overlooks any region that the chain missed. JAK2 runs two seeds of ours alone.
"""

import os
import sys
import time

import numpy as np
from arviz_stats.base import array_stats
from threadpoolctl import threadpool_limits

import odebayes as ob
from benchmarks.peer import peer_point, peer_problem, published

CAP = float(os.environ.get("ODEBAYES_PEER_SECONDS", 60))
AUTHORS = ("Boehm", "Bertozzi", "Armistead")
TEMPERATURES = 4
PILOT_STEPS = 200


def peer_run(peer, x, tempered, steps):
    """The cold chain, and the CPU seconds that it took."""
    from pypesto import sample

    np.random.seed(1)  # noqa: NPY002 - the peer draws from the global stream
    quiet = {"show_progress": False}
    sampler = sample.AdaptiveMetropolisSampler(quiet)
    if tempered:
        sampler = sample.AdaptiveParallelTemperingSampler(
            sampler, n_chains=TEMPERATURES, options=quiet
        )
    began = time.process_time()
    result = sample.sample(peer, steps, x0=x, sampler=sampler)
    return result.sample_result.trace_x[0], time.process_time() - began


def peer_rate(peer, x, tempered):
    steps = int(PILOT_STEPS * CAP / peer_run(peer, x, tempered, PILOT_STEPS)[1])
    chain, seconds = peer_run(peer, x, tempered, steps)
    size = max(
        min(array_stats.ess(values[None, int(burn * steps) :], method="bulk") for values in chain.T)
        for burn in (0, 0.1, 0.25, 0.5)
    )
    name = "adaptive parallel tempering" if tempered else "adaptive Metropolis"
    print(f"  {name}: {size:.1f} from {steps} steps in {seconds:.0f} s", flush=True)
    return size / seconds


def fitted(author):
    problem = ob.load(published(author))
    return problem, ob.fit(problem, starts=0, guesses=problem.nominal, workers=1)


def ours(problem, fit, seed):
    began = time.process_time()
    posterior = ob.sample(problem, fit, seed=seed, workers=1)
    seconds = time.process_time() - began
    print(f"{problem.name}, seed {seed}, {seconds:.1f} s. {posterior.verdict}", flush=True)
    return posterior.diagnostics.ess_bulk.min() / seconds


def compare(author):
    problem, fit = fitted(author)
    rate = ours(problem, fit, 1)
    peer = peer_problem(published(author))
    x = peer_point(peer, problem, fit.x)
    best = max(peer_rate(peer, x, tempered) for tempered in (False, True))
    print(f"  per second: ours {rate:.1f}, the peer's better {best:.2f}: {rate / best:.0f}x\n")


def jak2():
    problem, fit = fitted("Bachmann")
    for seed in (1, 2):
        ours(problem, fit, seed)


if __name__ == "__main__":
    with threadpool_limits(1):
        for job in sys.argv[1:] or (*AUTHORS, "JAK2"):
            jak2() if job == "JAK2" else compare(job)
