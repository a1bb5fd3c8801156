"""The evidence of a problem that falls into independent parts, as the product of theirs."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from odebayes.fitting.multistart import Multistart
from odebayes.sampling.product import columns_and_seeds
from odebayes.selection.estimate import Estimate, error_of_sum
from odebayes.selection.estimators import run_evidence
from odebayes.selection.maximum import Peak
from odebayes.selection.options import EvidenceOptions
from odebayes.tasks import Runner, generator
from odebayes.wording import listing


def evidence_apart(
    factors: Sequence[Any],
    ids: list[str],
    fit: Multistart,
    options: EvidenceOptions,
    runner: Runner,
) -> tuple[Estimate, Peak | None]:
    """As `run_evidence`. The fit has the columns `ids`, each of which is in one of `factors`."""
    columns, seeds = columns_and_seeds(factors, ids, generator(options.seed, 4))
    # The errors add in squares, and a little is left for the bias of the logs.
    each = options.std_error / math.sqrt(len(factors) * (1 + options.std_error**2))
    parts, drawn = [], []
    for factor, own, seed in zip(factors, columns, seeds, strict=True):
        asked = replace(options, seed=seed, std_error=each)
        part, best = run_evidence(factor.tuned_at(fit.x[own]), fit, asked, runner, columns=own)
        parts.append(part)
        drawn += [best] if best else []
    if len(drawn) < len(factors):
        return _sum(parts), None
    x = np.concatenate([best.x for best in drawn])[np.argsort(np.concatenate(columns))]
    return _sum(parts), Peak(x, sum(best.log_likelihood for best in drawn))


def _sum(parts: list[Estimate]) -> Estimate:
    """It bears the method of the part with the largest error."""
    quadrature = [part.quadrature_error for part in parts]
    error = error_of_sum([part.std_error for part in parts], quadrature)
    notes = _by_part([part.notes for part in parts])
    return Estimate(
        max(parts, key=lambda part: part.std_error).method,
        sum(part.log_evidence for part in parts),
        math.sqrt(max(error**2 - sum(quadrature) ** 2, 0.0)),
        sum(quadrature),
        doubts=_by_part([part.doubts for part in parts]),
        notes=(f"It is the sum over {len(parts)} parts that share no parameter.", *notes),
        evaluations=sum(part.evaluations for part in parts),
        failures=sum(part.failures for part in parts),
    )


def _by_part(remarks: list[tuple[str, ...]]) -> tuple[str, ...]:
    """Each sentence once, after the numbers of the parts that it is about."""
    numbers: dict[str, list[str]] = {}
    for number, sentences in enumerate(remarks, 1):
        for sentence in sentences:
            numbers.setdefault(sentence, []).append(str(number))
    return tuple(f"Part {listing(which)}. {sentence}" for sentence, which in numbers.items())
