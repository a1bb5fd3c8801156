from pathlib import Path
from typing import Annotated, Any

import typer

from odebayes.cli.commands.evidence import Budget, Method, Power, Rungs, Sampler, StdError
from odebayes.cli.shared import By, Out, Scheduler, Seed, Starts, Workers, finish
from odebayes.errors import OdeBayesError

Problems = Annotated[
    list[str],
    typer.Argument(
        metavar="PROBLEM PROBLEM...", help="Problems with the same measurements, or their runs."
    ),
]
Nested = Annotated[
    list[str] | None,
    typer.Option(
        "--nested",
        metavar="SMALLER,LARGER",
        help="Two problems' names, for a likelihood ratio test. May be repeated.",
    ),
]
Observables = Annotated[
    list[str] | None,
    typer.Option("--observable", metavar="ID", help="Compare on this one only. May be repeated."),
]


def command(
    problems: Problems,
    out: Out,
    nested: Nested = None,
    observables: Observables = None,
    method: Method = "auto",
    std_error: StdError = 0.05,
    sampler: Sampler = "auto",
    rungs: Rungs = 30,
    power: Power = 5.0,
    budget: Budget = None,
    starts: Starts = None,
    by: By = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Rank models of the same data by Bayes factors, AIC and BIC."""
    from odebayes.stages.compare import compare

    models = _loaded(problems, out)
    name_of = dict(zip(problems, models, strict=True))
    result = compare(
        models,
        nested=[[name_of.get(part, part) for part in pair.split(",")] for pair in nested or ()],
        observables=observables,
        method=method,
        std_error=std_error,
        sampler=sampler,
        rungs=rungs,
        power=power,
        budget=budget,
        starts=starts,
        by=by,
        seed=seed,
        workers=workers,
        executor=scheduler,
        out=out,
    )
    finish(out, result)


def _loaded(sources: list[str], out: Path) -> dict[str, Any]:
    """By name. Copies of one problem are called after their folders, unless `out` has numbers."""
    from odebayes.stages.compare import named
    from odebayes.stages.saved import Run

    paths = [Path(source).expanduser().resolve() for source in sources]
    given = [_model(source, path) for source, path in zip(sources, paths, strict=True)]
    models = named(given)
    folders = [(path.parent if path.is_file() else path).name for path in paths]
    names = {getattr(model, "problem", model).name for model in given}
    if len(names) < len(set(folders)) == len(given):
        earlier = Run(out).options("comparison") if (out / "comparison").is_dir() else None
        if not all(f"models.{name}" in (earlier or ()) for name in models):
            return dict(zip(folders, given, strict=True))
    return models


def _model(source: str, path: Path) -> Any:
    """A problem, or the fit of a run, which then need not be repeated."""
    from odebayes.problem.loading import load
    from odebayes.stages.saved import Run

    if not (path / "run.json").is_file() or any(path.glob("*.yaml")):
        return load(source)
    if (run := Run(source)).problem is None:
        raise OdeBayesError(
            f"{source}: this run is not of one problem. Give a problem, or its run."
        )
    return run.problem if run.fit is None else run.fit
