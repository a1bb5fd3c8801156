from typing import Annotated

import typer

from odebayes.cli.parsing import parse_conditions, parse_numbers, parse_scan
from odebayes.cli.shared import (
    By,
    Conditions,
    Equilibrate,
    Out,
    ProblemArgument,
    Scheduler,
    Seed,
    Times,
    Workers,
    finish,
)


def command(
    problem: ProblemArgument,
    out: Out,
    variable: Annotated[
        list[str] | None,
        typer.Option(metavar="FORMULA", help="An observable, a state or a formula. Repeatable."),
    ] = None,
    times: Times = "",
    condition: Conditions = None,
    scan: Annotated[
        str, typer.Option(metavar="TARGET=LIST", help="A dose series, such as dose=1,10,100.")
    ] = "",
    equilibrate: Equilibrate = False,
    by_mode: Annotated[
        bool, typer.Option("--by-mode", help="Add bands for each mode of the posterior.")
    ] = False,
    level: Annotated[
        float, typer.Option(metavar="NUMBER", help="The probability inside a band.")
    ] = 0.95,
    draws: Annotated[int, typer.Option(metavar="N", help="Posterior draws to simulate.")] = 1000,
    by: By = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Predict with credible and predictive bands, from the posterior in --out or a new one."""
    import odebayes as ob

    result = ob.predict(
        ob.load(problem),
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
