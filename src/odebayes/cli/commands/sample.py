from typing import Annotated, Any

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
    finish,
)


def command(
    problem: ProblemArgument,
    out: Out,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="auto, mh, am, phs, amphs, copula or pt.")
    ] = "auto",
    ess: Annotated[
        float | None,
        typer.Option(metavar="NUMBER", help="The effective sample size to reach. Default: 400."),
    ] = None,
    budget: Solves = None,
    draws: Annotated[
        int | None,
        typer.Option(metavar="N", help="Take this many draws per chain, converged or not."),
    ] = None,
    chains: Annotated[
        int | None, typer.Option(metavar="N", help="Every eight chains can use one more worker.")
    ] = None,
    starts: Starts = None,
    by: By = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Sample the posterior until the chains have converged."""
    import odebayes as ob

    options: dict[str, Any] = {"ess": ess, "budget": budget, "draws": draws, "chains": chains}
    options |= {"starts": starts, "by": by, "workers": workers, "executor": scheduler}
    given = {name: value for name, value in options.items() if value is not None}
    finish(out, ob.sample(ob.load(problem), method=method, seed=seed, out=out, **given))
