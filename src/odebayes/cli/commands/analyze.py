from typing import Annotated

import typer

from odebayes.cli.shared import (
    By,
    Out,
    ProblemArgument,
    Scheduler,
    Seed,
    Solves,
    Starts,
    Workers,
    conclude,
)


def command(
    problem: ProblemArgument,
    out: Out,
    starts: Starts = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="The sampler; see `odebayes sample`.")
    ] = "auto",
    budget: Solves = None,
    by: By = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """The main job: fit, profile, sample, predict, and write the report.

    Each stage prints its verdict when it ends. DIR/report.html can be read from the fit on.
    With a model and a plain table, make a PROBLEM by `odebayes init` first.
    """
    import odebayes as ob
    from odebayes.stages.result import table_as_text

    run = ob.analyze(
        ob.load(problem),
        out,
        starts=starts,
        method=method,
        budget=budget,
        by=by,
        seed=seed,
        workers=workers,
        executor=scheduler,
        on_result=lambda result: print(result.headline(), end="\n\n", flush=True),
    )
    table = run.posterior.overview() if by else run.parameters
    print(table_as_text(table), end="\n\n")
    results = (run.fit, run.profiles, run.posterior, run.predictions)
    for result in results:
        if not result.reliable:
            print(result.headline(), end="\n\n")
    conclude(out, *results)
