from typing import Annotated, Any

import typer

from odebayes.cli.shared import By, Out, ProblemArgument, Scheduler, Seed, Starts, Workers, finish


def command(
    problem: ProblemArgument,
    out: Out,
    starts: Starts = None,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="auto, descent, finite-differences, es, niching-es, cma-es, ipop-cma-es, ga, "
            "niching-ga, pso, adaptive-pso, de, hill-climbing, random-search or scatter-search.",
        ),
    ] = "auto",
    spread: Annotated[
        str, typer.Option(metavar="NAME", help="How starts are drawn: latin-hypercube or random.")
    ] = "latin-hypercube",
    evaluations: Annotated[
        int | None,
        typer.Option(metavar="N", help="For each start of a stochastic method. Default: 10000."),
    ] = None,
    by: By = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the best parameters, from many random starts."""
    import odebayes as ob

    given: dict[str, Any] = {"starts": starts, "by": by or None}
    given |= {"method": method, "spread": spread, "evaluations": evaluations}
    fit = ob.fit(ob.load(problem), seed=seed, out=out, workers=workers, executor=scheduler, **given)
    finish(out, fit)
