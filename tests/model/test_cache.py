import os
import subprocess
import sys
import time

import pytest
from problems import pairing, pairing_model, sbml, write

import odebayes as ob
from odebayes.model.dynamics import dynamics_of
from odebayes.model.sbml import read_sbml


def digest(model):
    return dynamics_of(read_sbml(model, "model.xml")).digest


def test_the_key_follows_the_equations_and_not_names_or_values():
    renamed = sbml({"rate": 7.0}, {"B": 3}, [({"B": -1}, "rate * B^2")])
    cubic = sbml({"k": 1.0, "a0": 1.0}, {"A": "a0"}, [({"A": -1}, "k * A^3")])
    assert digest(renamed) == digest(pairing_model()) != digest(cubic)


def test_concurrent_builds_after_a_killed_one_compile_once(tmp_path):
    problem = pairing()
    script = (
        "import sys, odebayes as ob; p = ob.load(sys.argv[1]); print(p.log_likelihood(p.nominal))"
    )
    command = [sys.executable, "-c", script, write(problem, tmp_path / "problem")]
    options = {"env": {**os.environ, "ODEBAYES_CACHE": str(tmp_path)}, "stdout": subprocess.PIPE}
    killed = subprocess.Popen(command, **options)
    while not list(tmp_path.glob("models/*.build*/setup.py")):
        assert killed.poll() is None
        time.sleep(0.02)
    killed.kill()
    killed.communicate()

    racers = [subprocess.Popen(command, **options) for _ in range(2)]
    values = [float(racer.communicate()[0]) for racer in racers]
    assert values == [problem.log_likelihood(problem.nominal)] * 2
    assert len([path for path in tmp_path.glob("models/model_*") if not path.suffix]) == 1


def test_a_missing_compiler_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("ODEBAYES_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", "no-such-compiler")
    problem = pairing()
    with pytest.raises(ob.OdeBayesError, match=r"C\+\+20 compiler"):
        problem.log_likelihood(problem.nominal)


def test_a_cached_model_runs_without_amicis_importers_and_beside_them(tmp_path):
    problem = pairing()
    expected = problem.log_likelihood(problem.nominal)
    script = """
import sys, odebayes as ob
p = ob.load(sys.argv[1])
print(p.log_likelihood(p.nominal), "amici.importers" in sys.modules)
import amici.sim.sundials
again = ob.load(sys.argv[1])
print(p.log_likelihood(p.nominal), again.log_likelihood(p.nominal), amici.SbmlImporter.__name__)
"""
    printed = subprocess.check_output([sys.executable, "-c", script, write(problem, tmp_path)])
    assert printed.decode().split() == [
        str(expected),
        "False",
        *[str(expected)] * 2,
        "SbmlImporter",
    ]
