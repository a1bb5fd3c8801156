"""What a sampling run is asked for."""

from dataclasses import dataclass
from numbers import Integral, Real

from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.sampling.diagnostics import LEAST_DRAWS, LEAST_ESS
from odebayes.sampling.named import MEMBERS

METHODS = ("auto", *MEMBERS)
BUDGET = 500_000


@dataclass(frozen=True)
class SampleOptions:
    """A run ends once it has converged with a bulk effective sample size of `ess`, or after about
    `budget` solves. With `draws`, it ends after that many per chain instead."""

    method: str = "auto"
    seed: int = 0
    chains: int | None = None
    ess: float = LEAST_ESS
    budget: int = BUDGET
    draws: int | None = None
    beta: float = 1.0

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise OdeBayesError(
                f"There is no sampler {self.method!r}.{did_you_mean(str(self.method), METHODS)} "
                f"The samplers are {', '.join(METHODS)}."
            )
        for name, least in (("seed", 0), ("chains", 2), ("budget", 1), ("draws", LEAST_DRAWS)):
            value = getattr(self, name)
            if value is None and name in ("chains", "draws"):
                continue
            if not (isinstance(value, Integral) and int(value) >= least):
                raise OdeBayesError(
                    f"{name} must be a whole number of at least {least}, not {value!r}."
                )
        if not (isinstance(self.ess, Real) and LEAST_ESS <= self.ess < float("inf")):
            raise OdeBayesError(
                f"ess must be at least {LEAST_ESS}, which convergence needs, not {self.ess!r}. "
                "For a short trial, give draws or a budget."
            )
        if not (isinstance(self.beta, Real) and 0 <= self.beta <= 1):
            raise OdeBayesError(f"beta must be between 0 and 1, not {self.beta!r}.")

    @property
    def chain_count(self) -> int:
        if self.method == "auto":
            return self.chains or 16
        return self.chains or (8 if MEMBERS[self.method] == 1 else 4)
