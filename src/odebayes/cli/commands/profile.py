from typing import Annotated, Any

import typer

from odebayes.cli.parsing import parse_conditions, parse_numbers
from odebayes.cli.shared import By, Out, ProblemArgument, Scheduler, Seed, Starts, Workers, finish
from odebayes.errors import OdeBayesError


def command(
    problem: ProblemArgument,
    out: Out,
    parameter: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Profile this parameter, not all. Repeatable."),
    ] = None,
    pair: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="ID ID", help="Profile these two parameters together."),
    ] = None,
    variable: Annotated[
        list[str] | None,
        typer.Option(metavar="FORMULA", help="Profile this prediction at --times. Repeatable."),
    ] = None,
    times: Annotated[
        str, typer.Option(metavar="LIST", help="Such as 0,5,inf, or 0:120:7 for 7 from 0 to 120.")
    ] = "",
    condition: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT", help="An id, or a new one: 'NAME: k1=0; k2=2*k2'. Repeatable."
        ),
    ] = None,
    equilibrate: Annotated[
        bool, typer.Option("--equilibrate", help="Apply changes during pre-equilibration too.")
    ] = False,
    prior: Annotated[
        bool, typer.Option(help="Profile the posterior, or the likelihood alone.")
    ] = True,
    level: Annotated[float, typer.Option(help="The confidence level.")] = 0.95,
    by: By = None,
    starts: Starts = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Find which parameters or predictions the data determine, and their intervals."""
    from odebayes.problem.loading import load
    from odebayes.stages.profile import profile
    from odebayes.stages.profile_pair import profile_pair
    from odebayes.stages.profile_predictions import profile_predictions

    predicts = bool(variable or times or condition or equilibrate)
    if predicts + bool(pair) + bool(parameter) > 1:
        raise OdeBayesError(
            "--parameter, --pair and --variable ask for different kinds of profile. Run the "
            "command once for each, with the same --out."
        )
    if by and (predicts or pair):
        raise OdeBayesError("--by profiles single parameters only. Leave out --by, or the others.")
    options: dict[str, Any] = {"level": level, "prior": prior, "starts": starts, "seed": seed}
    options |= {"workers": workers, "executor": scheduler, "out": out}
    if predicts:
        asked = variable or (), parse_numbers(times, "--times") if times else ()
        options |= {"conditions": parse_conditions(condition), "equilibrate": equilibrate}
        finish(out, profile_predictions(load(problem), None, *asked, **options))
    elif pair:
        finish(out, profile_pair(load(problem), None, pair, **options))
    else:
        finish(out, profile(load(problem), None, parameter or None, by=by, **options))
