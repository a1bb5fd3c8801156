"""What can be asked of an evidence estimator."""

import math
from dataclasses import dataclass
from numbers import Real

from odebayes.arguments import require_choice, require_counts
from odebayes.errors import OdeBayesError
from odebayes.sampling.named import MEMBERS

METHODS = {
    "auto": "the cheapest reliable route",
    "importance": "importance sampling",
    "bridge": "bridge sampling",
    "stepping-stone": "stepping-stone sampling",
    "ti-power-law": "thermodynamic integration on a power-law schedule",
    "ti-friel": "thermodynamic integration by Friel's adaptive trapezoid",
    "ti-simpson": "thermodynamic integration by the adaptive Simpson rule",
    "ti-simpson-power": "thermodynamic integration by the adaptive Simpson rule on a power law",
    "chib": "the method of Chib and Jeliazkov",
    "laplace": "Laplace's approximation",
    "prior-mean": "the prior arithmetic mean",
    "harmonic-mean": "the posterior harmonic mean",
    "stabilised-harmonic-mean": "the stabilised harmonic mean",
}


@dataclass(frozen=True)
class EvidenceOptions:
    """`budget` is in likelihood evaluations. `rungs` and `power` shape temperature schedules."""

    method: str = "auto"
    std_error: float = 0.05
    budget: int | None = None
    sampler: str = "auto"
    rungs: int = 30
    power: float = 5.0
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("evidence method", self.method, METHODS)
        require_choice("sampler", self.sampler, ["auto", *MEMBERS])
        require_counts(self, budget=1, rungs=2, seed=0)
        if not (isinstance(self.std_error, Real) and 0 < self.std_error < math.inf):
            raise OdeBayesError(f"std_error is {self.std_error!r}. Ask for a number above zero.")
        if not (isinstance(self.power, Real) and 1 <= self.power < math.inf):
            raise OdeBayesError(f"power is {self.power!r}. Give a number of at least 1.")
