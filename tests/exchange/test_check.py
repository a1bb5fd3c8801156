from pathlib import Path

import numpy as np
import pytest
from commands import invoke
from problems import curve, pairing, parameter, write

import odebayes as ob


def test_every_fault_is_listed_at_once(tmp_path):
    rows = [parameter("slope", 2, 0.1, 10), parameter("base", 1, 0.1, 10)]
    index = write(curve("slope * time + base", rows, range(300), range(300)), tmp_path)
    for name, old, new in [
        ("observables", "slope", "slop"),
        ("parameters", "base\tlog10", "base\tlog11"),
        ("measurements", "control", "contrl"),
        ("measurements", "\n299\t299", "\n299\tmany"),
    ]:
        path = tmp_path / f"{name}.tsv"
        path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ob.OdeBayesError) as error:
        ob.check(index)
    parameters, observables, repeated, last = str(error.value).splitlines()
    assert "parameters.tsv, row 3" in parameters and "Did you mean 'log10'" in parameters
    assert "observables.tsv, row 2" in observables and "Did you mean 'slope'" in observables
    assert "Did you mean 'control'" in repeated and repeated.endswith("row 21, and 280 more.")
    assert "measurements.tsv, row 301" in last


BROKEN_FILES = {
    "no model": {"model.xml": None},
    "empty model": {"model.xml": ""},
    "not a model": {"model.xml": "<sbml>"},
    "no parameters": {"parameters.tsv": None},
    "no conditions or model": {"conditions.tsv": None, "model.xml": None},
    "no formulas": {"observables.tsv": "observableId\tnoiseFormula\ny\t1"},
}


@pytest.mark.parametrize("case", BROKEN_FILES)
def test_a_broken_file_hides_no_fault_in_a_row_and_invents_none(case, tmp_path):
    index = write(curve("a", [parameter("a", 1, 0.1, 10)], [1], [12345]), tmp_path)
    rows = tmp_path / "measurements.tsv"
    rows.write_text(rows.read_text().replace("12345", "many"))
    for name, text in BROKEN_FILES[case].items():
        (tmp_path / name).unlink() if text is None else (tmp_path / name).write_text(text)
    with pytest.raises(ob.OdeBayesError) as error:
        ob.check(index)
    *files, row = str(error.value).splitlines()
    assert sorted(Path(line.partition(": ")[0]).name for line in files) == [*BROKEN_FILES[case]]
    assert "measurements.tsv, row 2: measurement is 'many'" in row


@pytest.mark.parametrize("lost", ["model", "parameters", "conditions", "experiments"])
def test_a_missing_file_of_version_2_is_the_only_fault(lost, shared_data, tmp_path):
    index = write(ob.load(shared_data / "petab-test-suite/v2.0.0/0010/_0010.yaml"), tmp_path)
    next(tmp_path.glob(f"{lost}.*")).unlink()
    with pytest.raises(ob.OdeBayesError, match=rf"^\S+{lost}.\w+: No such file[^\n]+$"):
        ob.check(index)


@pytest.mark.parametrize("name", ["dimerization", "zirconium-hmgu", "gmp-plateau"])
def test_sound_problems_pass(name):
    result = invoke("check", name)
    assert result.exit_code == 0 and "The gradient agrees" in result.output


def test_kinks_bounds_and_idle_parameters_raise_no_alarm():
    rows = [parameter("a", 0, 0, 1, "lin"), parameter("b", 10, 0.1, 10), parameter("c", 1, 0.1, 9)]
    times = np.linspace(0, 20, 400)
    formula = "sqrt(a) + abs(time - b) + piecewise(c, time > 99, 0)"
    problem = curve(formula, rows, times, np.abs(times - 9), distribution="laplace")
    for seed in range(10):
        result = ob.check(problem, seed=seed)
        assert result.reliable and set(result.gradients["verdict"]) == {"agrees"}
    assert "does not depend on c" in repr(result)


def test_a_wrong_gradient_is_found_even_from_the_optimum(monkeypatch):
    problem = pairing()
    best = ob.fit(problem, starts=3, workers=1).parameters["estimate"]
    problem = problem.with_nominal(best.to_dict())
    assert ob.check(problem).reliable
    right = ob.Problem.gradient
    monkeypatch.setattr(ob.Problem, "gradient", lambda self, x: right(self, x) * [1.02, 1, 1])
    result = ob.check(problem)
    assert result.gradients["verdict"].tolist() == ["differs", "agrees", "agrees"]
    assert not result.reliable and "The gradient by k" in repr(result)


def test_a_row_that_no_parameters_can_explain_is_named(tmp_path):
    problem = curve("a * time", [parameter("a", 1, 0.1, 10)], [1, 0], [1, 1], transformation="log")
    result = invoke("check", write(problem, tmp_path))
    assert result.exit_code == 3
    assert "measurements.tsv, row 3: the model gives zero or less" in result.output


@pytest.mark.slow
@pytest.mark.parametrize(
    "author",
    ["Boehm", "Fiedler", "Zheng", "Borghans", "Brannmark", "Bachmann", "Isensee", "Lucarelli"],
)
def test_published_problems_pass(author, published):
    assert ob.check(published(author)).reliable
