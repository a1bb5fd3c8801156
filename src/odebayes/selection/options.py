"""What can be asked of an evidence estimator."""

import math
from dataclasses import dataclass
from numbers import Real

from odebayes.errors import OdeBayesError, did_you_mean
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
        for kind, known in (("method", [*METHODS]), ("sampler", ["auto", *MEMBERS])):
            if (name := getattr(self, kind)) not in known:
                raise OdeBayesError(
                    f"The evidence has no {kind} {name!r}.{did_you_mean(str(name), known)} "
                    f"Choose one of {', '.join(known)}."
                )
        if not (isinstance(self.std_error, Real) and 0 < self.std_error < math.inf):
            raise OdeBayesError(f"std_error is {self.std_error!r}. Ask for a number above zero.")
        if not (isinstance(self.power, Real) and 1 <= self.power < math.inf):
            raise OdeBayesError(f"power is {self.power!r}. Give a number of at least 1.")
        for name, least in (("budget", 1), ("rungs", 2), ("seed", 0)):
            value = getattr(self, name)
            whole = isinstance(value, Real) and value % 1 == 0 and not value < least
            if not whole and (name, value) != ("budget", None):
                raise OdeBayesError(
                    f"{name} is {value!r}. Give a whole number of at least {least}."
                )
            if whole:
                object.__setattr__(self, name, int(value))  # A budget is often written 1e6.
