import errno
import json
import pickle
import shutil
import subprocess
import sys
import tracemalloc
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from problems import curve, parameter

import odebayes as ob
from odebayes.stages.run import fit_for, open_stage
from odebayes.tasks import generator
from odebayes.workflow import files, runner
from odebayes.workflow.directory import result_digest


def decay(first=2.1):
    parameters = [parameter("a", 2, 0.1, 10), parameter("k", 0.5, 0.01, 10)]
    return curve("a * exp(-k * time)", parameters, [0, 1, 2, 4], [first, 1.2, 0.7, 0.3], noise=0.1)


@pytest.fixture(scope="module")
def problem():
    return decay()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def tasks(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("tasks/*.npz")}


def test_a_moved_run_opens_with_its_result_and_problem(problem, tmp_path):
    fit = ob.fit(problem, starts=4, seed=1, out=tmp_path / "a")
    run = ob.open((tmp_path / "a").rename(tmp_path / "b"))
    pd.testing.assert_frame_equal(run.fit.starts, fit.starts, check_exact=True)
    assert result_digest(run.fit) == result_digest(fit)
    assert repr(run.fit) == repr(fit)
    assert (run.problem.name, run.problem.fingerprint) == (problem.name, problem.fingerprint)
    assert run.profiles is run.posterior is run.evidence is None
    assert run.options("fit")["seed"] == 1
    assert len(pd.read_csv(run.path / "fit/starts.tsv", sep="\t")) == 4
    assert b"\x80\x04" not in {content[:2] for content in contents(run.path).values()}

    sent = pickle.dumps(ob.open(run.path).fit)
    shutil.rmtree(run.path)
    assert pickle.loads(sent).problem.log_likelihood(fit.x) == problem.log_likelihood(fit.x)


def test_an_extended_run_reuses_its_tasks_and_equals_a_fresh_one(problem, tmp_path):
    ob.fit(problem, starts=3, out=tmp_path)
    before = tasks(tmp_path / "fit")
    extended = ob.fit(problem, starts=7, out=tmp_path)
    after = tasks(tmp_path / "fit")
    assert before.items() < after.items()
    assert len(after) - len(before) in (4, 5)  # A new best start is polished too.
    assert result_digest(extended) == result_digest(ob.fit(problem, starts=7))
    assert not (tmp_path / "superseded").exists()

    ob.fit(problem, starts=3, out=tmp_path)
    assert len(pd.read_csv(tmp_path / "superseded/fit-1/starts.tsv", sep="\t")) == 7


def test_a_change_is_named_and_touches_nothing(problem, tmp_path):
    ob.fit(problem, starts=2, seed=1, out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ob.OdeBayesError, match="seed was 1 and is now 2"):
        ob.fit(problem, starts=2, seed=2, out=tmp_path)
    with pytest.raises(ob.OdeBayesError, match=r"measurements\.tsv differs .* at line 2"):
        ob.fit(decay(first=2.2), starts=2, seed=1, out=tmp_path)
    assert contents(tmp_path) == before


def test_an_edited_copy_of_the_inputs_is_noticed(problem, tmp_path):
    ob.fit(problem, starts=2, out=tmp_path)
    table = tmp_path / "inputs/measurements.tsv"
    table.write_text(table.read_text().replace("2.1", "2.2"))
    with pytest.raises(ob.OdeBayesError, match="measurements.tsv has been edited"):
        ob.open(tmp_path).report()


@pytest.mark.parametrize("name", ["report.html", "inputs/data.csv", "fit/notes.txt", "run.json"])
def test_the_users_own_files_are_never_overwritten(problem, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(ob.OdeBayesError, match="not (part of )?a run"):
        ob.fit(problem, starts=2, out=tmp_path)
    assert (tmp_path / name).read_text() == "{}"


def test_a_stage_built_on_another_fit_does_not_mix(problem, tmp_path):
    def later(fit):
        with open_stage("later", problem, {}, out=tmp_path, basis=fit) as stage:
            return stage.saved or stage.save(fit)

    later(ob.fit(problem, starts=2, out=tmp_path))
    assert len(later(ob.fit(problem, starts=2)).starts) == 2  # The same fit, but for timings.
    assert not (tmp_path / "superseded").exists()

    larger = ob.fit(problem, starts=3, out=tmp_path)
    assert "built on an earlier fit" in ob.open(tmp_path).report().read_text()
    assert len(later(larger).starts) == 3
    assert (tmp_path / "superseded/later-1/result.json").exists()
    assert "built on an earlier fit" not in ob.open(tmp_path).report().read_text()


def test_later_stages_take_the_saved_fit_and_refuse_a_foreign_one(problem, tmp_path):
    where = {"seed": 0, "out": tmp_path, "workers": 1, "executor": None}
    ob.fit(problem, starts=3, seed=5, out=tmp_path)
    assert len(fit_for(problem, None, **where).starts) == 3
    with pytest.raises(ob.OdeBayesError, match="Pass a fit of this problem"):
        fit_for(problem, ob.fit(decay(first=2.2), starts=1), **where)


def test_a_running_stage_keeps_others_out_and_can_be_reported(problem, tmp_path):
    ob.fit(problem, starts=2, out=tmp_path)
    with open_stage("posterior", problem, {}, out=tmp_path):
        refused = pytest.raises(ob.OdeBayesError, match="Another command")
        with refused, open_stage("posterior", problem, {}, out=tmp_path):
            pass
        page = ob.open(tmp_path).report().read_text()
    assert "Posterior, in progress" in page
    assert "The best fit" in page


def test_a_disk_that_fills_at_any_write_leaves_the_run_readable(problem, tmp_path, monkeypatch):
    ob.fit(problem, starts=2, out=tmp_path / "base")
    expected = result_digest(ob.fit(problem, starts=3))
    rename = Path.replace
    for allowed in range(20):
        out = shutil.copytree(tmp_path / "base", tmp_path / str(allowed))
        writes = iter(range(allowed))

        def fill(self, target, writes=writes):
            if next(writes, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            return rename(self, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", fill)
            try:
                ob.fit(problem, starts=3, out=out)
                break
            except ob.OdeBayesError as error:
                assert "The disk is full" in str(error)
        assert len(ob.open(out).fit.starts) == 2
        assert not list(out.rglob(f"*{files.PARTIAL}"))
        assert result_digest(ob.fit(problem, starts=3, out=out)) == expected
    assert 4 <= allowed < 19


def test_large_arrays_are_written_in_bounded_memory_and_open_lazily(problem, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "IN_MEMORY_BYTES", 2**20)
    fit = ob.fit(problem, starts=1)
    tracemalloc.start()
    try:
        with open_stage("fit", problem, {}, out=tmp_path) as stage:
            points = stage.runner.allocate((100_000, 113))  # 90 MB
            points[-1] = last = generator(0).random(113)
            stage.save(replace(fit, points=points[::-1]))
        assert tracemalloc.get_traced_memory()[1] < 40e6
        tracemalloc.reset_peak()
        np.testing.assert_array_equal(ob.open(tmp_path).fit.points[0], last)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()


def test_opening_a_run_imports_no_solver(problem, tmp_path):
    ob.fit(problem, starts=2, out=tmp_path)
    script = "import sys, odebayes; odebayes.open(sys.argv[1]).fit.x; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()
    assert not {"amici", "sympy", "libsbml", "matplotlib"} & set(loaded)


def test_other_folders_and_later_formats_are_refused(tmp_path):
    with pytest.raises(ob.OdeBayesError, match="not a run directory"):
        ob.open(tmp_path)
    (tmp_path / "run.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(ob.OdeBayesError, match="Upgrade"):
        ob.open(tmp_path)


def test_only_the_options_own_extending_fields_are_left_out_of_a_tasks_name(tmp_path):
    @dataclass(frozen=True)
    class Options:
        level: float

    @dataclass(frozen=True)
    class Job:
        level: float

    def level_seen(shared):
        options = Options(shared.level)
        with open_stage("toy", None, options, out=tmp_path, extends=["level"]) as stage:
            return stage.runner.map(lambda job, _: job.level, shared, [0], label="tasks")[0]

    assert [level_seen(Options(level)) for level in (1, 2)] == [1, 1]
    assert [level_seen(Job(level)) for level in (1, 2)] == [1, 2]
