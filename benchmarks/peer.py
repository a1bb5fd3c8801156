"""The published problems, pyPESTO as the peer, and a timer that treats both sides alike."""

import logging
import os
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from odebayes.model.cache import build_environment, cache_folder

DATA = Path(os.environ.get("ODEBAYES_TEST_DATA", Path(__file__).parents[2] / "shared/data"))
PUBLISHED = DATA / "petab-benchmarks"


def published(author):
    """The YAML file of a published problem, from its first author's name."""
    return min(PUBLISHED.glob(f"{author}_*/*.yaml"), key=lambda path: "test" in path.name)


def authors():
    return sorted(folder.name.split("_")[0] for folder in PUBLISHED.iterdir() if folder.is_dir())


def best_known_objectives():
    table = pd.read_csv(PUBLISHED / "reference.tsv", sep="\t").dropna()
    return dict(
        zip(table["problem"].str.split("_").str[0], table["best_known_objective"], strict=True)
    )


def peer_folder(path):
    name = Path(path).absolute().parent.name.replace("-", "_")
    return cache_folder() / "peer" / f"peer_{name}"


def peer_problem(path, rtol=None, atol=None, folder=None):
    """The PEtab problem at `path` in pyPESTO, at its default settings unless tolerances are given.

    Its compiled model is kept in `folder`, by default in our cache under the problem's name.
    """
    import petab.v1 as petab
    from pypesto.petab import PetabImporter

    os.environ.update(build_environment())
    warnings.filterwarnings("ignore", module="pypesto|petab|amici|fides")
    logging.disable(logging.ERROR)
    index = yaml.safe_load(Path(path).read_text(encoding="utf-8"))
    index["problems"][0].pop("visualization_files", None)  # listed, but not always there
    tables = petab.Problem.from_yaml(index, base_path=str(Path(path).parent))
    if petab.lint.measurement_table_has_timepoint_specific_mappings(
        tables.measurement_df, allow_scalar_numeric_noise_parameters=True
    ):
        petab.flatten_timepoint_specific_output_overrides(tables)  # or the peer refuses it
    importer = PetabImporter(
        tables,
        output_folder=str(folder or peer_folder(path)),
        model_name=peer_folder(path).name,
    )
    problem = importer.create_problem(verbose=False)
    for solver in solvers_of(problem) if rtol is not None else ():
        solver.set_relative_tolerance(rtol)
        solver.set_absolute_tolerance(atol)
    return problem


def solvers_of(peer):
    """With priors, its objective is a sum of parts."""
    parts = getattr(peer.objective, "_objectives", [peer.objective])
    return [part.amici_solver for part in parts if hasattr(part, "amici_solver")]


def peer_point(peer, problem, x):
    """Our point `x` in the order of the peer's free parameters."""
    values = dict(zip(problem.parameter_ids, x, strict=True))
    return np.array([values[name] for name in peer.get_reduced_vector(peer.x_names)])


def cpu_seconds(function, points, warm=True):
    """The median CPU time of a call over `points`, with `warm` after one call to warm up."""
    if warm:
        function(points[0])
    times = []
    for point in points:
        began = time.process_time()
        function(point)
        times.append(time.process_time() - began)
    return float(np.median(times))
