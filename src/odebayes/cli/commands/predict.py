from typing import Annotated

import typer

from odebayes.cli.parsing import parse_conditions, parse_numbers, parse_scan
from odebayes.cli.shared import By, Out, ProblemArgument, Scheduler, Seed, Workers, finish


def command(
    problem: ProblemArgument,
    out: Out,
    variable: Annotated[
        list[str] | None,
        typer.Option(metavar="FORMULA", help="An observable, a state or a formula. Repeatable."),
    ] = None,
    times: Annotated[
        str,
        typer.Option(metavar="LIST", help="Such as 0,5,inf, or 0:120:25 for 25 from 0 to 120."),
    ] = "",
    condition: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT", help="An id, or a new one: 'NAME: k1=0; k2=2*k2'. Repeatable."
        ),
    ] = None,
    scan: Annotated[
        str, typer.Option(metavar="TARGET=LIST", help="A dose series, such as dose=1,10,100.")
    ] = "",
    equilibrate: Annotated[
        bool, typer.Option("--equilibrate", help="Apply changes during pre-equilibration too.")
    ] = False,
    by_mode: Annotated[
        bool, typer.Option("--by-mode", help="Add bands for each mode of the posterior.")
    ] = False,
    level: Annotated[float, typer.Option(help="The probability inside a band.")] = 0.95,
    draws: Annotated[int, typer.Option(help="Posterior draws to simulate.")] = 1000,
    by: By = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Predict with credible and predictive bands, from the posterior in --out or a new one."""
    from odebayes.problem.loading import load
    from odebayes.stages.predict import predict

    result = predict(
        load(problem),
        variables=variable or (),
        times=parse_numbers(times, "--times"),
        conditions=parse_conditions(condition),
        scan=parse_scan(scan),
        equilibrate=equilibrate,
        by_mode=by_mode,
        level=level,
        draws=draws,
        by=by,
        seed=seed,
        workers=workers,
        executor=scheduler,
        out=out,
    )
    finish(out, result)
