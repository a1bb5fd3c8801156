"""The fit, the profiles, and the two modes that they show."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.profiling.tables import is_closed
from odebayes.report import style
from odebayes.report.page import Details, Section
from odebayes.studies.findings import Claim, Part
from odebayes.studies.plateaus import plateaus
from odebayes.studies.setting import Study
from odebayes.wording import listing

BEST_LOG_LIKELIHOOD = 418.4057
RIDGE = DELAY, TURNOVER = "SOCS3RNADelay", "SOCS3RNATurn"
MODES = {"main mode": style.BLUE, "second mode": style.ORANGE}


@dataclass(frozen=True)
class Modes:
    """The two optima, and the log10 of the turnover at which its profile peaks between them."""

    main: Any
    second: Any
    columns: list[int]
    boundary: float

    def of(self, x: Floats) -> Any:
        """0 for the main mode, 1 for the second."""
        return (x[..., self.columns[1]] > self.boundary).astype(int)


def modes_of(profiles: Any) -> Modes | None:
    columns = [profiles.problem.parameter_ids.index(name) for name in RIDGE]
    main, *rest = profiles.optima
    low = main.x[columns[1]]
    if (second := next((o for o in rest if o.x[columns[1]] > low + 0.5), None)) is None:
        return None
    curve = profiles.curves.query("parameter == @TURNOVER")
    between = curve[np.log10(curve["value"]).between(low - 1e-9, second.x[columns[1]] + 1e-9)]
    return Modes(main, second, columns, np.log10(between["value"][between["chi2"].idxmax()]))


def dynamic_ids(problem: Any) -> list[str]:
    return np.array(problem.parameter_ids)[problem.dynamic].tolist()


def pages(names: list[str]) -> Iterator[tuple[int, tuple[str, ...]]]:
    return enumerate(batched(names, 16), 1)


def best_fit(study: Study, fit: Any) -> Part:
    problem = fit.problem
    nominal = problem.tight().log_likelihood(problem.nominal)
    same, reached = (abs(v - BEST_LOG_LIKELIHOOD) < 0.01 for v in (nominal, fit.log_likelihood))
    claims = [
        Claim(
            "Our SBML",
            f"A log likelihood of {BEST_LOG_LIKELIHOOD} at the published parameters",
            f"{nominal:.4f}",
            same,
        ),
        Claim(
            "Best fit",
            f"{BEST_LOG_LIKELIHOOD}",
            f"{fit.log_likelihood:.4f}, from {fit.repeats} of {len(fit.starts)} random starts",
            reached,
            "More starts are needed.",
        ),
    ]
    blocks = [
        study.figure("waterfall", fit.plot("waterfall"), "Where each start ended."),
        study.table("optima", plateaus(fit.objectives, fit.objective), "Levels reached twice."),
        Details("The fit to all 541 measurements", [study.figure("fit", fit.plot())]),
    ]
    return Part(Section("Fit", fit.verdict, fit.reliable and same and reached, blocks), claims)


def identifiability(study: Study, profiles: Any, modes: Modes | None) -> Part:
    intervals = profiles.intervals
    loose = intervals.index[~is_closed(intervals)]
    named = {"CISRNATurn", "SOCS3Turn"}
    profiled = named <= {*intervals.index}
    second = "None was found; more starts are needed"
    if modes:
        rise = 2 * (modes.second.objective - modes.main.objective)
        second = f"At a log likelihood of {modes.second.log_likelihood:.2f}: Δχ² = {rise:.2f}"
    claims = [
        Claim(
            "Identifiability",
            "Most parameters are well determined; CISRNATurn and SOCS3Turn are among the others",
            f"{len(loose)} of {len(intervals)} intervals are open: {listing(loose)}",
            named <= {*loose} and 2 * len(loose) < len(intervals) if profiled else None,
            "" if profiled else "Not every parameter was profiled.",
        ),
        Claim(
            "A second mode",
            f"In {DELAY} and {TURNOVER}, close to the 95% threshold of 3.84",
            second,
            modes is not None and rise > 2,
        ),
    ]
    blocks = [
        *(
            study.figure(f"profiles-{page}", profiles.plot(names), "The profile posteriors.")
            for page, names in pages([*intervals.index])
        ),
        study.table("intervals", profiles.overview(), "Pointwise 95% intervals."),
    ]
    verdict = profiles.verdict + ("" if modes else " Without a second mode, the study ends here.")
    return Part(Section("Profiles", verdict, profiles.reliable and bool(modes), blocks), claims)
