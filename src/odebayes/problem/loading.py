"""Finds a problem's files and reads them."""

from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.importing import collector_paused
from odebayes.model.documents import self_contained
from odebayes.problem.archives import entry_point, unpacked
from odebayes.problem.deriving import Table, given_table
from odebayes.problem.problem import Problem
from odebayes.problem.reading import MEGABYTE, read_text
from odebayes.problem.sheets import note_misspelt_columns, read_petab_table
from odebayes.problem.tables import EXTENSION, KINDS, OPTIONAL, Faults, Tables, absent
from odebayes.problem.versions import definition_of
from odebayes.wording import listing

type Source = str | PathLike[str]

_ARCHIVES = (".omex", ".zip", ".sedx", ".sbex", ".cmex", ".combine")


@collector_paused()
def load(source: Source, *, solver: str = "auto", name: str | None = None) -> Problem:
    """Load a PEtab problem from its YAML file or a COMBINE archive, or a bundled one by name."""
    path = _locate(source)
    stem = path.absolute().parent.name if path.stem == "problem" else path.stem
    tables = _read_archive(path) if path.suffix.lower() in _ARCHIVES else read_tables(path)
    return _problem(tables, name or stem, solver, remembers=True)


def from_petab(
    model: Source,
    *,
    parameters: Table,
    observables: Table,
    measurements: Table,
    conditions: Table | None = None,
    experiments: Table | None = None,
    mapping: Table | None = None,
    name: str = "problem",
    solver: str = "auto",
) -> Problem:
    """A problem from SBML, as a file or as text, and PEtab's tables, as DataFrames or files.

    The tables are of version 1 if the measurements have a simulationConditionId, else version 2.
    """
    given = (parameters, observables, conditions, measurements, experiments, mapping)
    frames = {
        kind: given_table(table, kind)
        for kind, table in zip(KINDS[2], given, strict=True)
        if table is not None
    }
    version = 1 if "simulationConditionId" in frames["measurement"] else 2
    if version == 1 and frames.keys() != set(KINDS[1]):
        raise OdeBayesError(
            "The measurements have a simulationConditionId, so the tables are of PEtab v1. "
            "Give `conditions`, and neither `experiments` nor `mapping`."
        )
    frames = {kind: frames[kind] if kind in frames else absent(kind) for kind in KINDS[version]}
    model_id = next(filter(None, frames["measurement"].get("modelId", ())), "model")
    return _problem(Tables(version, *read_model(model), frames, model_id), name, solver)


def read_model(model: Source) -> tuple[str, str]:
    """The SBML text of a file, or that text itself, and its name in messages."""
    if isinstance(model, str) and model.lstrip().startswith("<"):
        return model, "model"
    path = Path(model).expanduser()
    return self_contained(read_text(path), path, read_text), str(path)


def bundled_folder() -> Path:
    """The folder that holds data/ and models/: in the installed package, or the checkout."""
    package = Path(__file__).parents[1]
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]


def bundled_problems() -> dict[str, Path]:
    return {p.parent.name: p for p in sorted(bundled_folder().glob("data/*/problem.yaml"))}


def read_tables(path: Path, within: Path | None = None) -> Tables:
    """The problem that a YAML file lists. With `within`, it may list no file outside that."""
    index = _read_index(path)
    version = int(str(index["format_version"]).split(".")[0])
    listed, model_id = _listed_v1(path, index) if version == 1 else _listed_v2(path, index)
    faults, frames, model, visualization = Faults(), {}, ("", ""), None
    with faults.noting():
        first, *others = _files(path, listed, "sbml", within)
        if others:
            raise OdeBayesError(f"{path}: several models in one problem are not supported.")
        model = read_model(first)
    for kind in KINDS[version]:
        with faults.noting():
            if version == 2 and kind in OPTIONAL and not listed.get(f"{kind}_files"):
                frames[kind] = absent(kind)
            else:
                files = _files(path, listed, kind, within)
                frames[kind] = _join([read_petab_table(file, kind) for file in files])
    # No result depends on it, so it is no reason to refuse a problem.
    with suppress(OdeBayesError):
        files = _files(path, listed, "visualization", within)
        visualization = _join([read_petab_table(file, "visualization") for file in files])
    tables = Tables(version, *model, frames, model_id, visualization)
    if faults.lines():
        _note_misspelt(tables, faults)
        with faults.noting():
            definition_of(tables, probing=False)
    faults.raise_any()
    return tables


def _note_misspelt(tables: Tables, faults: Faults) -> None:
    for kind, frame in tables.frames.items():
        note_misspelt_columns(frame, kind, faults)


def _problem(tables: Tables, name: str, solver: str, remembers: bool = False) -> Problem:
    faults = Faults()
    _note_misspelt(tables, faults)
    with faults.noting():
        problem = Problem(tables, name, solver=solver, remembers=remembers)
    faults.raise_any()
    return problem


def _locate(source: Source) -> Path:
    path, bundled = Path(source).expanduser(), bundled_problems()
    if path.is_file():
        return path
    if (path / "problem.yaml").is_file():
        return path / "problem.yaml"
    inside = sorted(path.glob("*.yaml"))
    main = [file for file in inside if len(inside) == 1 or file.stem == path.resolve().name]
    if main:
        return main[0]
    if str(source) in bundled:
        return bundled[str(source)]
    if inside:
        names = listing([file.name for file in inside])
        raise OdeBayesError(f"{source}: the folder holds {names}. Give the one that you mean.")
    if (path / "inputs" / "problem.yaml").is_file():
        raise OdeBayesError(f"{source}: this is a run. Its problem is in {path / 'inputs'}.")
    fault = "the folder holds no YAML file" if path.is_dir() else "no such file"
    hint = did_you_mean(str(source), [*bundled, *map(str, path.parent.glob("*.yaml"))])
    raise OdeBayesError(
        f"{source}: {fault}.{hint} Give the YAML file of a PEtab problem, which `odebayes init` "
        f"makes from a model and a table, or a bundled problem: {', '.join(bundled)}."
    )


def _read_archive(path: Path) -> Tables:
    """Messages and rows name the archive, in place of the folder that it was unpacked to."""
    with unpacked(path) as folder:

        def shown(place: str) -> str:
            return place.replace(str(folder), str(path))

        try:
            tables = read_tables(entry_point(folder), within=folder)
        except OdeBayesError as error:
            raise OdeBayesError(shown(str(error))) from None
    frames = {kind: frame.rename(index=shown) for kind, frame in tables.frames.items()}
    for frame in frames.values():
        frame.attrs = {key: shown(value) for key, value in frame.attrs.items()}
    return replace(tables, sbml_source=shown(tables.sbml_source), frames=frames)


def _read_index(path: Path) -> dict[str, Any]:
    if path.suffix.lower() in (".xml", ".sbml", ".csv", ".tsv", ".xlsx"):
        raise OdeBayesError(
            f"{path}: not the YAML file of a PEtab problem. Give that, or make one from a model "
            "and a table with `odebayes init MODEL.xml DATA --out DIR`."
        )
    try:
        index = yaml.load(read_text(path, MEGABYTE), _PlainLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise OdeBayesError(f"{path}: not the YAML file of a PEtab problem. {error}") from None
    version = index.get("format_version") if isinstance(index, dict) else None
    if not (version and isinstance(version, str)):
        raise OdeBayesError(f"{path}: format_version is missing. Give a PEtab problem's YAML file.")
    if version.split(".")[0] not in ("1", "2"):
        raise OdeBayesError(f"{path}: PEtab version {version} is not supported. Use 1 or 2.")
    extensions = index.get("extensions")
    for name, about in extensions.items() if isinstance(extensions, dict) else ():
        optional = isinstance(about, dict) and about.get("required") in ("false", "False", "no")
        if name != EXTENSION and not optional:
            raise OdeBayesError(f"{path}: it needs the extension {name}, which is not supported.")
    return index


class _PlainLoader(yaml.BaseLoader):
    """Every scalar is text, so that a file may be called 1.10 or no."""

    def construct_scalar(self, node: Any) -> Any:
        return None if node.value in ("", "null", "~") else super().construct_scalar(node)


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
        if not isinstance(model, dict) or not isinstance(model.get("language"), str):
            raise OdeBayesError(f"{path}: the model {name} needs a `location` and a `language`.")
        if model["language"].lower() != "sbml":
            raise OdeBayesError(f"{path}: the model is in {model['language']}. Convert it to SBML.")
    known = [f"{kind}_files" for kind in ("model", "visualization", *KINDS[2])]
    for key in index:
        # A misspelt key would drop an optional table, and with it the experiment's design.
        if key not in known and (hint := did_you_mean(str(key), known)):
            raise OdeBayesError(f"{path}: {key!r} is not a key of PEtab v2.{hint}")
    locations = [model.get("location") for model in models.values()]
    return {**index, "sbml_files": locations}, str(next(iter(models)))


def _files(path: Path, listed: dict[str, Any], kind: str, within: Path | None) -> list[Path]:
    names = listed.get(f"{kind}_files")
    names = names if isinstance(names, list) else [names]
    if not names or not all(isinstance(name, str) and name.isprintable() for name in names):
        raise OdeBayesError(f"{path}: no {kind} file is listed by name. Add one.")
    if len(set(names)) < len(names):
        raise OdeBayesError(f"{path}: a {kind} file is listed twice. List it once.")
    for name in names:
        if "://" in name:
            raise OdeBayesError(f"{path}: {name} is an address. Download it and list the copy.")
        if within and not (path.parent / name).resolve().is_relative_to(within):
            raise OdeBayesError(f"{path}: {name} lies outside the archive. Add it to the archive.")
    return [path.parent / name for name in names]


def _join(frames: list[pd.DataFrame]) -> pd.DataFrame:
    if len(frames) == 1:
        return frames[0]
    joined = pd.concat(frames).fillna("")
    joined.attrs["source"] = " and ".join(frame.attrs["source"] for frame in frames)
    return joined
