import re
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from odebayes.errors import OdeBayesError


def _option(flag: str, form: str, text: str) -> Any:
    return typer.Option(flag, metavar=form, help=text, show_default=False)


def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL.xml", help="An SBML file.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="CSV, TSV or xlsx; long or wide.")],
    out: Annotated[Path, _option("--out", "DIR", "The folder for the problem's files.")],
    time: Annotated[str | None, _option("--time", "COLUMN", "The times.")] = None,
    values: Annotated[list[str] | None, _option("--value", "COLUMN", "Measurements.")] = None,
    observe: Annotated[
        list[str] | None,
        _option("--observe", "[NAME=]FORMULA", "What a column or label, or all of them, measures."),
    ] = None,
    observable: Annotated[
        str | None, _option("--observable", "COLUMN", "Labels of what each row measures.")
    ] = None,
    group: Annotated[
        str | None, _option("--group", "COLUMN", "Cells or subjects, for --by.")
    ] = None,
    condition: Annotated[
        str | None, _option("--condition", "COLUMN", "Labels of experimental conditions.")
    ] = None,
    sets: Annotated[
        list[str] | None,
        _option("--set", "COLUMN=ID", "A column that gives a parameter or a start value."),
    ] = None,
    sd: Annotated[list[str] | None, _option("--sd", "COLUMN", "Known standard deviations.")] = None,
    ignore: Annotated[list[str] | None, _option("--ignore", "COLUMN", "Leave this out.")] = None,
    noise: Annotated[
        str, _option("--noise", "KIND", "normal (the default), lognormal, laplace or gamma.")
    ] = "normal",
    estimate: Annotated[
        list[str] | None, _option("--estimate", "ID", "Also estimate this, such as a start value.")
    ] = None,
    fix: Annotated[list[str] | None, _option("--fix", "ID", "Keep the model's value.")] = None,
    time_unit: Annotated[
        str | None,
        _option("--time-unit", "UNIT[:UNIT]", "The table's unit, such as s, and then the model's."),
    ] = None,
    sheet: Annotated[str | None, _option("--sheet", "NAME", "The sheet of a workbook.")] = None,
    decimal: Annotated[str | None, _option("--decimal", "MARK", "A point or a comma.")] = None,
) -> None:
    """Write a PEtab problem from a model and a plain table.

    Columns are recognised by their names and by the model's. The options are for where that is not
    enough, and those that take a column or an id may be repeated where several make sense.
    """
    import odebayes as ob

    settings = _pairs(sets, "--set")
    if "" in settings:
        raise OdeBayesError(f"--set {settings['']} lacks a column. Write --set COLUMN=ID.")
    ob.init(
        model,
        data,
        out,
        time=time,
        values=values or (),
        observe=_pairs(observe, "--observe"),
        observable=observable,
        group=group,
        condition=condition,
        sets=settings,
        sd=sd or (),
        ignore=ignore or (),
        noise=noise,
        estimate=estimate or (),
        fix=fix or (),
        time_unit=time_unit,
        sheet=sheet,
        decimal=decimal,
    )
    problem, run = (shlex.quote(str(out / name)) for name in ("problem.yaml", "run"))
    print(f"\nThe tables in {out} are yours to edit. Then:")
    print(f"  odebayes check {problem}\n  odebayes analyze {problem} --out {run}")


def _pairs(entries: list[str] | None, flag: str) -> dict[str, str]:
    """NAME=TEXT by name, which is empty where it is left out."""
    pairs: dict[str, str] = {}
    for entry in entries or ():
        *name, text = re.split(r"(?<![<>=!])=(?!=)", entry)
        if (key := "=".join(name).strip()) in pairs:
            raise OdeBayesError(f"{flag} is given twice for {key or 'all columns'}. Keep one.")
        pairs[key] = text.strip()
    return pairs
