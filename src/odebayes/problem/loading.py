"""Finds a problem's files and reads them."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.problem.problem import Problem
from odebayes.problem.reading import read_table, read_text
from odebayes.problem.tables import KINDS, OPTIONAL, Tables, absent


def load(source: str | PathLike[str], *, solver: str = "auto", name: str | None = None) -> Problem:
    """Load a PEtab problem from its YAML file, or a bundled problem by name."""
    path = _locate(source)
    stem = path.absolute().parent.name if path.stem == "problem" else path.stem
    return Problem(read_tables(path), name or stem, solver=solver)


def bundled_folder() -> Path:
    """The folder that holds data/ and models/: in the installed package, or the checkout."""
    package = Path(__file__).parents[1]
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]


def bundled_problems() -> dict[str, Path]:
    return {p.parent.name: p for p in sorted(bundled_folder().glob("data/*/problem.yaml"))}


def _locate(source: str | PathLike[str]) -> Path:
    path, bundled = Path(source), bundled_problems()
    if path.is_file():
        return path
    if len(inside := list(path.glob("*.yaml"))) == 1:
        return inside[0]
    if str(source) in bundled:
        return bundled[str(source)]
    raise OdeBayesError(
        f"{source}: no such file.{did_you_mean(str(source), bundled)} Give the YAML file of a "
        f"PEtab problem, or a bundled problem: {', '.join(bundled)}."
    )


def read_tables(path: Path) -> Tables:
    try:
        index = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise OdeBayesError(f"{path}: not the YAML file of a PEtab problem. {error}") from None
    if not isinstance(index, dict) or "format_version" not in index:
        raise OdeBayesError(f"{path}: format_version is missing. Give a PEtab problem's YAML file.")
    major = str(index["format_version"]).split(".")[0]
    if major not in ("1", "2"):
        raise OdeBayesError(f"{path}: PEtab version {major} is not supported. Use 1 or 2.")
    version = int(major)
    listed, model_id = _listed_v1(path, index) if version == 1 else _listed_v2(path, index)
    models = _files(path, listed, "sbml")
    if len(models) > 1:
        raise OdeBayesError(f"{path}: several models in one problem are not supported. List one.")
    frames = {
        kind: absent(kind)
        if version == 2 and kind in OPTIONAL and not listed.get(f"{kind}_files")
        else _join([read_table(file, kind) for file in _files(path, listed, kind)])
        for kind in KINDS[version]
    }
    return Tables(version, read_text(models[0]), str(models[0]), frames, model_id)


def _listed_v1(path: Path, index: dict[str, Any]) -> tuple[dict[str, Any], str]:
    problems = index.get("problems")
    if not isinstance(problems, list) or len(problems) != 1 or not isinstance(problems[0], dict):
        raise OdeBayesError(f"{path}: `problems` must list exactly one problem.")
    return {**problems[0], "parameter_files": index.get("parameter_file")}, "model"


def _listed_v2(path: Path, index: dict[str, Any]) -> tuple[dict[str, Any], str]:
    models = index.get("model_files")
    if not (models and isinstance(models, dict)):
        raise OdeBayesError(f"{path}: `model_files` is missing. List the SBML model there.")
    for name, model in models.items():
        if not isinstance(model, dict) or "location" not in model:
            raise OdeBayesError(f"{path}: the model {name} needs a `location` and a `language`.")
        if str(model.get("language")).lower() != "sbml":
            raise OdeBayesError(
                f"{path}: the model {name} is in {model.get('language')}. Convert it to SBML."
            )
    locations = [model["location"] for model in models.values()]
    return {**index, "sbml_files": locations}, str(next(iter(models)))


def _files(path: Path, listed: dict[str, Any], kind: str) -> list[Path]:
    names = listed.get(f"{kind}_files")
    if not names:
        raise OdeBayesError(f"{path}: no {kind} file is listed. Add one.")
    return [path.parent / str(name) for name in (names if isinstance(names, list) else [names])]


def _join(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames).fillna("") if len(frames) > 1 else frames[0]
