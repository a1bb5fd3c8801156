"""`ob.analyze`: the main job, which runs the stages one after another."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from odebayes.stages.fit import fit as run_fit
from odebayes.stages.predict import predict
from odebayes.stages.profile import profile
from odebayes.stages.run import Run, saved_result
from odebayes.stages.sample import sample

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem


def analyze(
    problem: "Problem",
    out: Path | str,
    *,
    starts: int | None = None,
    method: str = "auto",
    by: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
) -> Run:
    """Fit, profile, sample and predict, saving each stage in `out` and the report after each.

    `method` names the sampler. Calling it again with the same `out` resumes.
    """
    common: dict[str, Any] = {"seed": seed, "workers": workers, "executor": executor, "out": out}

    def reported[R](result: R) -> R:
        Run(out).report()
        return result

    # A saved fit may have more starts than the default.
    fit = saved_result("fit", problem, out) if starts is None and by is None else None
    fit = fit or reported(run_fit(problem, starts=starts, by=by, **common))
    profiles = reported(profile(problem, fit, **common))
    posterior = sample(problem, fit if by else profiles, method=method, **common)
    reported(predict(problem, posterior, **common))
    return Run(out)
