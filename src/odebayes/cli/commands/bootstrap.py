from typing import Annotated

import typer

from odebayes.cli.shared import By, Out, ProblemArgument, Scheduler, Seed, Starts, Workers, finish


def command(
    problem: ProblemArgument,
    out: Out,
    replicates: Annotated[
        int | None,
        typer.Option(help="Simulated data sets. Default: 500, or 200 for a costly model."),
    ] = None,
    level: Annotated[float, typer.Option(help="The confidence level.")] = 0.95,
    by: By = None,
    starts: Starts = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Test whether the model explains the data, by fitting data simulated from it."""
    from odebayes.problem.loading import load
    from odebayes.stages.bootstrap import bootstrap

    result = bootstrap(
        load(problem),
        replicates=replicates,
        level=level,
        by=by,
        starts=starts,
        seed=seed,
        workers=workers,
        executor=scheduler,
        out=out,
    )
    finish(out, result)
