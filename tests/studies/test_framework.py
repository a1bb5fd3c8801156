"""The command, its folder and its exit status, on the cheapest study."""

import base64
import re
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
from commands import invoke

import odebayes as ob
from odebayes.cli.commands.study import command
from odebayes.report.page import Section
from odebayes.studies import noise_model
from odebayes.studies.findings import Claim, Part
from odebayes.studies.running import NAMES

DOCS = Path(__file__).parents[2] / "docs"


def run(out, *flags):
    return invoke("study", "noise-model", "--out", out, "--workers", 1, *flags)


def test_a_study_writes_its_claims_first_marks_simulated_data_and_resumes(tmp_path, monkeypatch):
    assert run(tmp_path, "--size", "data_sets=3").exit_code == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index("Neither approach is biased") < page.index('<section id="section-1"')
    assert "Simulated data." in page
    assert pd.read_csv(tmp_path / "tables/errors.tsv", sep="\t")["simulated"].all()
    (image,) = re.findall(r"image/png;base64,([^\"]+)", page)
    assert base64.b64decode(image) == (tmp_path / "figures/estimates.png").read_bytes()

    simulated, simulate = [], ob.simulate_data
    monkeypatch.setattr(
        ob, "simulate_data", lambda *a, **k: simulated.append(k) or simulate(*a, **k), raising=False
    )
    findings = ob.study("noise-model", tmp_path, sizes={"data_sets": 4}, workers=1)
    assert len(simulated) == 1
    saved = pd.read_csv(tmp_path / "tables/claims.tsv", sep="\t", index_col=0)
    assert saved["ours"].equals(findings.claims["ours"])


@pytest.mark.parametrize(("reliable", "status"), [(True, 0), (None, 0), (False, 3)])
def test_only_an_unreliable_headline_sets_the_exit_status(tmp_path, monkeypatch, reliable, status):
    part = Part(Section("Only", "So it is.", reliable), [Claim("It", "a", "b", False, "because")])
    monkeypatch.setattr(noise_model, "run", lambda study: [part])
    result = run(tmp_path)
    assert result.exit_code == status
    assert "It: differs" in result.output and "because" in result.output


def test_full_takes_the_published_sizes_and_a_folder_of_its_own(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(noise_model, "run", lambda study: seen.append(study.sizes) or [])
    run(tmp_path, "--full", "--size", "starts=7")
    assert seen == [{"data_sets": 100, "starts": 7}]
    with pytest.raises(ob.OdeBayesError, match="another --out"):
        run(tmp_path)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--size", "dataset=3"], "Did you mean 'data_sets'"),
        (["--size", "data_sets=many"], "NAME=N"),
        (["--size", "data_sets=0"], "at least 2"),
        (["--data", "nowhere"], "not a folder"),
    ],
)
def test_bad_options_leave_nothing_behind(tmp_path, flags, message):
    with pytest.raises(ob.OdeBayesError, match=message):
        run(tmp_path, *flags)
    assert not [*tmp_path.iterdir()]


def test_the_users_own_files_are_not_overwritten(tmp_path):
    (tmp_path / "figures").mkdir()
    with pytest.raises(ob.OdeBayesError, match="not part of a study"):
        run(tmp_path)
    with pytest.raises(ob.OdeBayesError, match="Did you mean 'optimizers'"):
        ob.study("optimisers", tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_the_help_and_the_docs_cover_it(name):
    assert name in command.__annotations__["name"].__metadata__[0].help
    assert f"(studies/{name}.md)" in (DOCS / "studies.md").read_text(encoding="utf-8")
    page = (DOCS / "studies" / f"{name}.md").read_text(encoding="utf-8")
    figures = re.findall(r"!\[.*?\]\((.*?)\)", page)
    assert figures and all((DOCS / "studies" / figure).is_file() for figure in figures)
    module = import_module(f"odebayes.studies.{name.replace('-', '_')}")
    for size, (default, full) in module.SIZES.items():
        assert f"| `{size}` | {default:,} | {full:,} |" in page
