"""Intervals and sentences that describe a sample."""

from collections.abc import Sequence

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.diagnostics import LEAST_ESS, LEAST_TAIL_ESS, MOST_RHAT
from odebayes.sampling.modes import MOST_MODES
from odebayes.sampling.run import Draws
from odebayes.wording import listing

NOTABLE_FAILURES = 0.01
MOST_NAMED = 8


def highest_density(values: Floats, level: float) -> tuple[float, float]:
    """The shortest interval that holds `level` of the draws."""
    ordered = np.sort(values, axis=None)
    span = int(level * len(ordered))
    start = (ordered[span:] - ordered[: len(ordered) - span]).argmin()
    return ordered[start], ordered[start + span]


def mode_weights(draws: Draws) -> Floats:
    return np.bincount(draws.labels.ravel()) / draws.labels.size


def verdict(draws: Draws, names: Sequence[str]) -> str:
    checks, weights = draws.diagnostics, mode_weights(draws)
    figures = (
        f"the smallest effective sample size is {checks.ess_bulk.min():,.0f} and the largest "
        f"R-hat {checks.r_hat.max():.3f}, after {draws.solves:,} solves"
    )
    if draws.converged:
        sentences = [f"Converged: {figures}."]
        if len(weights) > 1:
            shares = zip(100 * weights, 100 * draws.mode_errors, strict=True)
            listed = ", ".join(f"{weight:.1f} ± {error:.1f}%" for weight, error in shares)
            count = f"{'at least ' * (len(weights) >= MOST_MODES)}{len(weights)}"
            sentences.append(f"There are {count} modes, which hold {listed} of the mass.")
    else:
        sentences = _objections(draws, names, figures)
    if draws.failed_share >= NOTABLE_FAILURES:
        sentences.append(
            f"The solver failed on {draws.failed_share:.1%} of the proposals, and such points "
            "count as impossible."
        )
    if draws.options.beta != 1:
        sentences.append(f"This is the power posterior at beta = {draws.options.beta:g}.")
    return " ".join(sentences)


def _objections(draws: Draws, names: Sequence[str], figures: str) -> list[str]:
    checks, options = draws.diagnostics, draws.options
    failing = [names[i] for i in np.argsort(checks.ess_bulk) if not checks.passed[i]]
    where = f" in {listing(failing, most=MOST_NAMED)}" if failing else ""
    sentences = [f"Not converged{where}: {figures}."]
    if failing:
        sentences.append(
            f"Every parameter needs an effective sample size of {LEAST_ESS} ({LEAST_TAIL_ESS} in "
            f"the tails) and an R-hat of at most {MOST_RHAT}."
        )
    if not draws.crossed:
        sentences.append(
            "Some chains never crossed between the modes, so the modes' weights only reflect where "
            "the chains started."
        )
    if options.method in ("phs", "amphs"):
        sentences.append(
            "The states were followed through the swaps, since a mother chain can look well mixed "
            "when they are not."
        )
    remedy = "Ask for more draws" if options.draws else "Run it again with a larger --budget"
    return [*sentences, remedy + ("." if options.method == "auto" else ', or use method "auto".')]
