"""Whole commands and scripts, in surroundings that go wrong or differ from a terminal's."""

import resource
import subprocess
import sys

import pytest
from problems import curve, parameter, write
from toy_runs import start

import odebayes as ob
from odebayes.workflow.directory import result_digest
from odebayes.workflow.files import PARTIAL


@pytest.fixture(scope="module")
def problem():
    return curve("a * time", [parameter("a", 2, 0.1, 10)], [1, 2, 3], [2.1, 3.9, 6.0])


def test_two_commands_started_together_leave_the_result_of_one(problem, tmp_path):
    arguments, out = ["fit", write(problem, tmp_path), "--starts", 30], tmp_path / "run"
    both = [start(arguments, out, "--workers", 1) for _ in range(2)]
    for process in both:
        errors = process.communicate(timeout=300)[1]
        assert process.returncode == 0 or "Another command" in errors, errors
    assert 0 in [process.returncode for process in both]
    expected = ob.fit(problem, starts=30, seed=3, workers=1)
    assert result_digest(ob.open(out).fit) == result_digest(expected)


def test_a_write_that_the_system_cuts_short_is_named_and_loses_nothing(problem, tmp_path):
    """A limit on the size of files lets the small tasks through, and stops the result."""
    arguments, out = ["fit", write(problem, tmp_path), "--starts", 100], tmp_path / "run"
    ob.fit(problem, starts=2, seed=3, out=out)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    process = start(
        arguments,
        out,
        *("--workers", 1),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8000, limits[1])),
    )
    errors = process.communicate(timeout=300)[1]
    assert process.returncode == 2 and f"Cannot write {out / 'fit'}" in errors, errors
    assert len(ob.open(out).fit.starts) == 2 and not list(out.rglob(f"*{PARTIAL}"))
    resumed = ob.fit(problem, starts=100, seed=3, out=out)
    assert result_digest(resumed) == result_digest(ob.fit(problem, starts=100, seed=3, workers=1))


def test_workers_run_a_function_that_was_typed_in(tmp_path):
    """As in a notebook, there is no file that a worker could import it from."""
    session = (
        "import sys, odebayes as ob\n"
        "centre = 3\n"
        "def log_density(x): return -0.5 * ((x - centre) ** 2).sum(axis=1)\n"
        "normal = ob.density(log_density, [(-10, 10)], vectorized=True)\n"
        "here, there = (ob.sample(normal, [0.0], 'am', draws=200, workers=n) for n in (1, 2))\n"
        "assert (here.x == there.x).all() and abs(here.x.mean() - centre) < 0.5\n"
    )
    subprocess.run([sys.executable], input=session, text=True, cwd=tmp_path, check=True)


def test_a_result_shows_itself_in_a_notebook(problem, tmp_path):
    named = ob.load(write(problem, tmp_path), name="<b>line</b>")
    fit = ob.fit(named, starts=3, workers=1)
    shown = fit._repr_html_()
    assert "&lt;b&gt;line" in shown and "3 of 3 starts" in shown and "<table" in shown
    assert "&lt;b&gt;line" in named._repr_html_() and "upper_bound" in named._repr_html_()
    assert fit.plot()._repr_png_().startswith(b"\x89PNG")
