"""The examples in the pages on own data and on export run as they are written."""

import re
import shlex
from pathlib import Path

import pytest
from commands import invoke

ROOT = Path(__file__).parents[2]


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
                arguments += ["--workers", "1"] * (arguments[0] == "analyze")
                result = invoke(*arguments)
                assert result.exit_code == 0, result.output
    assert "simulated" in Path("conversion/run/report.html").read_text("utf-8").lower()
    assert Path("conversion/run/export/draws.nc").exists()
    # The table was simulated with these values.
    assert 10 ** names["again"].nominal[:4] == pytest.approx([0.8, 0.3, 5, 1], rel=0.1)
    assert names["freed"].parameter_ids == ["k1", "k2", "A0", "sigma_A", "sigma_B"]
