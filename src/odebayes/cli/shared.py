"""The options that commands share, and how a stage's command ends."""

from pathlib import Path
from typing import Annotated, Any

import typer

UNRELIABLE = 3

ProblemArgument = Annotated[
    str,
    typer.Argument(
        metavar="PROBLEM",
        help="A PEtab YAML file or its folder, a COMBINE archive, or a bundled problem's name.",
    ),
]
RunArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A run directory.")]
Out = Annotated[
    Path,
    typer.Option("--out", metavar="DIR", help="The run directory. The same command resumes it."),
]
Seed = Annotated[
    int, typer.Option("--seed", min=0, metavar="N", help="One seed always gives one result.")
]
Workers = Annotated[
    int | None,
    typer.Option(
        "--workers", min=1, metavar="N", help="Worker processes. Default: every core that helps."
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler."),
]
Starts = Annotated[
    int | None,
    typer.Option(
        "--starts", min=1, metavar="N", help="Starts of the fit. Asking for more extends a run."
    ),
]
Solves = Annotated[
    int | None,
    typer.Option(
        "--budget",
        min=1,
        metavar="N",
        help="Solves after which sampling gives up. Default: 500000.",
    ),
]
By = Annotated[
    str | None,
    typer.Option("--by", metavar="COLUMN", help="Treat each value of this column separately."),
]
Level = Annotated[float, typer.Option("--level", metavar="NUMBER", help="The confidence level.")]
Times = Annotated[
    str,
    typer.Option(
        "--times", metavar="LIST", help="Such as 0,5,inf, or 0:120:7 for 7 from 0 to 120."
    ),
]
Conditions = Annotated[
    list[str] | None,
    typer.Option(
        "--condition",
        metavar="TEXT",
        help="An id, or a new one: 'NAME: k1=0; k2=2*k2'. Repeatable.",
    ),
]
Equilibrate = Annotated[
    bool, typer.Option("--equilibrate", help="Apply changes during pre-equilibration too.")
]


def finish(out: Path, result: Any) -> None:
    """Prints a stage's result, and concludes."""
    print(result, end="\n\n", flush=True)
    conclude(out, result)


def conclude(out: Path, *results: Any) -> None:
    """Writes the report of all that `out` holds, repeats its cautions and sets the exit status."""
    from odebayes.stages.reporting import report_run
    from odebayes.stages.saved import Run
    from odebayes.workflow.directory import RunDirectory

    run = Run(out, results[0].problem)
    for caution in filter(None, (section.caution for section in report_run(run))):
        print(f"Take care. {caution}", end="\n\n")
    print(f"Report: {RunDirectory(out).report.absolute()}")
    if not all(result.reliable for result in results):
        raise typer.Exit(UNRELIABLE)
