"""`ob.open`: the results in a run directory."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from odebayes.stages.result import as_html
from odebayes.stages.run import improved
from odebayes.workflow.directory import RunDirectory, StageFolder, is_unfinished

if TYPE_CHECKING:
    import pandas as pd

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


class Run:
    """The results saved in a run directory. Each is read on first use, and is None if absent."""

    def __init__(self, path: Path | str, problem: Any = None) -> None:
        """`problem` is the run's own, from a caller who has loaded it already."""
        self._directory = RunDirectory(path)
        self._saved_problem = self._directory.problem()
        about = self._directory.manifest()["problem"]
        if self._saved_problem and getattr(problem, "fingerprint", None) == about["fingerprint"]:
            self._saved_problem.loaded = problem
        self.path = self._directory.path
        self.name = about["name"] or self.path.absolute().name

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

    @property
    def parameters(self) -> "pd.DataFrame | None":
        """By parameter: the best fit, with the profile's and the posterior's intervals if saved.

        It is None without a fit, and for groups.
        """
        results = (self.fit, self.profiles, self.posterior)
        if self.fit is None or any(hasattr(result, "by") for result in results):
            return None
        table = self.fit.parameters[["estimate"]]
        if self.profiles is not None:
            ends = {"lower": "profile_lower", "upper": "profile_upper", "verdict": "verdict"}
            table = table.join(self.profiles.intervals[list(ends)].rename(columns=ends))
        if self.posterior is not None and self.posterior.options.beta == 1:
            ends = {"median": "median", "lower": "credible_lower", "upper": "credible_upper"}
            table = table.join(self.posterior.intervals()[list(ends)].rename(columns=ends))
        return table

    def options(self, stage: str) -> dict[str, Any] | None:
        """The options, seed included, that `stage` was last run with."""
        settings = StageFolder(self._directory, stage).settings()
        return settings and settings["options"]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in (*STAGES, *self._directory.stages()):
            raise AttributeError(f"A run has no {name!r}")
        result = StageFolder(self._directory, name).read(self._saved_problem)
        if name == "fit":
            result = improved(result, self.profiles)
        if result is not None:
            setattr(self, name, result)
        return result

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *STAGES, *self.stages})

    def __repr__(self) -> str:
        states = [f"{s} (unfinished)" if self._unfinished(s) else s for s in self.stages]
        return f"Run of {self.name} in {self.path}: {', '.join(states) or 'no stages'}"

    def _repr_html_(self) -> str:
        return as_html(self.results.values(), self.parameters, repr(self))

    def report(self, path: Path | str | None = None) -> Path:
        """Writes the report of all that is saved, by default to report.html in the run."""
        from odebayes.stages.reporting import report_run

        report_run(self, path, redraw=True)
        return Path(path or self._directory.report)

    def _unfinished(self, name: str) -> bool:
        folder = StageFolder(self._directory, name)
        return is_unfinished(folder.settings(), folder.result_settings())


def open(path: Path | str) -> Run:
    """The results saved in a run directory: `.fit`, `.profiles`, `.posterior` and so on."""
    return Run(path)
