"""The time to a log evidence with a standard error of 0.05, against pyPESTO's two routes.

python -m benchmarks.evidence [--cap SECONDS] [zirconium-hmgu] [Boehm]

All figures are CPU time on one core. Ours include the fit, which the peer's tempering gets for
free. Each peer is stopped after 11 times our time, or at the cap if that is sooner.
"""

import argparse
import time
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

import odebayes as ob
from benchmarks.groups import in_pypesto
from benchmarks.peer import peer_point, published

STD_ERROR = 0.05
TEMPERATURES = 20
PATIENCE = 11


def nested_sampling(peer, problem, fit, cap):
    """dynesty's defaults. Its error is sqrt(H / n) with n live points, and it needs n H of them."""
    from pypesto.sample import DynestySampler

    sampler = DynestySampler(
        {"rstate": np.random.default_rng(0)},
        dynamic=False,
        objective_type="negloglike",
        prior_transform=lambda u: peer_point(peer, problem, problem.space.prior_quantile(u)),
    )
    began = time.process_time()
    sampler.initialize(peer)
    for _ in sampler.sampler.sample():
        if capped := time.process_time() - began > cap:
            break
    seconds, calls = time.process_time() - began, sampler.sampler.ncall
    best = sampler.sampler.live_logl.max()
    sampler.sampler.add_final_live(print_progress=False)
    found = sampler.sampler.results
    print(
        f"  dynesty, {'stopped' if capped else 'finished'} after {seconds:.0f} s and {calls:,} "
        f"evaluations: {found.logz[-1]:.2f} ± {found.logzerr[-1]:.2f}; its best log likelihood "
        f"is {best:.1f}, the fit's {fit.log_likelihood:.1f}"
    )
    return seconds / calls


def tempering(peer, problem, fit, cap):
    """Stepping stones over the later half of adaptive Metropolis chains. It states no error."""
    import pypesto
    from pypesto.objective import AggregatedObjective, NegLogPriors
    from pypesto.sample import AdaptiveMetropolisSampler, ParallelTemperingSampler
    from scipy.special import logsumexp

    names = list(peer.get_reduced_vector(peer.x_names))
    order = [names.index(name) for name in problem.parameter_ids]
    prior = NegLogPriors([pypesto.Objective(lambda x: -problem.log_prior(x[order]))])
    posterior = AggregatedObjective([pypesto.Objective(peer.objective), prior])
    whole = pypesto.Problem(posterior, peer.lb, peer.ub, x_priors_defs=prior)
    options = {"show_progress": False, "warm_start_parallel_chains": 1.0}
    sampler = ParallelTemperingSampler(
        AdaptiveMetropolisSampler(), n_chains=TEMPERATURES, options=options
    )
    np.random.seed(0)  # noqa: NPY002 - the peer draws from NumPy's shared stream
    sampler.initialize(whole, peer_point(peer, problem, fit.x))
    began = time.process_time()
    while time.process_time() - began < cap:
        sampler.sample(20)
    found = sampler.get_samples()
    values = (found.trace_neglogprior - found.trace_neglogpost)[1:]
    later = values[:, values.shape[1] // 2 :]
    value = logsumexp(-np.diff(found.betas)[:, None] * later, axis=1, b=1 / later.shape[1]).sum()
    print(
        f"  tempering, stopped after {time.process_time() - began:.0f} s and "
        f"{values.shape[1]:,} steps at {TEMPERATURES} temperatures: {value:.2f}"
    )


def race(name, cap):
    problem = ob.load(name if name.islower() else published(name))
    problem.gradient(problem.nominal)  # Compiles, which is not timed on either side.
    began = time.process_time()
    fit = ob.fit(problem, workers=1)
    fitted = time.process_time()
    result = ob.evidence(problem, fit, std_error=STD_ERROR, workers=1)
    ours = time.process_time() - began
    print(
        f"{name}: {ours:.1f} s, of which the fit {fitted - began:.1f} s; "
        f"{result.evaluations:,} evaluations. {result.verdict}"
    )
    cap = min(cap, PATIENCE * ours)
    with in_pypesto(problem, name) as peer, warnings.catch_warnings(action="ignore"):
        per_call = nested_sampling(peer, problem, fit, cap)
        tempering(peer, problem, fit, cap)
    # The posterior's mean log likelihood is about half a unit a parameter below the best.
    information = result.max_log_likelihood - len(problem.space) / 2 - result.log_evidence
    least = (information / STD_ERROR) ** 2 * per_call
    print(
        f"  Projected: with H = {information:.0f}, dynesty needs {least:,.0f} s or "
        f"{least / ours:.0f} times ours for this error, even if it never rejects a point."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=["zirconium-hmgu", "Boehm"])
    parser.add_argument("--cap", type=float, default=np.inf)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for name in arguments.problems:
            race(name, arguments.cap)
