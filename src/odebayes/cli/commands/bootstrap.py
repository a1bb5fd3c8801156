from typing import Annotated

import typer

from odebayes.cli.shared import (
    By,
    Level,
    Out,
    ProblemArgument,
    Scheduler,
    Seed,
    Starts,
    Workers,
    finish,
)


def command(
    problem: ProblemArgument,
    out: Out,
    replicates: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Simulated data sets. Default: 500, or 200 for a costly model."
        ),
    ] = None,
    level: Level = 0.95,
    by: By = None,
    starts: Starts = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Test whether the model explains the data, by fitting data simulated from it."""
    import odebayes as ob

    result = ob.bootstrap(
        ob.load(problem),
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
