"""A posterior that is a product of independent ones, which are sampled apart and then joined.

A move of all of them at once would be accepted only when each one's part happened to be good.
"""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.batches import Trace
from odebayes.sampling.diagnostics import Diagnostics
from odebayes.sampling.modes import find_modes
from odebayes.sampling.options import SampleOptions
from odebayes.sampling.run import Draws, run
from odebayes.sampling.target import Target
from odebayes.tasks import Runner, generator


def run_apart(
    factors: Sequence[Any], ids: list[str], options: SampleOptions, starts: Floats, runner: Runner
) -> Draws:
    """`starts` and the draws have the columns `ids`, each of which is in one of the `factors`."""
    columns, seeds = columns_and_seeds(factors, ids, generator(options.seed, 2))
    parts: list[Draws] = []
    for factor, own, seed in zip(factors, columns, seeds, strict=True):
        target = Target(factor.tuned_at(starts[0, own]))
        heading = f"part {len(parts) + 1} of {len(factors)}, "
        parts.append(run(target, replace(options, seed=seed), starts[:, own], runner, heading))
    trace, order = _joined(parts, columns, runner), np.argsort(np.concatenate(columns))
    diagnostics = Diagnostics(
        *(
            np.concatenate([getattr(part.diagnostics, field.name) for part in parts])[order]
            for field in fields(Diagnostics)
        )
    )
    modes = find_modes(trace, options.beta, diagnostics.ess_bulk)
    # A factor's solve is only a share of one of the whole problem.
    costs = [factor.cost for factor in factors]
    longest = max(parts, key=lambda part: part.x.shape[1])
    return replace(
        longest,
        x=trace.x,
        log_likelihood=trace.log_likelihood,
        log_prior=trace.log_prior,
        labels=modes.labels,
        mode_errors=modes.errors,
        crossed=all(part.crossed for part in parts),
        diagnostics=diagnostics,
        options=options,
        solves=round(np.average([part.solves for part in parts], weights=costs)),
        failed_share=max(part.failed_share for part in parts),
        acceptance=float(np.mean([part.acceptance for part in parts])),
    )


def columns_and_seeds(
    factors: Sequence[Any], ids: list[str], rng: np.random.Generator
) -> tuple[list[list[int]], list[int]]:
    """Each factor's places among `ids`, and a seed of its own: one for all would correlate them."""
    columns = [[ids.index(name) for name in factor.parameter_ids] for factor in factors]
    return columns, rng.integers(2**48, size=len(factors)).tolist()


def _joined(parts: list[Draws], columns: list[list[int]], runner: Runner) -> Trace:
    """A factor that needed fewer draws or chains repeats its own evenly."""
    chains, draws = np.max([part.log_prior.shape for part in parts], axis=0).tolist()
    x = runner.allocate((chains, draws, sum(map(len, columns))))
    log_likelihood, log_prior = np.zeros((2, chains, draws))
    for part, own in zip(parts, columns, strict=True):
        steps = np.arange(draws) * part.x.shape[1] // draws
        for chain in range(chains):
            source = chain % len(part.x), steps
            x[chain][:, own] = part.x[source]
            log_likelihood[chain] += part.log_likelihood[source]
            log_prior[chain] += part.log_prior[source]
    return Trace(x, log_likelihood, log_prior, None)
