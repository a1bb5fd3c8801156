"""`ob.compare`: Bayes factors and information criteria for models of the same data."""

import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from odebayes.arguments import as_list
from odebayes.errors import OdeBayesError
from odebayes.selection.options import EvidenceOptions
from odebayes.selection.ranking import Ranking, check_request, rank
from odebayes.stages.evidence import Evidence, evidence
from odebayes.stages.group_comparison import rank_groups, require_same_groups
from odebayes.stages.group_results import EvidenceByGroup
from odebayes.stages.result import Result
from odebayes.stages.run import Out, open_stage
from odebayes.tasks import generator

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.report.page import Section


@dataclass(frozen=True)
class Lineup:
    """What a comparison is about, in the place of a single problem."""

    name: str
    simulated: bool


@dataclass(frozen=True, eq=False)
class Comparison(Ranking, Result):
    """`evidences` has each model's result, and `observables` those compared, if not all."""

    evidences: dict[str, Evidence] = field(kw_only=True)
    observables: tuple[str, ...] = field(kw_only=True)

    @property
    def caution(self) -> str:
        return self.about_best(self.evidences[self.best].misfit)

    def overview(self) -> pd.DataFrame:
        return self.models

    def plot(self) -> Any:
        """Each model's Bayes factor against the best, beside its AIC and BIC."""
        from odebayes.report import comparison as figures

        return figures.plot(self)

    def section(self) -> "Section":
        from odebayes.report import comparison as figures

        return figures.section(self, figures.models_in_detail(self.evidences))


def compare(
    models: Mapping[str, Any] | Sequence[Any],
    *,
    nested: Sequence[Any] = (),
    observables: str | Iterable[str] | None = None,
    prior_probabilities: Mapping[str, float] | None = None,
    method: str = EvidenceOptions.method,
    std_error: float = EvidenceOptions.std_error,
    sampler: str = EvidenceOptions.sampler,
    rungs: int = EvidenceOptions.rungs,
    power: float = EvidenceOptions.power,
    budget: int | None = None,
    starts: int | None = None,
    by: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
    out: Out = None,
) -> Any:
    """Ranks `models`, each a problem or a finished fit, posterior or evidence of one.

    A list takes its names from the problems. `nested` has pairs (smaller, larger) for likelihood
    ratio tests. `observables` limits the data. `std_error` is that of each log evidence.
    The result is a `Comparison`; with `by`, a column of the measurements, a `ComparisonByGroup`.
    """
    from odebayes.selection.estimators import require_proper_priors
    from odebayes.selection.maximum import acting_parameters

    EvidenceOptions(method, std_error, budget, sampler, rungs, power, seed)
    given = named(models)
    kept = tuple(as_list(observables or ()))
    if kept:
        given = {name: _limited(name, model, kept) for name, model in given.items()}
    problems = {name: problem_of(model) for name, model in given.items()}
    pairs: Sequence[Any] = [nested] if nested and isinstance(nested[0], str) else nested
    sizes = {name: acting_parameters(problem) for name, problem in problems.items()}
    check_request(sizes, pairs, prior_probabilities)
    require_same_measurements(problems)
    if by := by or next((model.by for model in given.values() if hasattr(model, "by")), None):
        require_same_groups(problems, by)
    for problem in problems.values():
        require_proper_priors(problem)

    lineup = Lineup(" against ".join(given), any(p.simulated for p in problems.values()))
    settings: dict[str, Any] = {"method": method, "sampler": sampler, "by": by}
    settings |= {"rungs": rungs, "power": power}
    growing: dict[str, Any] = {"std_error": std_error, "budget": budget, "starts": starts}
    questions = {"nested": [*map(list, pairs)], "prior_probabilities": prior_probabilities}
    fingerprints = {name: problem.fingerprint for name, problem in problems.items()}
    options = {"models": fingerprints, "seed": seed, **settings, **growing, **questions}
    with open_stage(
        "comparison", lineup, options, out=out, extends=[*growing, *questions]
    ) as stage:
        evidences = {
            name: _evidence_of(
                model,
                # Each model has its own stream, so that the errors are independent.
                seed=int(generator(seed, zlib.crc32(name.encode())).integers(2**31)),
                out=None if out is None else Path(out) / "models" / _folder(name, place),
                workers=workers,
                executor=executor,
                **settings,
                **growing,
            )
            for place, (name, model) in enumerate(sorted(given.items()), 1)
        }
        evidences = {name: evidences[name] for name in given}
        if by:
            return stage.save(
                rank_groups(evidences, pairs, prior_probabilities, problem=lineup, observables=kept)
            )
        contenders = {name: result.contender for name, result in evidences.items()}
        ranking = rank(contenders, pairs, prior_probabilities)
        return stage.save(
            Comparison.of(ranking, problem=lineup, evidences=evidences, observables=kept)
        )


def problem_of(model: Any) -> "Problem":
    problem = model.problem if isinstance(model, Result) else model
    if not hasattr(problem, "tables"):
        raise OdeBayesError(
            f"{model!r:.80} is not a problem, nor a fit, posterior or evidence of one. "
            "Load a file with ob.load first."
        )
    return problem


def named(models: Mapping[str, Any] | Sequence[Any]) -> dict[str, Any]:
    """Problems of one name, as those from files called problem.yaml can be, get numbers."""
    if isinstance(models, Mapping):
        return {str(name): model for name, model in models.items()}
    names = [problem_of(model).name for model in models]
    return {
        name if names.count(name) == 1 else f"{name}-{place}": model
        for place, (name, model) in enumerate(zip(names, models, strict=True), 1)
    }


def require_same_measurements(problems: Mapping[str, "Problem"]) -> None:
    """The order of the rows is free, and so are the names of observables and conditions."""
    (first, reference), *others = problems.items()
    remedy = (
        "Evidences compare only on the same data. Give every model the same measurements, or "
        "limit the comparison to the observables that they share."
    )
    for name, problem in others:
        if len(problem.observed) != len(reference.observed):
            raise OdeBayesError(
                f"The measurements differ: {first} has {len(reference.observed)} and {name} has "
                f"{len(problem.observed)}. {remedy}"
            )
        ours, theirs = _sorted_rows(reference), _sorted_rows(problem)
        for row in np.flatnonzero(~np.isclose(ours, theirs, rtol=1e-12, atol=0).all(axis=1)):
            (time, value), (other_time, other_value) = ours.iloc[row], theirs.iloc[row]
            raise OdeBayesError(
                f"The measurements differ: {first} has {value} at time {time} "
                f"({ours.index[row]}), where {name} has {other_value} at time {other_time} "
                f"({theirs.index[row]}). {remedy}"
            )


def _sorted_rows(problem: "Problem") -> pd.DataFrame:
    places = problem.tables.frames["measurement"].index
    return (
        problem.definition.rows[["time", "value"]].set_axis(places).sort_values(["time", "value"])
    )


def _limited(name: str, model: Any, observables: tuple[str, ...]) -> "Problem":
    if isinstance(model, Result):
        raise OdeBayesError(
            f"The result given for {name} rests on all of its measurements. To compare on some "
            "observables, pass the problem itself."
        )
    return problem_of(model).keep(observables=observables)


def _evidence_of(model: Any, **options: Any) -> Any:
    if (
        isinstance(model, Evidence | EvidenceByGroup)
        and getattr(model, "by", None) == options["by"]
    ):
        return model
    return evidence(problem_of(model), model if isinstance(model, Result) else None, **options)


def _folder(name: str, place: int) -> str:
    """A name that is unsafe in a path, or may clash where case is ignored, gets a number."""
    safe = re.sub(r"[^a-z0-9_-]", "_", name.lower())[:60]
    return name if name and safe == name else f"{safe}.{place}"
