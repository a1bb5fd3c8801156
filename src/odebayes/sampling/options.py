"""What a sampling run is asked for."""

from dataclasses import dataclass
from numbers import Real

from odebayes.arguments import require_choice, require_counts
from odebayes.errors import OdeBayesError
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
        require_choice("sampler", self.method, METHODS)
        require_counts(self, seed=0, chains=2, budget=1, draws=LEAST_DRAWS)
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
