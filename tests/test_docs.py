"""The manual's links lead somewhere, and its examples run as they are written."""

import re
from pathlib import Path

import pytest

import odebayes as ob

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


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


# Later blocks on these pages need a model of the reader's own. The tutorial has its own test.
@pytest.mark.parametrize(
    ("page", "blocks", "made"),
    [
        ("README.md", 1, "posterior"),
        ("docs/api.md", 1, "x"),
        ("docs/runs.md", 1, "run"),
        slow("docs/fitting.md", 1, "fit"),
        slow("docs/bootstrap.md", 1, "result"),
        slow("docs/profiles.md", 3, "pair"),
        slow("docs/sampling.md", 2, "banana"),
        slow("docs/predictions.md", 2, "predictions"),
        slow("docs/evidence.md", 1, "evidence"),
    ],
)
def test_python_examples_run(page, blocks, made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / page).read_text("utf-8"))
    names = {"ob": ob}
    for code in examples[:blocks]:
        exec(code, names)
    assert getattr(names[made], "reliable", True)
