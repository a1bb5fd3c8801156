"""`ob.evidence`: the marginal likelihood, with a standard error and a verdict."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.fitting.residuals import caution_at
from odebayes.selection.estimate import Estimate
from odebayes.selection.options import EvidenceOptions
from odebayes.selection.ranking import Contender
from odebayes.stages.group_results import EvidenceByGroup
from odebayes.stages.grouping import by_group
from odebayes.stages.result import Result
from odebayes.stages.run import Out, fit_for, open_stage, require_result_of, saved_result

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.report.page import Section
    from odebayes.selection.work import Scouts
    from odebayes.stages.fit import Fit


@dataclass(frozen=True, eq=False)
class Evidence(Estimate, Result):
    """Its own fields are kept so that `compare` needs nothing else."""

    max_log_likelihood: float = field(kw_only=True)
    parameters: int = field(kw_only=True)
    measurements: int = field(kw_only=True)
    best_fit: Floats | None = field(default=None, kw_only=True)

    @property
    def misfit(self) -> str:
        """The fit's caution, where the model does not describe the data."""
        return "" if self.best_fit is None else caution_at(self.problem, self.best_fit)

    @property
    def contender(self) -> Contender:
        return Contender(
            self.log_evidence,
            self.std_error,
            self.reliable,
            self.max_log_likelihood,
            self.parameters,
            self.measurements,
            self.quadrature_error,
        )

    @property
    def rungs(self) -> pd.DataFrame | None:
        """The expected log likelihood at each temperature, if the method tempers the prior."""
        return self.integrand and pd.DataFrame(vars(self.integrand))

    def overview(self) -> pd.DataFrame:
        columns = ["log_evidence", "std_error", "monte_carlo_error", "quadrature_error"]
        row = {name: getattr(self, name) for name in [*columns, "evaluations", "failures"]}
        return pd.DataFrame(row, index=pd.Index([self.method], name="method"))

    def exported_tables(self) -> dict[str, pd.DataFrame]:
        rungs = self.rungs
        return {"evidence": self.overview()} | ({} if rungs is None else {"rungs": rungs})

    def plot(self) -> Any:
        """The expected log deviance by temperature, or how the importance weights add up."""
        from odebayes.report import evidence as figures

        return figures.plot(self)

    def section(self) -> "Section":
        from odebayes.report import evidence as figures

        return figures.section(self, self.overview(), self.rungs)


@by_group(EvidenceByGroup)
def evidence(
    problem: "Problem",
    fit: "Fit | None" = None,
    *,
    method: str = EvidenceOptions.method,
    std_error: float = EvidenceOptions.std_error,
    posterior: Any = None,
    sampler: str = EvidenceOptions.sampler,
    rungs: int = EvidenceOptions.rungs,
    power: float = EvidenceOptions.power,
    budget: int | None = None,
    starts: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
    out: Out = None,
    _scouts: "Scouts | None" = None,
) -> Evidence:
    """The natural log of the marginal likelihood, to the requested `std_error`.

    `posterior` is a result of `ob.sample` whose draws to use; by default the converged one in
    `out`, if any. `sampler` supplies the chains of the methods that need some. `rungs` and `power`
    shape a temperature schedule, and `budget` limits the likelihood evaluations.
    """
    from odebayes.problem.factors import factors
    from odebayes.selection.estimators import require_proper_priors, run_evidence
    from odebayes.selection.maximum import acting_parameters, maximum_log_likelihood
    from odebayes.selection.product import evidence_apart

    options = EvidenceOptions(method, std_error, budget, sampler, rungs, power, seed)
    require_proper_priors(problem)
    if posterior is None and hasattr(fit, "log_prior"):
        fit, posterior = None, fit
    posterior = _posterior_for(problem, posterior, out)
    where: dict[str, Any] = {"out": out, "workers": workers, "executor": executor}
    found = fit_for(problem, fit, seed=seed, starts=starts, **where)
    with open_stage(
        "evidence", problem, options, extends=("std_error", "budget"), basis=found, **where
    ) as stage:
        if stage.saved and (stage.saved.reliable or posterior is None):
            return stage.saved
        tuned = problem.tuned_at(found.x)
        if method == "auto" and len(parts := factors(problem, found.x)) > 1:
            ids = problem.parameter_ids
            estimate, drawn = evidence_apart(parts, ids, found, options, stage.runner)
        else:
            estimate, drawn = run_evidence(
                tuned, found, options, stage.runner, posterior=posterior, scouts=_scouts
            )
        result = Evidence.of(
            estimate,
            problem=problem,
            max_log_likelihood=maximum_log_likelihood(tuned, found, drawn, stage.runner),
            parameters=acting_parameters(problem),
            measurements=len(problem.observed),
            best_fit=found.x,
        )
        return stage.save(result)


def _posterior_for(problem: "Problem", posterior: Any, out: Out) -> Any:
    if posterior is None:
        saved = saved_result("posterior", problem, out)
        return saved if saved is not None and saved.converged and saved.options.beta == 1 else None
    require_result_of(problem, posterior, "posterior")
    if posterior.options.beta != 1:
        raise OdeBayesError("The posterior is tempered. Give one with beta=1, or leave it out.")
    return posterior
