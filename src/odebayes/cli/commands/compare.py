from typing import Annotated

import typer

from odebayes.cli.commands.evidence import Budget, Method, Power, Rungs, Sampler, StdError
from odebayes.cli.shared import By, Out, Scheduler, Seed, Starts, Workers, finish

Problems = Annotated[
    list[str],
    typer.Argument(metavar="PROBLEM PROBLEM...", help="Problems with the same measurements."),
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
    from odebayes.problem.loading import load
    from odebayes.stages.compare import compare, named

    models = named([load(problem) for problem in problems])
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
