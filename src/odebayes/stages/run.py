"""Running a stage in a run directory, and opening what was saved."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from odebayes.errors import OdeBayesError
from odebayes.fitting.basins import SAME_LEVEL
from odebayes.stages.result import Result
from odebayes.tasks import Runner
from odebayes.workflow.directory import (
    RunDirectory,
    StageFolder,
    describe_options,
    result_digest,
)
from odebayes.workflow.files import replacing
from odebayes.workflow.records import field_name, saved_fields
from odebayes.workflow.runner import StageRunner

if TYPE_CHECKING:
    from odebayes.report.page import Section

type Out = Path | str | None

# In the report's order. A stage may have a number after its name; others follow these.
STAGES = (
    "fit",
    "profiles",
    "likelihood_profiles",
    "pair_profile",
    "prediction_profiles",
    "scalings",
    "posterior",
    "bootstrap",
    "predictions",
    "evidence",
    "comparison",
)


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

    With `adopt`, a saved fit includes any better optimum that its profiles found.
    """
    if fit is None and starts is None:
        fit = saved_result("fit", problem, out)
        if fit and adopt and out is not None:
            fit = _improved(RunDirectory(out), problem) or fit
    if fit is None:
        from odebayes.stages.fit import fit as run_fit

        count: dict[str, Any] = {} if starts is None else {"starts": starts}
        return run_fit(problem, seed=seed, out=out, workers=workers, executor=executor, **count)
    if by := getattr(fit, "by", None):
        raise OdeBayesError(
            f"The fit is by {by}. Add --by {by} (by= in Python), or choose another --out."
        )
    if not hasattr(fit, "x"):
        raise OdeBayesError(f"fit is a {type(fit).__name__}. Pass what ob.fit returns, or nothing.")
    if isinstance(fit, Result) and fit.problem.fingerprint != problem.fingerprint:
        raise OdeBayesError(
            f"The fit is of {fit.problem.name}, whose model or tables are not those of this "
            f"problem, {problem.name}. Pass a fit of this problem, or leave it out."
        )
    return fit


def _improved(directory: RunDirectory, problem: Any) -> Any:
    """The fit of the saved profiles, if they started from the saved fit and beat it."""
    folder = StageFolder(directory, "profiles")
    profiled = folder.result_settings()
    fitted = profiled and StageFolder(directory, "fit").result_settings()
    if not (fitted and profiled and profiled["basis"] == fitted["digest"]):
        return None
    profiles = folder.read(problem)
    return profiles.fit if getattr(profiles, "gain", 0) > SAME_LEVEL else None


class Run:
    """The results saved in a run directory. Each is read on first use, and is None if absent."""

    def __init__(self, path: Path | str) -> None:
        self._directory = RunDirectory(path)
        self._about = self._directory.manifest()["problem"]
        self._saved_problem = self._directory.problem()
        self.path = self._directory.path
        self.name = self._about["name"] or self.path.absolute().name

    @property
    def problem(self) -> Any:
        """The problem, from the run's own copy of the inputs."""
        return self._saved_problem and self._saved_problem.loaded

    @property
    def stages(self) -> list[str]:
        """The stages that have been started."""
        places = {name: place for place, name in enumerate(STAGES)}
        return sorted(
            self._directory.stages(),
            key=lambda name: places.get(name.rstrip("_0123456789"), len(STAGES)),
        )

    @property
    def results(self) -> dict[str, Any]:
        """Every saved result, by stage."""
        found = {name: getattr(self, name) for name in self.stages}
        return {name: result for name, result in found.items() if result is not None}

    def options(self, stage: str) -> dict[str, Any] | None:
        """The options, seed included, that `stage` was last run with."""
        settings = StageFolder(self._directory, stage).settings()
        return settings and settings["options"]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in (*STAGES, *self._directory.stages()):
            raise AttributeError(f"A run has no {name!r}")
        result = StageFolder(self._directory, name).read(self._saved_problem)
        if name == "fit":
            result = _improved(self._directory, self._saved_problem) or result
        if result is not None:
            setattr(self, name, result)
        return result

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *STAGES, *self.stages})

    def __repr__(self) -> str:
        states = [f"{s} (unfinished)" if self._unfinished(s) else s for s in self.stages]
        return f"Run of {self.name} in {self.path}: {', '.join(states) or 'no stages'}"

    def report(self, path: Path | str | None = None) -> Path:
        """Writes the report of all that is saved, by default to report.html in the run."""
        from odebayes.report.page import Section, write_report

        sections = []
        facts: dict[str, object] = {}
        for name in self.stages:
            folder = StageFolder(self._directory, name)
            if (result := getattr(self, name)) is not None:
                sections.append(self._dated(result.section(), folder))
            if self._unfinished(name):
                title = f"{name.capitalize().replace('_', ' ')}, in progress"
                verdict = (
                    f"This stage has not finished; {folder.tasks.count():,} of its tasks are "
                    "saved. If it is no longer running, the same command resumes it."
                )
                sections.append(Section(title, verdict, False))
            if settings := folder.settings():
                facts[f"Options of {name}"] = _listed(settings["options"], "=")
                facts["Versions"] = _listed(settings["versions"][-1], " ")
        target = self.path / "report.html" if path is None else Path(path)
        simulated = self._about["simulated"]
        with replacing(target) as partial:
            write_report(partial, self.name, sections, simulated=simulated, facts=facts)
        return target

    def _dated(self, section: "Section", folder: StageFolder) -> "Section":
        """Marks a section whose input has been replaced since, as by a fit with more starts."""
        basis = (folder.result_settings() or {}).get("basis")
        for name in self.stages:
            other = StageFolder(self._directory, name).result_settings()
            if other and basis in other["replaces"] and basis != other["digest"]:
                note = f"This is built on an earlier {name}; run the stage again to update it."
                return replace(section, verdict=f"{section.verdict} {note}", reliable=False)
        return section

    def _unfinished(self, name: str) -> bool:
        folder = StageFolder(self._directory, name)
        asked, answered = folder.settings(), folder.result_settings()
        return not asked or not answered or asked["options"] != answered["options"]


def _listed(values: dict[str, Any], joint: str) -> str:
    return ", ".join(f"{key}{joint}{value}" for key, value in values.items())


def open(path: Path | str) -> Run:
    """The results saved in a run directory: `.fit`, `.profiles`, `.posterior` and so on."""
    return Run(path)
