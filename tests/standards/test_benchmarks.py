"""The published estimation problems, against their reference values or else pyPESTO."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from conftest import SHARED_DATA

import odebayes as ob
from odebayes.model.cache import build_environment, cache_folder

NAMES = sorted(path.name for path in SHARED_DATA.glob("petab-benchmarks/*_*")) or ["missing"]
# Quick to compile, and between them a pre-equilibration, switches and a log scale.
SAMPLED = ("Boehm", "Brannmark", "Zheng", "missing")
# Its reference is 14,892 above what pyPESTO makes of the present files.
OUTDATED = "Chen_MSB2009"
CASES = [pytest.param(n, marks=() if n.startswith(SAMPLED) else pytest.mark.slow) for n in NAMES]


def path_of(shared_data, name):
    return min((shared_data / "petab-benchmarks" / name).glob("*.yaml"))


def peer_log_likelihood(path):
    import petab.v1
    from pypesto.petab import PetabImporter

    index = yaml.safe_load(path.read_text())
    index["problems"][0].pop("visualization_files", None)
    problem = petab.v1.Problem.from_yaml(index, base_path=str(path.parent))
    folder = cache_folder() / "peer-values" / path.parent.name
    creator = PetabImporter(
        problem, output_folder=str(folder), model_name=folder.name, validate_petab=False
    ).create_objective_creator()
    model = creator.create_model(verbose=False, generate_sensitivity_code=False)
    objective = creator.create_objective(model=model, guess_steadystate=False)
    objective.amici_solver.set_relative_tolerance(1e-12)
    objective.amici_solver.set_absolute_tolerance(1e-14)
    objective.amici_solver.set_max_steps(10**6)
    return -objective(np.array(problem.x_nominal_scaled))


@pytest.mark.parametrize("name", CASES)
def test_likelihood(shared_data, name, monkeypatch):
    path = path_of(shared_data, name)
    problem = ob.load(path)
    found = problem.log_likelihood(problem.nominal)
    references = pd.read_csv(path.parents[1] / "reference.tsv", sep="\t", index_col=0)
    expected = references["log_likelihood_at_nominal"].drop(OUTDATED).get(name)
    if expected is None:
        monkeypatch.setenv("PATH", build_environment()["PATH"])
        monkeypatch.setenv("AMICI_CXXFLAGS", "-O0")
        expected = peer_log_likelihood(path)
    print(f"{name}: {found:.4f}, expected {expected:.4f}")
    assert found == pytest.approx(expected, abs=0.01, rel=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_gradient(shared_data, name):
    """Along random directions, from a point off the optimum, where the gradient is not noise."""
    problem, rng = ob.load(path_of(shared_data, name)), np.random.default_rng(0)
    sizes = problem.space.large_step(problem.nominal) * (problem.nominal != 0)
    x = problem.nominal + 0.003 * sizes * rng.uniform(-1, 1, len(sizes))
    gradient, tight = problem.gradient(x), problem.tight()
    for direction in sizes * rng.standard_normal((2, len(x))):
        errors = (
            np.diff(tight.log_likelihood(x + np.outer([-h, h], direction)))[0] / (2 * h)
            - gradient @ direction
            for h in (1e-5, 1e-4, 1e-6, 1e-7)
        )
        assert any(abs(error) < 1e-3 * np.linalg.norm(gradient * direction) for error in errors)


@pytest.mark.parametrize("name", CASES)
def test_the_exported_archive_is_the_same_problem(shared_data, name, tmp_path):
    problem = ob.load(path_of(shared_data, name))
    ob.export(problem, tmp_path)
    copy, x = ob.load(tmp_path / "problem.omex"), problem.nominal
    assert copy.parameter_ids == problem.parameter_ids
    assert copy.log_prior(x) == problem.log_prior(x)
    assert copy.log_likelihood(x) == pytest.approx(problem.log_likelihood(x), abs=1e-3, rel=1e-7)


@pytest.mark.slow
def test_the_largest_problem_fits_in_four_gigabytes(shared_data, tmp_path, monkeypatch):
    """The compiler's memory counts too, so the cache starts empty."""
    monkeypatch.setenv("ODEBAYES_CACHE", str(tmp_path))
    script = (
        "import resource, sys, numpy, odebayes\n"
        "problem = odebayes.load(sys.argv[1])\n"
        "assert numpy.isfinite(problem.gradient(problem.nominal)).all()\n"
        "print(sum(resource.getrusage(who).ru_maxrss for who in (0, -1)))"
    )
    command = [sys.executable, "-c", script, path_of(shared_data, "Chen_MSB2009")]
    peak = int(subprocess.run(command, capture_output=True, check=True).stdout)
    assert peak * (1 if sys.platform == "darwin" else 1024) < 4e9
