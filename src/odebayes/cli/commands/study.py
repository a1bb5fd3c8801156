from pathlib import Path
from typing import Annotated

import typer

from odebayes.cli.shared import UNRELIABLE, Out, Scheduler, Seed, Workers
from odebayes.errors import OdeBayesError


def command(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="jak2-stat5, epo-receptor, zirconium, single-cell, dimerization, "
            "analytic-evidence, noise-model or optimizers.",
        ),
    ],
    out: Out,
    full: Annotated[bool, typer.Option("--full", help="Use the published sample sizes.")] = False,
    data: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Measurements to use instead of downloading them."),
    ] = None,
    size: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=N", help="Set one of the sizes that the study's report lists."),
    ] = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Reproduce a published study, and set its claims beside our results."""
    import odebayes as ob

    sizes = {}
    for text in size or ():
        key, _, count = text.partition("=")
        if not count.strip().isdecimal():
            raise OdeBayesError(f"--size {text} is not NAME=N with a whole number N.")
        sizes[key.strip()] = int(count)
    findings = ob.study(
        name, out, full=full, data=data, sizes=sizes, seed=seed, workers=workers, executor=scheduler
    )
    print(f"{findings}\n\nReport: {findings.report.absolute()}")
    if not findings.reliable:
        raise typer.Exit(UNRELIABLE)
