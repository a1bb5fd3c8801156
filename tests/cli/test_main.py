import math
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from problems import curve, parameter, write

import odebayes as ob
from odebayes.cli.main import application, main
from odebayes.report import fit as fit_figures
from odebayes.workflow import toolchain


@pytest.fixture
def odebayes(monkeypatch, capsys):
    """Runs a command in this process, and gives its exit status and all that it printed."""

    def run(*arguments):
        monkeypatch.setattr("signal.signal", lambda *_: None)
        monkeypatch.setattr(sys, "argv", ["odebayes", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def yaml(tmp_path_factory):
    line = curve("a * time", [parameter("a", 2, 0.1, 10)], [1, 2, 3], [2.1, 3.9, 6.0])
    return write(line, tmp_path_factory.mktemp("line"))


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "odebayes", "--help"]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "pandas", "sympy", "matplotlib", "amici", "libsbml"}
    assert "doctor" in ended.stdout and "..." not in ended.stdout.partition("Commands:")[2]


@pytest.mark.parametrize("name", [command.name for command in application().registered_commands])
def test_every_command_has_help_and_is_in_the_manual(odebayes, name):
    status, text = odebayes(name, "--help")
    assert status == 0
    assert f"Usage: odebayes {name}" in text
    assert f"\n| `{name}" in (Path(__file__).parents[2] / "docs/command-line.md").read_text("utf-8")


def test_a_command_draws_only_what_has_changed(odebayes, tmp_path, monkeypatch):
    bent = curve("a * time", [parameter("a", 2, 0.1, 10)], [1, 2, 3], [1, 4, 9], noise=0.1)
    problem, out, drawn = write(bent, tmp_path), tmp_path / "run", []
    section = fit_figures.section
    monkeypatch.setattr(fit_figures, "section", lambda *args: drawn.append(1) or section(*args))

    def page_after(*arguments):
        assert "Take care. The model misses" in odebayes(*arguments, problem, "--out", out)[1]
        return (out / "report.html").read_text("utf-8")

    page_after("fit", "--starts", 3)
    page = page_after("profile")
    assert len(drawn) == 1 and page.count("<img") == 5
    assert ob.open(out).report(tmp_path / "anew.html").read_text("utf-8") == page
    (out / ".report/profiles.json").write_text("{")
    page = page_after("fit", "--starts", 4)
    assert "4 of 4 starts" in page and "built on an earlier fit" in page
    assert "built on an earlier fit" not in page_after("profile")


def test_fit_reports_and_says_whether_it_is_reliable(odebayes, yaml, tmp_path):
    status, text = odebayes("fit", yaml, "--out", tmp_path, "--starts", 1)
    assert (status, "UNRELIABLE" in text) == (3, True)
    status, text = odebayes("fit", yaml, "--out", tmp_path, "--starts", 3)
    assert (status, "UNRELIABLE" in text) == (0, False)
    assert str(tmp_path / "report.html") in text

    (tmp_path / "report.html").unlink()
    assert odebayes("report", tmp_path)[0] == 0
    assert "3 of 3 starts" in (tmp_path / "report.html").read_text()


def test_analyze_takes_the_remedy_that_it_names_and_keeps_it(odebayes, yaml, tmp_path):
    arguments = ("analyze", yaml, "--out", tmp_path, "--workers", 1)
    status, text = odebayes(*arguments, "--budget", 20)
    assert status == 3 and "--budget" in text
    assert text.index("Fit of") < text.index("profile_lower") < text.rindex("UNRELIABLE")
    assert odebayes(*arguments, "--budget", 900_000)[0] == 0
    assert odebayes(*arguments)[0] == 0
    run = ob.open(tmp_path)
    assert run.options("posterior")["budget"] == 900_000
    # With unit noise, a has the mean 27.9 / 14 and the standard deviation 14 ** -0.5.
    row, reach = run.parameters.loc["a"], 1.96 / 14**0.5
    expected = pytest.approx([27.9 / 14 - reach, 27.9 / 14 + reach], abs=0.15)
    assert row[["profile_lower", "profile_upper"]].tolist() == expected
    assert row[["credible_lower", "credible_upper"]].tolist() == expected
    assert "Converged" in run._repr_html_() and "credible_upper" in run._repr_html_()


def test_a_folder_stands_for_the_problem_that_is_named_after_it(odebayes, yaml, tmp_path):
    folder = shutil.copytree(yaml.parent, tmp_path / "line")
    for name in ("first", "second"):
        shutil.copy(yaml, folder / f"{name}.yaml")
    (folder / yaml.name).unlink()
    assert "holds first.yaml and second.yaml" in odebayes("check", folder)[1]
    (folder / "first.yaml").rename(folder / "line.yaml")
    assert ob.load(folder).name == "line"


def test_copies_of_a_problem_are_compared_under_their_folders_names(odebayes, yaml, tmp_path):
    copies = [shutil.copytree(yaml.parent, tmp_path / name) for name in ("old", "new")]
    files = [(folder / yaml.name).rename(folder / "line.yaml") for folder in copies]
    options = ("--method", "laplace", "--starts", 2, "--workers", 1)
    assert "old against new" in odebayes("compare", *files, "--out", tmp_path / "a", *options)[1]
    # A run that knows them by number goes on doing so.
    ob.compare([*map(ob.load, files)], method="laplace", starts=2, workers=1, out=tmp_path / "b")
    text = odebayes("compare", *files, "--out", tmp_path / "b", *options)[1]
    assert "Comparison of line-1 against line-2" in text


def test_runs_are_compared_without_fitting_again(odebayes, yaml, tmp_path):
    for name, upper in (("narrow", 10), ("wide", 1000)):
        problem = ob.load(yaml).with_bounds("a", 0.1, upper)
        ob.fit(problem, starts=2, workers=1, out=tmp_path / name)
    runs, out = (tmp_path / "narrow", tmp_path / "wide"), tmp_path / "both"
    odebayes("compare", *runs, "--out", out, "--method", "laplace", "--workers", 1)
    factor, _ = ob.open(out).comparison.log_bayes_factor("narrow", "wide")
    assert factor == pytest.approx(math.log(2), abs=0.01) and not list(out.rglob("fit"))


def test_bad_input_is_status_two_without_a_traceback(odebayes, yaml, tmp_path):
    for arguments, expected in [
        (("fit", tmp_path / "absent.yaml", "--out", tmp_path), "absent.yaml"),
        (("fit", yaml, "--out", yaml), "Cannot write"),
        (("fit", yaml, "--out", tmp_path, "--workers", 0), "--workers"),
        (("report", tmp_path), "not a run directory"),
        (("init", "data.xlsx", "model.xml", "--out", tmp_path), "the model first"),
        (("analyze", yaml, "--out", tmp_path, "--method", "nuts"), "no sampler 'nuts'"),
    ]:
        status, text = odebayes(*arguments)
        assert status == 2
        assert expected in text
        assert "Traceback" not in text and "Fit of" not in text


def test_a_bug_keeps_its_traceback(odebayes, monkeypatch):
    monkeypatch.setitem(toolchain.CHECKS, "Python", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        odebayes("doctor")


def test_doctor_names_what_is_missing(odebayes, monkeypatch):
    monkeypatch.setenv("CXX", "absent-compiler")
    monkeypatch.setattr(toolchain, "_version_of", lambda *_: "4.0.2")
    status, text = odebayes("doctor")
    assert status == 2
    assert "absent-compiler was not found" in text
    assert "is 4.0.2, but models need" in text
    assert "Trial build" not in text
