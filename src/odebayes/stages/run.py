"""Running a stage in a run directory, on the results of the stages before it."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import is_dataclass
from itertools import count
from pathlib import Path
from typing import Any

from odebayes.errors import OdeBayesError
from odebayes.fitting.multistart import Multistart
from odebayes.profiling.profiles import ProfileSet
from odebayes.stages.result import Result
from odebayes.tasks import Runner
from odebayes.workflow.directory import (
    RunDirectory,
    StageFolder,
    result_digest,
)
from odebayes.workflow.options import describe_options
from odebayes.workflow.records import field_name, saved_fields
from odebayes.workflow.runner import StageRunner

type Out = Path | str | None


class Stage:
    """An open stage: `runner` for the algorithm, and the place for its result."""

    def __init__(
        self,
        runner: Runner,
        folder: StageFolder | None,
        problem: Any,
        options: dict[str, Any],
        basis: str | None,
    ) -> None:
        self.runner = runner
        self._folder = folder
        self._options = options
        self._basis = basis
        earlier = folder.result_settings() if folder else None
        finished = earlier and (earlier["options"], earlier["basis"]) == (options, basis)
        #: The result of an earlier run of this very request, or None.
        self.saved: Any = folder.read(problem) if folder and finished else None

    def save[R: Result](self, result: R) -> R:
        if self._folder:
            self._folder.write(result, self._options, self._basis)
        return result


@contextmanager
def open_stage(
    name: str,
    problem: Any,
    options: Any,
    *,
    out: Out = None,
    workers: int | None = None,
    executor: Any = None,
    extends: Collection[str] = (),
    basis: object = None,
) -> Iterator[Stage]:
    """Opens the stage `name`, which is also its folder in `out` and its attribute on a `Run`.

    `options` is a dataclass or a dict of all that shapes the result, the seed included. Changing
    one is refused, except those named in `extends`; a task that is given the options dataclass
    must not read those. `basis` is the earlier result that this stage builds on; when that changes,
    the stage's old work is moved aside. A `Runner` as `executor` makes this part of a larger stage.
    """
    # Only in the options themselves: a task may well depend on another field of the same name.
    fields = saved_fields(options) if is_dataclass(options) else []
    extending = [field_name(options, field) for field in fields if field.name in extends]
    if isinstance(executor, Runner):
        lent = executor.extending(extending) if isinstance(executor, StageRunner) else nullcontext()
        with lent:
            yield Stage(executor, None, problem, {}, None)
        return
    folder = None if out is None else StageFolder(RunDirectory(out), name)
    runner = StageRunner(
        name,
        workers=workers,
        executor=executor,
        store=folder.tasks if folder else None,
        extends=extending,
        cost=getattr(problem, "cost", 0),
    )
    described, built_on = {}, None
    with ExitStack() as resources:
        if folder:
            described = describe_options(options)
            built_on = None if basis is None else result_digest(basis)
            folder.run.claim(problem)
            resources.enter_context(folder.opened(described, extends, built_on))
        yield Stage(resources.enter_context(runner), folder, problem, described, built_on)


def saved_result(name: str, problem: Any, out: Out) -> Any:
    """The result of the stage `name` for `problem` in `out`, or None."""
    if out is None:
        return None
    directory = RunDirectory(out)
    directory.claim(problem)
    return StageFolder(directory, name).read(problem)


def stage_name(first: str, options: Any, out: Out) -> str:
    """A run keeps every request: one under the name `first`, the next as `first_2`, and so on."""
    for number in count(1):
        name = first if number == 1 else f"{first}_{number}"
        settings = None if out is None else StageFolder(RunDirectory(out), name).settings()
        if not settings or settings["options"] == describe_options(options):
            break
    return name


def fit_for(
    problem: Any,
    fit: Any,
    *,
    seed: int,
    out: Out,
    workers: int | None,
    executor: Any,
    starts: int | None = None,
    adopt: bool = True,
) -> Any:
    """The fit that a later stage builds on: `fit`, else the one in `out`, else a new one.

    Profiles stand for the fit that they ended with. With `adopt`, a fit that was not given
    includes any better optimum that the profiles in `out` have found.
    """
    if isinstance(fit, ProfileSet):
        fit = getattr(fit, "fit", fit)
    if fit is None:
        from odebayes.stages.fit import fit as run_fit

        fit = saved_result("fit", problem, out) if starts is None else None
        if fit is None:
            place = {"out": out, "workers": workers, "executor": executor}
            fit = run_fit(problem, starts=starts, seed=seed, **place)
        if adopt:
            fit = improved(fit, saved_result("profiles", problem, out))
    if by := getattr(fit, "by", None):
        raise OdeBayesError(
            f"The fit is by {by}. Add --by {by} (by= in Python), or choose another --out."
        )
    if not isinstance(fit, Multistart):
        raise OdeBayesError(
            f"fit must be the result of ob.fit, not a {type(fit).__name__}. To start from a point "
            "of your own, pass ob.fit(problem, starts=0, guesses=x)."
        )
    if isinstance(fit, Result):
        require_result_of(problem, fit, "fit")
    return fit


def improved(fit: Any, profiles: Any) -> Any:
    """`fit` with the best optimum of `profiles` if that is better. Either may be absent."""
    if isinstance(fit, Multistart) and isinstance(profiles, ProfileSet) and profiles.use_prior:
        return fit.adopting(profiles.optima[0], "found by a profile")
    return fit.improved_by(profiles) if hasattr(fit, "improved_by") else fit


def require_result_of(problem: Any, result: Result, kind: str) -> None:
    if result.problem is problem:
        return
    if getattr(result.problem, "fingerprint", None) != problem.fingerprint:
        raise OdeBayesError(
            f"The {kind} is not that of {problem.name}: its model or tables are not those of this "
            f"problem. Pass a {kind} of this problem, or leave it out."
        )
