"""Checked tolerances are kept for the next load."""

import shutil

import numpy as np
import pytest
from problems import pairing, write

import odebayes as ob
from odebayes.problem import remembering, tuning


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setattr(remembering, "cache_folder", lambda: tmp_path)
    return tmp_path / "tolerances"


def results(path):
    problem = ob.load(path)
    near, far = problem.nominal + 0.001, problem.nominal + 0.3
    return [*problem.log_likelihood([near, far]), *problem.gradient(far)]


def test_a_second_load_gives_the_same_numbers_without_a_check(kept, tmp_path, monkeypatch):
    path = write(pairing(sigma=0.002), tmp_path / "problem")
    first = results(path)
    for check in ("checked_accuracy", "checked_farther", "checked_for_gradients"):
        monkeypatch.delattr(tuning, check)
    assert results(path) == first


def test_edited_tables_are_checked_again(kept, tmp_path):
    rough = ob.load(write(pairing(sigma=0.05), tmp_path / "problem")).accuracy
    precise = ob.load(write(pairing(sigma=1e-6), tmp_path / "problem")).accuracy
    assert precise.rtol < rough.rtol / 100


def test_other_points_and_other_data_neither_use_nor_add_an_entry(kept, tmp_path):
    problem = ob.load(write(pairing(), tmp_path / "problem"))
    usual = problem.accuracy
    assert problem.tuned_at(problem.nominal - [0, 0, 2.9]).accuracy.rtol < usual.rtol
    other = problem.with_observed(problem.observed + 0.1)
    assert np.isfinite(other.gradient(other.nominal)).all()
    assert np.isfinite(other.log_likelihood(other.nominal + 0.3))
    assert len(list(kept.iterdir())) == 1


def test_a_damaged_or_unwritable_cache_changes_nothing(kept, tmp_path):
    path = write(pairing(), tmp_path / "problem")
    first = results(path)
    for entry in kept.iterdir():
        entry.write_bytes(entry.read_bytes()[:20])
    assert results(path) == first
    shutil.rmtree(kept)
    kept.touch()
    assert results(path) == first
