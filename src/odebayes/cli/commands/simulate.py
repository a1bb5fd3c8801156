from pathlib import Path
from typing import Annotated

import typer

from odebayes.cli.parsing import parse_numbers
from odebayes.errors import OdeBayesError


def _ids(flag: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(flag, metavar="ID,ID", help=text)


def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL.xml", help="An SBML file.")],
    until: Annotated[
        float, typer.Option("--until", metavar="NUMBER", help="The last time.")
    ] = 100.0,
    points: Annotated[
        int,
        typer.Option("--points", min=2, max=100_000, metavar="N", help="Times from 0 to the last."),
    ] = 201,
    times: Annotated[
        str | None,
        typer.Option("--times", metavar="T,T", help="Instead: 0,5,inf or FIRST:LAST:COUNT."),
    ] = None,
    variables: Annotated[
        list[str] | None, _ids("--variables", "Columns. Default: every species.")
    ] = None,
    amounts: Annotated[
        list[str] | None, _ids("--amounts", "Species to give as amounts, not concentrations.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="ID=VALUE", help="Replace a parameter or a start value."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Default: MODEL-simulation.")
    ] = None,
) -> None:
    """Simulate an SBML model, and write a table and a plot."""
    import numpy as np

    from odebayes.model.sbml import read_sbml
    from odebayes.problem.loading import read_model
    from odebayes.report.simulate import plot
    from odebayes.report.style import png
    from odebayes.stages.simulate import simulate
    from odebayes.workflow.files import write_bytes, write_table

    if not 0 < until < np.inf:
        raise OdeBayesError("--until must be a time above zero. For the steady state: --times inf")
    pairs = [setting.partition("=") for setting in settings or ()]
    table = simulate(
        model,
        parse_numbers(times, "--times") if times else until * np.arange(points) / (points - 1),
        variables=_split(variables) if variables else None,
        amounts=_split(amounts or []),
        values={name.strip(): _number(value, f"--set {name}") for name, _, value in pairs},
    )
    system = read_sbml(*read_model(model))
    folder = out or Path(f"{model.stem}-simulation")
    write_table(folder / "simulation.tsv", table)
    write_bytes(folder / "simulation.png", png(plot(table, system.names, system.time_unit)))
    print(table.to_string(index=False, max_rows=10, max_cols=8), end="\n\n")
    print(f"Table: {folder.absolute() / 'simulation.tsv'}")
    print(f"Plot: {folder.absolute() / 'simulation.png'}")


def _split(texts: list[str]) -> list[str]:
    return " ".join(texts).replace(",", " ").split()


def _number(text: str, flag: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise OdeBayesError(f"{flag}: {text!r} is not a number.") from None
