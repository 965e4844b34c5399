"""Dask frames and arrays on the schedulers that need no cluster."""

import subprocess
import sys
from operator import iadd

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import squarely as sq
from squarely.design import bind
from tests import exact
from tests.sources.spread.agreement import FORMULA, WORK, assert_same, cut, figures, of_parts

CUTS = st.lists(st.integers(0, 60), max_size=20).map(sorted)
RNG = np.random.default_rng(1)
X = RNG.normal(size=(60, 3)) + np.array([0, 1e6, 0])
Y, W = X @ [1, 2, 3] + RNG.normal(size=60), RNG.uniform(size=60)


def chunked(array, cuts):
    return da.from_array(
        array, chunks=(tuple(np.diff([0, *cuts, len(array)]).tolist()), 2)[: array.ndim]
    )


def counting(frame, reads):
    return frame.map_partitions(lambda part: reads.append(1) or part, meta=frame._meta)


@pytest.mark.parametrize("name", WORK)
def test_agrees_with_memory(name, table):
    spread = cut(table, 0, 1, 170, 170, 431, 600)
    np.testing.assert_allclose(WORK[name](spread), WORK[name](table), rtol=1e-10)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(CUTS, CUTS)
def test_arrays_cut_anywhere_match_exact_arithmetic(cuts, other):
    fit = sq.fit(chunked(X, cuts), chunked(Y, other), weights=W)
    exact.assert_close(fit, exact.fit(X.T, Y, W), digits=12)


def test_the_same_bits_on_any_scheduler(table):
    spread, found = cut(table, *range(10, 600, 15)), []
    for scheduler in ("sync", "threads"):
        with dask.config.set(scheduler=scheduler):
            found.append(figures(sq.fit(FORMULA, spread)).tolist())
    assert found[0] == found[1]


def test_columns_beside_go_by_position(table):
    one, other, uneven = cut(table, 100, 350), cut(table, 20), cut(table, 99, 351)
    expected = sq.fit(table[["x", "g"]], table.y, weights=table.w, cluster=table.firm)
    for y, w, firm in [
        (one.y, one.w, one.firm),
        (uneven.y, other.w, uneven.firm),
        (one[["y"]], table.w, table.firm.tolist()),
        (one.y.to_dask_array(), da.from_array(table.w.to_numpy(), 77), other.firm.astype(str)),
    ]:
        assert_same(sq.fit(one[["x", "g"]], y, weights=w, cluster=firm), expected)
    assert_same(sq.fit(one.x, one.y), sq.fit(table.x, table.y))
    unknown = one[["x", "year"]].to_dask_array()
    assert_same(sq.fit(unknown, other.y), sq.fit(table[["x", "year"]].to_numpy(), table.y))


def test_groups_of_arrays():
    by = np.arange(60) % 3
    fits = sq.fit_groups(chunked(X, [7]), chunked(Y, [7]), by=chunked(by, [30]))
    exact.assert_close(fits[1], exact.fit(X[1::3].T, Y[1::3]))


def test_a_shuffled_frame(table):
    shuffled = dd.from_pandas(table, 5).shuffle("firm")
    assert_same(sq.fit(shuffled[["x", "g"]], shuffled.y), sq.fit(table[["x", "g"]], table.y))


@pytest.mark.parametrize("y", [Y[:59], chunked(Y[:59], [7]), dd.from_array(Y[:59], 30)])
def test_unequal_lengths(y):
    with pytest.raises(sq.DataError, match="x has 60 rows but y has 59"):
        sq.fit(chunked(X, [7]), y)


def test_passes(table):
    """Rows are counted first only for work that depends on their numbers."""
    reads = []
    spread = counting(cut(table, 200, 400), reads)
    sq.fit("y ~ x", spread)
    assert len(reads) == 3
    sq.fit(spread[["x"]], spread.y, se="HC1")
    assert len(reads) == 3 + 6
    sq.cross_validate("y ~ x", spread)
    assert len(reads) == 9 + 9


def test_a_merge_may_change_its_arguments(table):
    data = bind("y ~ x", cut(table, *range(0, 600, 30)))
    assert data.fold(lambda batch: list(batch.places), iadd) == list(range(600))


def test_rows_that_change_between_passes(table):
    spread = cut(table, 200).map_partitions(lambda part: part.sample(frac=1), meta=table)
    with pytest.raises(sq.DataError, match=r"partition 0 changed.*persist"):
        sq.cross_validate("y ~ x", spread)


def test_predictions_are_lazy(table):
    fit, reads = sq.fit("y ~ x + year", table), []
    lazy = fit.predict(counting(cut(table, 0, 200), reads))
    assert not reads
    expected = pd.Series(fit.predict(table), name="prediction")
    pd.testing.assert_series_equal(lazy.compute(), expected)
    with pytest.raises(sq.DataError, match="year"):
        fit.predict(cut(table[["x"]], 200))


def test_predictions_of_each_form(table):
    fit = sq.fit(X, Y)
    lazy = fit.predict(chunked(X, [0, 7]))
    assert lazy.chunks == ((0, 7, 53),)
    np.testing.assert_array_equal(lazy.compute(), fit.predict(X))
    line, levels = sq.fit("y ~ year", table), sq.fit("y ~ C(firm)", table)
    for model, column in ((line, table.year), (levels, table.firm)):
        for new in (dd.from_pandas(column, 3), da.from_array(column.to_numpy(), 250)):
            np.testing.assert_array_equal(model.predict(new).compute(), model.predict(column))
    with pytest.warns(sq.ExtrapolationWarning, match="partition 1"):
        line.predict(da.from_array(np.array([2000.0, 3000.0]), 1)).compute()


def test_what_cannot_be_distributed_reads_nothing(table):
    fit, reads = sq.fit("y ~ x", table), []
    spread = counting(cut(table, 200), reads)
    with pytest.raises(sq.OptionError, match="cannot be distributed"):
        fit.interval(spread)
    for call in (
        lambda: sq.fit(table.x, spread.y),
        lambda: sq.fit("y ~ x", {"x": spread.x, "y": spread.y}),
        lambda: sq.metrics.r2_score(spread.y, spread.x),
    ):
        with pytest.raises(sq.DataError, match="would have to be collected"):
            call()
    assert not reads
    with pytest.raises(sq.OptionError, match="cannot be distributed"):
        sq.descend("y ~ x", spread, batch_size=10)


def test_no_rows(table):
    with pytest.raises(sq.DataError, match="no rows"):
        sq.fit(FORMULA, cut(table.iloc[:0], 0))
    with pytest.raises(sq.DataError, match="no rows"):
        sq.fit(da.zeros((0, 2)), da.zeros(0))


def test_bad_values_are_located(table):
    bad = table.assign(x=table.x.where(table.index != 207, np.inf))
    with pytest.raises(sq.DataError, match="'x' is infinite at row 7 of partition 1"):
        sq.fit("y ~ x", cut(bad, 200))
    with pytest.raises(sq.DataError, match="'x' is infinite at row 207"):
        sq.fit(da.from_array(bad.x.to_numpy(), 200), bad.y)


@pytest.mark.parametrize("formula", ["y ~ firm", "y ~ C(firm)"])
@pytest.mark.parametrize("step", [1, -1])
def test_partitions_of_other_types(table, formula, step):
    parts = [table, table.astype({"firm": str})][::step]
    with (
        dask.config.set({"dataframe.convert-string": False}),
        pytest.raises(sq.DataError, match=r"In partition 1: Column 'firm' holds"),
    ):
        sq.fit(formula, of_parts(parts))


def test_types_that_differ_harmlessly(table):
    blank = table.iloc[:3].assign(g=np.nan)
    parts = [table.iloc[:300], table.iloc[300:].astype({"firm": float}), blank]
    with dask.config.set({"dataframe.convert-string": False}):
        assert_same(
            sq.fit("y ~ firm + g", of_parts(parts)), sq.fit("y ~ firm + g", pd.concat(parts))
        )


def test_categories(table):
    unknown = cut(table, 200, 400).astype({"g": "category"})
    assert_same(sq.fit(FORMULA, unknown), sq.fit(FORMULA, table))
    declared = table.astype({"g": pd.CategoricalDtype(list("cabd"))})
    assert_same(sq.fit(FORMULA, dd.from_pandas(declared, 4)), sq.fit(FORMULA, declared))
    parts = [table.assign(g=pd.Categorical(each)) for each in (table.firm, table.firm.astype(str))]
    with pytest.raises(sq.DataError, match="text in partition 1 but not in partition 0"):
        sq.fit("y ~ g", of_parts(parts))


def test_numbers_with_a_typo_are_no_category(table):
    typed = table.assign(firm=table.firm.astype(str).where(table.index != 9, "1O"))
    with pytest.raises(sq.DataError, match="'1O' at row 9"):
        sq.fit("y ~ firm", cut(typed, 200))


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("value", ["oops", np.inf])
def test_a_bad_file_is_named(table, tmp_path, kind, value):
    for day in range(5):
        part = table.assign(x=value) if day == 3 else table
        getattr(part, f"to_{kind}")(tmp_path / f"day{day}.{kind}", index=False)
    with pytest.raises(sq.DataError, match=f"day3.{kind}"):
        sq.fit("y ~ x + year + w + firm + g", getattr(dd, f"read_{kind}")(tmp_path / f"*.{kind}"))


def test_without_dask(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n2,3\n3,5\n")
    code = "import sys; sys.modules['dask'] = None; from squarely.cli import main; main()"
    words = ["fit", "y ~ x", tmp_path / "a.csv", "--scheduler", "tcp://127.0.0.1:0"]
    run = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert run.returncode == 1
    assert 'pip install ".[dask]"' in run.stderr
    assert "Traceback" not in run.stderr


def test_columns_of_one_frame_go_by_position_too(table, tmp_path):
    spread = dd.from_pandas(table, 3)
    with pytest.raises(sq.DataError, match="lengths differ"):
        sq.fit(spread[spread.x > 0][["x"]], spread.y)
    for day in range(6):
        table[100 * day : 100 * day + 100].to_parquet(tmp_path / f"{day}.parquet", index=False)
    stored, columns = dd.read_parquet(tmp_path), ["x", "year", "g", "firm"]
    expected = sq.fit(table[columns], table.y, weights=table.w)
    assert_same(sq.fit(stored[columns], stored.y, weights=stored.w), expected)
    assert_same(sq.fit(stored.x, stored.y, cv=3), sq.fit(table.x, table.y))


@pytest.mark.parametrize("count", [1, 2, 16, 17, 256, 257, 1000, 4097])
def test_the_tree_takes_each_partition_once_and_in_order(count):
    data = bind(da.zeros(count, chunks=1), np.zeros(count))
    with dask.config.set(scheduler="sync"):
        assert data.fold(lambda batch: list(batch.places), iadd) == list(range(count))
