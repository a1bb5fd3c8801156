from pathlib import Path
from typing import Annotated

import typer

from odebayes.cli.shared import RunArgument

_FILES_SHOWN = 30


def command(
    directory: RunArgument,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Default: export/ in the run.")
    ] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format", metavar="NAME", help="sbml, petab, combine, netcdf or csv. Default: all."
        ),
    ] = None,
    conditions: Annotated[
        list[str] | None,
        typer.Option("--condition", metavar="ID", help="Also write SBML for this condition."),
    ] = None,
) -> None:
    """Write a run's fitted model, problem and draws for other tools."""
    import odebayes as ob

    files = ob.export(directory, out, formats=formats or (), conditions=conditions or ())
    about = next(path for path in files if path.name == "about.txt")
    print(about.read_text(encoding="utf-8"), *files[:_FILES_SHOWN], sep="\n")
    if len(files) > _FILES_SHOWN:
        print(f"and {len(files) - _FILES_SHOWN:,} more")
