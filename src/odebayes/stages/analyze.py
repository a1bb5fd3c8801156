"""`ob.analyze`: the main job, which runs the stages one after another."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from odebayes.sampling.options import SampleOptions
from odebayes.stages.fit import fit as run_fit
from odebayes.stages.predict import predict
from odebayes.stages.profile import profile
from odebayes.stages.reporting import report_run
from odebayes.stages.result import Result
from odebayes.stages.run import saved_result
from odebayes.stages.sample import sample
from odebayes.stages.saved import Run

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem


def analyze(
    problem: "Problem",
    out: Path | str,
    *,
    starts: int | None = None,
    method: str = "auto",
    budget: int | None = None,
    by: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
    on_result: Callable[[Result], object] = lambda result: None,
) -> Run:
    """Fit, profile, sample and predict, saving each stage in `out` and the report as it goes.

    `method` and `budget` are the sampler's. `on_result` is called with each stage's result.
    Calling it again with the same `out` resumes, and keeps starts and draws that were added since.
    """
    # A slip should show now, not after the fit and the profiles.
    SampleOptions(method, seed, budget=SampleOptions.budget if budget is None else budget)
    common: dict[str, Any] = {"seed": seed, "workers": workers, "executor": executor, "out": out}

    def finished[R: Result](result: R, worth_reporting: bool = False) -> R:
        on_result(result)
        if worth_reporting:
            report_run(Run(out, problem))
        return result

    fit = saved_result("fit", problem, out) if starts is None and by is None else None
    fit = fit or run_fit(problem, starts=starts, by=by, **common)
    started = Run(out).stages
    finished(fit, "profiles" not in started)
    profiles = finished(profile(problem, fit, **common), "posterior" not in started)
    earlier = Run(out).options("posterior") or {}
    effort = {name: earlier[name] for name in ("ess", "budget") if name in earlier}
    effort |= {} if budget is None else {"budget": budget}
    # Groups go on from the saved fit, with what their profiles have added to it.
    posterior = finished(
        sample(problem, None if by else profiles, method, by=by, **effort, **common)
    )
    finished(predict(problem, posterior, **common), worth_reporting=True)
    return Run(out, problem)
