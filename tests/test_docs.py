"""The manual's links lead somewhere, and its examples run as they are written."""

import re
import shlex
from pathlib import Path

import pytest
from commands import invoke
from typer.main import get_command

import odebayes as ob
from odebayes.cli.main import application
from odebayes.model import algebra, documents, sbml
from odebayes.problem import grids, reading

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_page_and_a_heading():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert not broken


def test_the_readme_lists_every_page_and_the_api_page_every_name():
    readme, api = ((ROOT / name).read_text("utf-8") for name in ("README.md", "docs/api.md"))
    assert [p.name for p in (ROOT / "docs").glob("*.md") if f"docs/{p.name}" not in readme] == []
    assert [name for name in ob.__all__ if f"ob.{name}" not in api] == []


def examples(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def commands(page):
    lines = "".join(examples(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("odebayes ")]


def test_every_command_parses_and_every_option_exists():
    known = get_command(application()).commands
    for name, *arguments in (command for page in PAGES for command in commands(page)):
        known[name].make_context(name, arguments)
    options = {
        flag
        for command in known.values()
        for parameter in command.params
        for flag in (*parameter.opts, *parameter.secondary_opts)
    }
    named = {f for page in PAGES for f in re.findall(r"`(--[a-z-]+)", page.read_text("utf-8"))}
    assert named - options <= {"--help", "--memory-limit", "--nthreads"}  # The last two are Dask's.


def test_the_stated_sizes_are_those_that_are_enforced():
    table = (ROOT / "docs/limits.md").read_text("utf-8").partition("## Sizes")[2]
    stated = set(re.findall(r"(?:\| |; )(\d[\d,]*\d)", table))
    megabytes = (reading.FILE_LIMIT, reading.UNPACKED_LIMIT)
    enforced = [*(size // reading.MEGABYTE for size in megabytes), reading.MEMBER_LIMIT]
    enforced += [grids.CELL_LIMIT, grids.TOP, algebra.MAX_SIZE, algebra.MAX_DEPTH]
    enforced += [documents.MAX_XML_DEPTH, documents.MAX_OPERANDS, documents.MAX_ELEMENTS]
    enforced += [documents.MAX_SUBMODEL_DEPTH, sbml.MAX_TOTAL_SIZE]
    assert stated == {f"{size:,}" for size in enforced}


def test_the_tutorial_leads_from_a_table_to_a_report_and_an_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("models").symlink_to(ROOT / "models")
    text = "".join(
        (ROOT / "docs" / page).read_text("utf-8") for page in ("own-data.md", "export.md")
    )
    names = {}
    for language, code in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text):
        if language == "csv":
            Path("data.csv").write_text(code)
        elif language == "python":
            exec(code, names)
        else:
            for _, *arguments in map(shlex.split, code.splitlines()):
                arguments += ["--workers", "1"] * (arguments[0] in ("analyze", "compare"))
                result = invoke(*arguments)
                assert result.exit_code == 0, result.output
    assert "simulated" in Path("conversion/run/report.html").read_text("utf-8").lower()
    assert Path("conversion/run/export/draws.nc").exists()
    assert ob.open("which").comparison.log_bayes_factor("conversion", "fixed")[0] > 10
    # The table was simulated with these values.
    assert 10 ** names["again"].nominal[:4] == pytest.approx([0.8, 0.3, 5, 1], rel=0.1)
    assert names["freed"].parameter_ids == ["k1", "k2", "A0", "sigma_A", "sigma_B"]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


# Later blocks on these pages need a model of the reader's own.
@pytest.mark.parametrize(
    ("page", "blocks", "made"),
    [
        ("README.md", 1, "posterior"),
        ("docs/api.md", 1, "x"),
        ("docs/runs.md", 1, "run"),
        slow("docs/scalings.md", 1, "result"),
        slow("docs/fitting.md", 1, "fit"),
        slow("docs/optimisers.md", 1, "swarm"),
        slow("docs/bootstrap.md", 2, "result"),
        slow("docs/profiles.md", 3, "pair"),
        slow("docs/sampling.md", 2, "banana"),
        slow("docs/predictions.md", 2, "predictions"),
        slow("docs/evidence.md", 1, "evidence"),
        slow("docs/exact-solutions.md", 1, "ob"),
        slow("docs/groups.md", 2, "result"),
    ],
)
def test_python_examples_run(page, blocks, made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    problem = ob.load("dimerization")
    names = {"ob": ob, "problem": problem, "x": problem.nominal}
    for code in examples(ROOT / page, "python")[:blocks]:
        exec(code, names)
    assert getattr(names[made], "reliable", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    ["command-line", "fitting", "optimisers", "bootstrap", "profiles", "predictions", "evidence"],
)
def test_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for arguments in commands(ROOT / "docs" / f"{page}.md"):
        result = invoke(*arguments)
        assert result.exit_code == 0 and "report.html" in result.output, result.output
