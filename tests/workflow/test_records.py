import json
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from odebayes.errors import OdeBayesError
from odebayes.workflow.files import write_table
from odebayes.workflow.records import digest
from odebayes.workflow.store import TaskStore, pack, unpack


class Status(StrEnum):
    DONE = "done"


class Pair(NamedTuple):
    left: Any
    right: Any


@dataclass(frozen=True)
class Box:
    content: Any
    seconds: float = 0.0


def through_json(value):
    tree, held = pack(value)
    return unpack((json.loads(json.dumps(tree, allow_nan=False)), held), __name__)


leaves = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.floats().map(np.float64),
    st.text(),
    st.just(Status.DONE),
    arrays(st.sampled_from([float, int, bool]), array_shapes(min_dims=0, min_side=0)),
)
values = st.recursive(
    leaves,
    lambda inner: st.one_of(
        st.lists(inner),
        st.lists(inner).map(tuple),
        st.dictionaries(st.sampled_from(["array", "record", 3]), inner),
        st.builds(Box, inner),
        st.builds(Pair, inner, inner),
    ),
    max_leaves=6,
)


@given(values)
@settings(derandomize=True, deadline=None, database=None, max_examples=150)
def test_values_come_back_with_their_types_and_digests(value):
    restored = through_json(value)
    assert repr(restored) == repr(value)
    assert digest(restored) == digest(value)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(3),
        pd.Index(["NA", "007", "τ\t"], name="parameter"),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["cell", None]),
    ],
)
def test_tables_come_back_exactly(index):
    columns = {
        "number": [0.1 + 0.2, -np.inf, np.nan],
        "count": [1, 2, 3],
        "flag": [True, False, True],
        "text": ["1e3", "", None],
        "kind": pd.Categorical(["x", "y", "x"]),
        "optional": pd.array([1, None, 2], dtype="Int64"),
        0.95: [(1.0, 2.0), "mixed", None],
    }
    frame = pd.DataFrame(columns, index=index)
    pd.testing.assert_frame_equal(through_json(frame), frame, check_exact=True)
    pd.testing.assert_series_equal(through_json(frame["number"]), frame["number"])
    assert digest(through_json(frame)) == digest(frame)
    assert through_json(frame.iloc[:0]).shape == (0, 7)


def test_a_digest_sees_content_and_not_layout_or_timings():
    matrix = np.arange(12.0).reshape(3, 4)
    box = Box(matrix, seconds=1)
    assert digest(box) == digest(Box(np.asfortranarray(matrix), seconds=2))
    others = (matrix.T, matrix.reshape(4, 3), np.nextafter(matrix, 20))
    assert len({digest(box), *(digest(replace(box, content=other)) for other in others)}) == 4


@pytest.mark.parametrize("name", ["subprocess.Popen", "odebayes.workflow.processes.Worker"])
def test_a_saved_file_can_name_only_records(name):
    with pytest.raises(OdeBayesError, match="not a record"):
        unpack(({"record": name, "fields": {}}, {}), __name__)


def test_a_damaged_task_counts_as_missing(tmp_path):
    store = TaskStore(tmp_path)
    store.put("key", pack(Box(np.arange(100.0))))
    whole = (tmp_path / "key.npz").read_bytes()
    assert unpack(store.get("key"), __name__).content[-1] == 99
    middle = len(whole) // 2
    for damaged in (
        b"",
        whole[:middle],
        bytes(len(whole)),
        whole[:middle] + b"?" + whole[middle + 1 :],
    ):
        (tmp_path / "key.npz").write_bytes(damaged)
        assert store.get("key") is None


def test_text_in_a_table_is_no_spreadsheet_formula(tmp_path):
    frame = pd.DataFrame({"=a": ["@b"], "c": [-1.5]}, index=pd.Index(["+d"], name="id"))
    write_table(tmp_path / "table.tsv", frame)
    assert (tmp_path / "table.tsv").read_text() == "id\t'=a\tc\n'+d\t'@b\t-1.5\n"
