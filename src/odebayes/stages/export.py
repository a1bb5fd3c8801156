"""Results in the formats of other tools."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from odebayes import __version__
from odebayes.arguments import as_list, require_choice
from odebayes.errors import OdeBayesError
from odebayes.exchange import fitted, names
from odebayes.problem.archives import pack
from odebayes.problem.problem import Problem
from odebayes.stages.saved import Run
from odebayes.wording import listing
from odebayes.workflow.handover import Content, hand_over

_OF_FIT, _OF_DRAWS = ("sbml", "petab", "combine"), ("netcdf", "csv")
_CSV_ROWS = 20_000


def export(
    source: Any,
    out: str | PathLike[str] | None = None,
    *,
    formats: str | Sequence[str] = (),
    conditions: str | Sequence[str] = (),
) -> list[Path]:
    """Write a run, a fit, a posterior or a problem for other tools, and return the files.

    `source` may be a run's directory. `out` is by default the folder `export` in the run.
    `formats` are among sbml, petab, combine, netcdf and csv: by default all that `source` has.
    Each of `conditions` gets an SBML file of its own. Edited files are never replaced.
    """
    if isinstance(source, str | PathLike):
        source = Run(Path(source))
    if out is None and not isinstance(source, Run):
        raise OdeBayesError("Give `out`, the folder to write to.")
    folder = source.path / "export" if out is None else Path(out).expanduser()
    fit, posterior = _results(source)
    formats = _checked(as_list(formats), fit, posterior)
    if (conditions := as_list(conditions)) and "sbml" not in formats:
        raise OdeBayesError("A condition is exported as SBML. Add that format, from a fit.")
    if by := getattr(posterior if fit is None else fit, "by", None):
        files: dict[str, Content] = {}
        folders: set[str] = set()
        for label in posterior if fit is None else fit:
            folders.add(name := names.identifier(f"{by}_{label}", folders))
            own = [
                r[label] if r is not None and label in list(r) else None for r in (fit, posterior)
            ]
            files |= _within(name, _files(own[0], own[1], formats, conditions))
    else:
        files = _files(fit, posterior, formats, conditions)
    return hand_over(folder, files)


def _results(source: Any) -> tuple[Any, Any]:
    """What gives the parameters' values, and what gives draws. Either may be None."""
    if hasattr(source, "posterior"):
        fit, posterior = source.fit, source.posterior
    elif isinstance(source, Problem):
        fit, posterior = source, None
    else:
        stage = getattr(source, "stage", type(source).__name__.lower())
        fit, posterior = (source if stage == name else None for name in ("fit", "posterior"))
    if fit is None and posterior is None:
        raise OdeBayesError(
            f"{getattr(source, 'path', type(source).__name__)} holds no fit and no posterior to "
            "export. Run `odebayes fit` first."
        )
    if fit is None and not isinstance(posterior.problem, Problem):
        raise OdeBayesError("These draws are of a plain density. Save them with `to_arviz()`.")
    return fit, posterior


def _checked(asked: list[str], fit: Any, posterior: Any) -> list[str]:
    possible = [*(() if fit is None else _OF_FIT), *(() if posterior is None else _OF_DRAWS)]
    for name in asked:
        require_choice("format", name, (*_OF_FIT, *_OF_DRAWS))
        if name not in possible:
            stage = "fit" if name in _OF_FIT else "sample"
            raise OdeBayesError(f"{name} needs the result of `odebayes {stage}`. Run that first.")
    return asked or possible


def _files(
    fit: Any, posterior: Any, formats: list[str], conditions: list[str]
) -> dict[str, Content]:
    files: dict[str, Content] = {}
    notes = []
    if fit is not None and set(formats) & set(_OF_FIT):
        problem = _at_best(fit)
        notes += [*_about(problem), _origin(fit)]
        if "sbml" in formats:
            files |= _models(problem, conditions, notes)
        petab = fitted.petab_files(problem) if {"petab", "combine"} & set(formats) else {}
        if "petab" in formats:
            files |= _within("petab", dict(petab))
        if "combine" in formats:
            files["problem.omex"] = pack(petab, problem.tables.version)
    if posterior is not None and set(formats) & set(_OF_DRAWS):
        notes = notes or _about(posterior.problem)
        subject = "The draws" if posterior.reliable else "The draws are UNRELIABLE"
        notes.append(f"{subject}: {posterior.verdict}")
        if "netcdf" in formats:
            files["draws.nc"] = partial(_write_netcdf, posterior)
        if "csv" in formats:
            files["draws.csv"] = partial(_write_csv, posterior)
    return {**files, "about.txt": "".join(f"{note}\n" for note in notes).encode()}


def _at_best(fit: Any) -> Problem:
    """The problem whose nominal values are the best fit."""
    if isinstance(fit, Problem):
        if unset := [p.id for p in fit.definition.parameters if pd.isna(p.nominal)]:
            raise OdeBayesError(f"There is no nominal value for {listing(unset)}. Export a fit.")
        return fit
    problem = fit.problem
    # Rounding may put a value at its bound just outside.
    values = {
        parameter.id: min(max(value, parameter.lower), parameter.upper)
        for parameter, value in zip(
            problem.definition.estimated, problem.space.to_linear(fit.x), strict=True
        )
    }
    return problem.with_nominal(values)


def _about(problem: Problem) -> list[str]:
    notes = [f"Exported by odebayes {__version__} from the problem {problem.name}."]
    if problem.simulated:
        notes.append("Its measurements are SIMULATED.")
    if extensions := problem.tables.extensions():
        notes.append(
            f"It uses {listing(extensions)}, an extension of PEtab that other tools will refuse."
        )
    return notes


def _origin(fit: Any) -> str:
    if isinstance(fit, Problem):
        return "The values are its nominal ones."
    doubt = "" if fit.reliable else ", and UNRELIABLE"
    return f"The values are fitted{doubt}. {fit.verdict}"


def _models(problem: Problem, conditions: list[str], notes: list[str]) -> dict[str, Content]:
    known = fitted.experiments(problem)
    if len(known) == 1:
        texts = {"model": fitted.sbml_text(problem, known[0], notes)}
    else:
        note = "What conditions set is not in model.xml; --condition gives the model under one."
        texts = {"model": fitted.sbml_text(problem, None, [*notes, note])}
    for name in dict.fromkeys(conditions):
        experiment = fitted.experiment_named(problem, name)
        about = [*notes, f"This is the model under {experiment}."]
        texts[names.identifier(f"model_{name}", texts)] = fitted.sbml_text(
            problem, experiment, about
        )
    return {f"{name}.xml": text.encode() for name, text in texts.items()}


def _write_netcdf(posterior: Any, path: Path) -> None:
    tree = posterior.to_arviz()
    tree.attrs |= {"verdict": posterior.verdict, "simulated": int(posterior.problem.simulated)}
    tree.to_netcdf(path, engine="h5netcdf")


def _write_csv(posterior: Any, path: Path) -> None:
    space = posterior.problem.space
    with path.open("w", encoding="utf-8", newline="") as file:
        for chain, draws in enumerate(posterior.x):
            for start in range(0, len(draws), _CSV_ROWS):
                values = space.to_linear(draws[start : start + _CSV_ROWS])
                numbers = [[chain], range(start, start + len(values))]
                index = pd.MultiIndex.from_product(numbers, names=["chain", "draw"])
                pd.DataFrame(values, index, space.ids).to_csv(file, header=not (chain or start))


def _within(folder: str, files: dict[str, Content]) -> dict[str, Content]:
    return {f"{folder}/{name}": content for name, content in files.items()}
