from typing import Annotated

import typer

from odebayes.cli.shared import By, Out, ProblemArgument, Scheduler, Seed, Starts, Workers, finish


def command(
    problem: ProblemArgument,
    out: Out,
    starts: Starts = None,
    method: Annotated[str, typer.Option(help="The sampler; see `odebayes sample`.")] = "auto",
    by: By = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """The main job: fit, profile, sample, predict, and write the report."""
    import odebayes as ob

    place = {"workers": workers, "executor": scheduler}
    run = ob.analyze(ob.load(problem), out, starts=starts, method=method, by=by, seed=seed, **place)
    finish(out, run.fit, run.profiles, run.posterior, run.predictions)
