"""Tables of every kind become the columns that protobuf's own API would build."""

import datetime

import numpy as np
import pandas as pd
import pytest

import leadline
from leadline import _columns, _tables
from leadline.v1 import table_pb2

NAN = float("nan")


def message(table, rows=slice(None)):
    result = table_pb2.Table()
    _tables.fill(result, _columns.typed(_columns.named(table)), rows)
    return table_pb2.Table.FromString(result.SerializeToString())


def cells(table):
    """Each column's cells, read one by one through protobuf's API."""
    return {
        c.name: [c.texts[code] if code >= 0 else "" for code in c.codes] or list(c.numbers)
        for c in message(table).columns
    }


@pytest.mark.parametrize(
    "table",
    [
        {"x": [1, None, 2.5], "s": ["b", None, "a"]},
        {"x": np.array([1, NAN, 2.5], np.float32), "s": np.array(["b", "", "a"])},
        [{"x": 1, "s": "b"}, {}, {"s": "a", "x": 2.5}],
        pd.DataFrame({"x": [1, NAN, 2.5], "s": ["b", None, "a"]}, index=[7, 3, 3]),
        pd.DataFrame({"x": [1, None, 2.5], "s": ["b", None, "a"]}).convert_dtypes(),
        pd.DataFrame({"x": [1, None, 2.5], "s": ["b", NAN, "a"]}, dtype=object),
        pd.DataFrame({"x": [1, None, 2.5], "s": pd.Categorical(["b", None, "a"])}),
    ],
)
def test_every_kind_of_table_gives_the_same_cells(table):
    np.testing.assert_equal(cells(table), {"x": [1, NAN, 2.5], "s": ["b", "", "a"]})


@pytest.mark.parametrize(
    "days",
    [
        [datetime.date(1970, 1, 2), None],
        [datetime.datetime(1970, 1, 2), None],
        np.array(["1970-01-02", "NaT"], "datetime64[ns]"),
        pd.Series(pd.to_datetime(["1970-01-02", None])),
        pd.Series(pd.to_datetime(["1970-01-02 01:00+01:00", None])),
    ],
)
def test_dates_are_seconds_since_1970(days):
    np.testing.assert_equal(cells({"day": days}), {"day": [86400, NAN]})
    assert message({"day": days}).columns[0].dates


def test_an_arrays_columns_are_numbered():
    assert cells(np.array([[1, 2], [3, 4]]).T) == {"x0": [1, 2], "x1": [3, 4]}


def test_a_stray_word_is_an_error_naming_its_row_and_column():
    with pytest.raises(leadline.InvalidArgument, match=r"'purity'.*row 3 has '<LOD'"):
        message(pd.DataFrame({"purity": [1.0, 1.0, "<LOD"]}))


def test_columns_of_different_lengths_are_refused():
    with pytest.raises(leadline.InvalidArgument, match="differ in length"):
        message({"a": [1, 2], "b": [1, 2, 3]})


@pytest.mark.parametrize("seed", range(5))
def test_random_tables_survive_being_cut_into_chunks(seed):
    random = np.random.default_rng(seed)
    rows = int(random.integers(30_000, 60_000))
    words = np.array(["", *(f"é{i}" for i in range(10**seed))])
    table = {"image": random.normal(size=(rows, 2, 3)), "word": random.choice(words, rows)}
    runs = list(_tables.runs_of_rows(_columns.typed(table)))
    assert len(runs) > 1
    joined = _tables.take_arrays(message(table, run) for run in runs)
    assert np.array_equal(joined["image"], table["image"])
    assert joined["word"].tolist() == table["word"].tolist() == cells(table)["word"]
