from typing import Annotated

import typer

from odebayes.cli.shared import By, Out, ProblemArgument, Scheduler, Seed, Starts, Workers, finish

Method = Annotated[
    str,
    typer.Option(
        "--method",
        metavar="NAME",
        help="auto, importance, bridge, stepping-stone, ti-power-law, ti-friel, ti-simpson, "
        "ti-simpson-power, chib, laplace, prior-mean, harmonic-mean or stabilised-harmonic-mean.",
    ),
]
StdError = Annotated[
    float,
    typer.Option(
        "--std-error", metavar="NUMBER", help="The standard error to reach, of a log evidence."
    ),
]
Sampler = Annotated[
    str,
    typer.Option(
        "--sampler", metavar="NAME", help="For methods that run chains: auto, or a sampler's name."
    ),
]
Rungs = Annotated[
    int,
    typer.Option(
        "--rungs", metavar="N", help="The number of temperatures, for ti-power-law and ti-friel."
    ),
]
Power = Annotated[
    float,
    typer.Option(
        "--power", metavar="NUMBER", help="The exponent, for ti-power-law and ti-simpson-power."
    ),
]
Budget = Annotated[
    int | None,
    typer.Option(
        "--budget", min=1, metavar="N", help="Likelihood evaluations after which to stop."
    ),
]


def command(
    problem: ProblemArgument,
    out: Out,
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
    """Estimate the marginal likelihood, with its standard error."""
    import odebayes as ob

    result = ob.evidence(
        ob.load(problem),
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
