"""A sampling run: warm up, then draw until the diagnostics pass or the budget ends."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.errors import OdeBayesError
from odebayes.sampling.batches import Batches, Trace
from odebayes.sampling.copula import PRE_RUN
from odebayes.sampling.diagnostics import (
    LEAST_DRAWS,
    LEAST_ESS,
    Diagnostics,
    burn_in,
    diagnose,
    smallest_bulk_size,
)
from odebayes.sampling.metropolis import TUNING_STEPS
from odebayes.sampling.modes import find_modes
from odebayes.sampling.named import MEMBERS, named_sampler
from odebayes.sampling.options import SampleOptions
from odebayes.sampling.seeds import Candidates, Seeds, find_seeds
from odebayes.sampling.target import Target
from odebayes.sampling.warmup import Warmup, have_met
from odebayes.tasks import Runner

ESS_PER_CHAIN = 50  # About what it takes for R-hat to fall to 1.02.
LONGEST_BURN_IN = 10_000  # Of a named sampler that is asked for a number of draws.
MOST_STORED_DRAWS = 4000  # Per chain; longer runs are thinned.
# Draws that cost less than this much time are taken even if fewer would pass.
SPARE_DRAWS, SPARE_MICROSECONDS = 12_000, 2e6


@dataclass(frozen=True, eq=False)
class Draws:
    """The draws after warm-up as (chain, draw, ...), on the estimation scale.

    `labels` gives each draw's mode, the heaviest being 0. `solves` includes the warm-up, and
    Jacobians at their cost. `burn_in` counts each chain's discarded steps, and `thin` its steps
    per draw. `crossed` is False if some chain (for PHS, some trajectory) stayed in one mode.
    """

    x: Floats
    log_likelihood: Floats
    log_prior: Floats
    labels: Indices
    mode_errors: Floats
    crossed: bool
    diagnostics: Diagnostics
    options: SampleOptions
    solves: int
    failed_share: float
    acceptance: float
    burn_in: int
    thin: int

    @property
    def converged(self) -> bool:
        return bool(self.diagnostics.passed.all()) and self.crossed


def run(
    target: Target, options: SampleOptions, starts: Floats, runner: Runner, heading: str = ""
) -> Draws:
    """Samples from those of `starts`, (n, d), that could hold mass. `heading` is for progress."""
    improper = np.asarray(target.problem.space.improper)
    if options.beta == 0 and improper.any():
        raise OdeBayesError("At beta = 0 every parameter needs finite bounds or a prior.")
    batches = Batches(target, runner, options.seed, standing=(0, options.ess), heading=heading)
    batches.show_progress()
    (seeds,) = batches.compute(find_seeds, [Candidates(starts, options.beta, batches.stream())])
    if options.method == "auto":
        warmup = Warmup(batches, seeds, options.beta, options.chain_count)
        trace = warmup.round(2000 * starts.shape[1], options.budget / 4)
    else:
        warmup, trace = None, _start_named(batches, seeds, options)
    trace, thin, diagnostics = _until_done(batches, options, trace, warmup)

    diagnostics = diagnostics or diagnose(trace.x, trace.trajectories)
    modes = find_modes(trace, options.beta, diagnostics.ess_bulk)
    tally = batches.tally
    return Draws(
        trace.x,
        trace.log_likelihood,
        trace.log_prior,
        modes.labels,
        modes.errors,
        modes.crossed,
        diagnostics,
        options,
        solves=round(tally.solves),
        failed_share=tally.failures / max(tally.proposed, tally.solves),
        acceptance=tally.accepted / tally.proposed,
        burn_in=batches.steps - len(trace) * thin,
        thin=thin,
    )


def _start_named(batches: Batches, seeds: Seeds, options: SampleOptions) -> Trace:
    """Chains go to the seeds in turn, and their first steps, which tune them, are dropped."""
    count, members = options.chain_count, MEMBERS[options.method]
    if options.chains is None:
        count = max(count, -(-len(seeds.points) // members))
    for chains in batches.split(count):
        own = chains % len(seeds.points)
        others = np.roll(np.arange(len(seeds.points)), -count - chains[0] * (members - 1))
        beta = np.full(len(own), options.beta)
        batches.samplers.append(
            named_sampler(
                options.method,
                seeds.points[own],
                beta,
                seeds.covariances[own],
                seeds.points[others],
            )
        )
    affordable = max(2 * LEAST_DRAWS, options.budget // batches.width)
    tuning = max(PRE_RUN * (options.method == "copula"), 2 * TUNING_STEPS)
    batches.advance(1, min(tuning, affordable // 2))
    return batches.advance(LEAST_DRAWS if options.draws else min(500, affordable // 2))


def _until_done(
    batches: Batches, options: SampleOptions, trace: Trace, warmup: Warmup | None
) -> tuple[Trace, int, Diagnostics | None]:
    """Lengthens `trace`, or starts it afresh with a better kernel while that promises to pay."""
    thin, cost = 1, batches.target.problem.cost
    while warmup or not options.draws:
        kept = trace if warmup else trace[burn_in(_watched(trace)) :]
        chains, spent = len(trace.x), batches.tally.solves
        ess = smallest_bulk_size(_watched(kept))
        usual = max(LEAST_ESS, ESS_PER_CHAIN * chains)
        aim = max(options.ess, usual)
        batches.standing = ess, aim
        batches.show_progress()
        # No step depends on the size that is asked for, so asking for more extends a saved run.
        to_go = len(kept) * (usual / ess - 1)
        solves_per_draw = thin * batches.width

        if warmup and spent < options.budget / 2:
            surplus = chains > options.chain_count and have_met(trace)
            if warmup.is_young or surplus or to_go * solves_per_draw > 1.5 * spent:
                warmup.remember(trace)
                if warmup.rounds >= 3 and ess < 1.5 * chains:
                    to_go = np.inf  # Chains that have not mixed at all tell nothing of the time.
                trace = warmup.round(to_go * solves_per_draw, (options.budget - spent) / 3)
                thin = 1
                continue
        if options.draws:
            break
        spare = min(SPARE_DRAWS, SPARE_MICROSECONDS / cost) // solves_per_draw - len(trace)
        affordable = (options.budget - spent) // solves_per_draw
        if affordable < 1:
            return kept, thin, None
        if spare <= 0 and ess >= 0.8 * aim:
            diagnostics = diagnose(kept.x, kept.trajectories)
            enough = diagnostics.passed.all() and diagnostics.ess_bulk.min() >= options.ess
            if enough and find_modes(kept, options.beta, diagnostics.ess_bulk).crossed:
                return kept, thin, diagnostics
        more = max(spare, np.clip(1.1 * to_go, len(trace) / 5, len(trace)))
        trace = Trace.join([trace, batches.advance(int(min(more, affordable)), thin)], axis=1)
        if len(trace) > max(MOST_STORED_DRAWS, 8 * options.ess / chains):
            trace, thin = trace[1 - len(trace) % 2 :: 2], 2 * thin
    assert options.draws
    burn = 0 if warmup else min(options.draws // 2, LONGEST_BURN_IN)
    return _exactly(batches, trace, options.draws, burn), 1, None


def _exactly(batches: Batches, like: Trace, draws: int, burn: int) -> Trace:
    """So many new draws after `burn` steps, in arrays that the runner may keep on disk."""
    allocate = batches.runner.allocate
    arrays: Any = [
        a if a is None else allocate((len(a), draws, *a.shape[2:])) for a in like.arrays()
    ]
    longest, batches.standing = batches.longest_leg(1), None
    for start in range(-burn, draws, longest):
        done = max(start, 0)
        batches.runner.progress(done, draws, f"{done:,} of {draws:,} draws")
        part = batches.advance(min(longest, draws - start))[done - start :]
        for whole, new in zip(arrays, part.arrays(), strict=True):
            if whole is not None:
                whole[:, done : done + len(part)] = new
    return Trace(*arrays)


def _watched(trace: Trace) -> Floats:
    return trace.x if trace.trajectories is None else trace.trajectories
