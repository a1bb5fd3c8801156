from typing import Annotated, Any

import typer

from odebayes.cli.parsing import parse_conditions, parse_numbers
from odebayes.cli.shared import (
    By,
    Conditions,
    Equilibrate,
    Level,
    Out,
    ProblemArgument,
    Scheduler,
    Seed,
    Starts,
    Times,
    Workers,
    finish,
)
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
    times: Times = "",
    condition: Conditions = None,
    equilibrate: Equilibrate = False,
    prior: Annotated[
        bool, typer.Option(help="Profile the posterior, or the likelihood alone.")
    ] = True,
    level: Level = 0.95,
    by: By = None,
    starts: Starts = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Find which parameters or predictions the data determine, and their intervals."""
    import odebayes as ob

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
        asked = variable or (), parse_numbers(times, "--times")
        options |= {"conditions": parse_conditions(condition), "equilibrate": equilibrate}
        finish(out, ob.profile_predictions(ob.load(problem), None, *asked, **options))
    elif pair:
        finish(out, ob.profile_pair(ob.load(problem), None, pair, **options))
    else:
        finish(out, ob.profile(ob.load(problem), None, parameter or None, by=by, **options))
