"""Does a protein decay to zero or to a plateau? Each cell has parameters of its own."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

import odebayes as ob
from odebayes.studies.findings import THESIS, Part
from odebayes.studies.setting import Study
from odebayes.studies.single_cell.cells import (
    BY,
    KINDS,
    MODELS,
    STD_ERROR,
    last_replicate,
    some_cells,
)
from odebayes.studies.single_cell.parameters import goodness, half_lives, identifiability
from odebayes.studies.single_cell.selection import bayes_factors, recovery, simpson

TITLE = "Protein decay in single cells"
SOURCE = (
    f"Chapter 6 of {THESIS}. Its measurements are not public, so the figures here are no "
    "reproduction of its own"
)
# Besides starts and replicates: the cells of each type that a step takes.
SIZES = {
    "starts": (4, 10),
    "compared": (200, 200),
    "sampled": (18, 200),
    "profiled": (45, 200),
    "integrated": (3, 200),
    "bootstrapped": (12, 48),
    "replicates": (100, 500),
    "resimulated": (18, 200),
}


def run(study: Study) -> Iterator[Part]:
    problems = {
        (kind, model): study.bundled(f"{kind}-{model}", own=f"{kind}.tsv")
        for kind in KINDS
        for model in MODELS
    }

    def place(name: str) -> dict[str, Any]:
        return {"by": BY, "starts": study.sizes["starts"], **study.run(name)}

    def cells(size: str, kind: str, model: str) -> Any:
        return some_cells(problems[kind, model], study.sizes[size])

    def compare(size: str, kind: str, method: str) -> Any:
        models = {model: cells(size, kind, model) for model in MODELS}
        return ob.compare(models, method=method, std_error=STD_ERROR, **place(f"{kind}/{size}"))

    def each(stage: Any, size: str) -> dict[Any, Any]:
        return {
            (kind, model): stage(cells(size, kind, model), **place(f"{kind}/{size}-{model}"))
            for kind, model in problems
        }

    comparisons = {kind: compare("compared", kind, "auto") for kind in KINDS}
    yield bayes_factors(study, comparisons, problems)
    integrated = {kind: compare("integrated", kind, "ti-simpson") for kind in KINDS}
    yield simpson(study, integrated, comparisons)
    yield half_lives(study, each(ob.sample, "sampled"))
    yield identifiability(study, each(ob.profile, "profiled"))

    fits, bootstraps = {}, {}
    for model in MODELS:
        problem = last_replicate(problems["gmp", model], study.sizes["bootstrapped"])
        bootstraps[model] = ob.bootstrap(
            problem, replicates=study.sizes["replicates"], **place(f"gmp/bootstrapped-{model}")
        )
        problem = cells("resimulated", "gmp", model)
        fits[model] = ob.fit(problem, **place(f"gmp/resimulated-{model}"))
    yield goodness(study, bootstraps)
    yield recovery(study, {model: compare_on_simulated(study, fits, model) for model in MODELS})


def compare_on_simulated(study: Study, fits: dict[str, Any], truth: str) -> Any:
    """Each cell is simulated anew from its best fit under the model `truth`."""
    fit = fits[truth]
    cells = zip(fit.values(), study.seeds(len(fit)), strict=True)
    table = pd.concat(ob.simulate_data(own.problem, own, seed=s).measurements for own, s in cells)
    models = {model: fits[model].problem.with_tables(measurements=table) for model in MODELS}
    place = study.run(f"gmp/from-{truth}")
    return ob.compare(models, by=BY, starts=study.sizes["starts"], std_error=STD_ERROR, **place)
