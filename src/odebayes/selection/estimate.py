"""What every evidence estimator returns."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from odebayes.arrays import Floats
from odebayes.selection.options import METHODS


@dataclass(frozen=True, eq=False)
class Integrand:
    """The expected log likelihood by temperature. `stepped` marks the rungs from which a
    stepping stone, and not quadrature, leads to the next."""

    temperature: Floats
    mean: Floats
    std_error: Floats
    draws: Floats
    stepped: Floats


@dataclass(frozen=True, eq=False)
class Estimate:
    """A natural log evidence. `method` is the estimator that gave it, never "auto".

    `doubts` are the reasons not to believe it, and `notes` what else a reader should know.
    `log_weights` are the importance weights, over the evidence, at up to 2,000 quantiles, and
    `trace` has rows of draws, estimate and standard error as those weights accumulate.
    """

    method: str
    log_evidence: float
    monte_carlo_error: float
    quadrature_error: float = 0.0
    doubts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    tail_shape: float = math.nan
    evaluations: int = 0
    failures: int = 0
    integrand: Integrand | None = None
    log_weights: Floats | None = None
    trace: Floats | None = None

    @property
    def std_error(self) -> float:
        """Monte Carlo and quadrature error together. NaN for Laplace's approximation."""
        return math.hypot(self.monte_carlo_error, self.quadrature_error)

    @property
    def reliable(self) -> bool:
        return not self.doubts

    def doubted(self, doubt: str) -> Self:
        return replace(self, doubts=(*self.doubts, doubt))

    def meets(self, std_error: float) -> bool:
        return self.reliable and self.std_error <= std_error

    @property
    def verdict(self) -> str:
        error = f" ± {self.std_error:.2g}" if math.isfinite(self.std_error) else ""
        value = f"{self.log_evidence:.3f}{error}, by {METHODS[self.method]}."
        if self.reliable:
            return " ".join([f"The log evidence is {value}", *self.notes])
        return " ".join([f"An unreliable log evidence of {value}", *self.doubts, *self.notes])


def error_of_sum(std_errors: list[float], quadrature_errors: list[float]) -> float:
    """Monte Carlo errors are independent. But a quadrature rule errs alike on like problems, and
    the log of an unbiased estimate is too low by half its variance."""
    variance = np.sum(np.square(std_errors)) - np.sum(np.square(quadrature_errors))
    return float(np.sqrt(variance + (np.sum(quadrature_errors) + variance / 2) ** 2))
