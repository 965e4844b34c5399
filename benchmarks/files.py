"""Files as people save them, streams and small Dask jobs. The data is invented."""

import gzip
import tempfile
import warnings
from functools import partial
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import polars_ds
from sklearn.linear_model import LinearRegression

import squarely as sq
from benchmarks.arrays import RNG, problem
from benchmarks.harness import compare, heading
from squarely.cli.app import app

ZONES = np.array(["North", "South East", "Harbour", "Old Town", "Hills"])
DISTRICTS = np.array(["朝阳区", "海淀区", "浦东新区", "南山区", "天河区"])


def table(rows, features=6):
    x, y = problem(rows, features)
    return pl.DataFrame(x.round(4), [f"x{k}" for k in range(features)]).with_columns(y=y.round(4))


def small(folder):
    """The peer is what most users would write."""
    for ending, writer, reader in (
        ("csv", "to_csv", pd.read_csv),
        ("parquet", "to_parquet", pd.read_parquet),
        ("xlsx", "to_excel", partial(pd.read_excel, engine="calamine")),
    ):
        for rows in 200, 20_000:
            path = folder / f"{rows}.{ending}"
            getattr(table(rows).to_pandas(), writer)(path, index=False)

            def theirs(path=path, reader=reader):
                data = reader(path)
                return LinearRegression().fit(data.iloc[:, :-1], data.y).coef_[0]

            yield f"{ending}, {rows:,} × 6", path, {"pandas + scikit-learn": theirs}


def with_polars(frame):
    """The first slope, by polars-ds, after the steps that a user would have to take."""
    frame = frame.drop_nulls().with_columns(pl.col(pl.Date).cast(pl.Float64) - 19_000)
    frame = frame.to_dummies(pl.selectors.string(), drop_first=True)
    features = [pl.col(name) for name in frame.columns if name != "y"]
    return frame.select(polars_ds.lin_reg(*features, target="y", add_bias=True)).item()[0]


def shapes(folder, rows=300_000):
    """The peer is a Polars script that is told how the file is written."""
    plain, pick = table(rows), RNG.integers(0, 5, rows)
    days = pl.Series(np.datetime64("2022-01-01") + RNG.integers(0, 1000, rows))
    zoned, dated = plain.with_columns(zone=ZONES[pick]), plain.with_columns(day=days)
    gaps = plain.with_columns(
        column.set(pl.Series(RNG.random(rows) < 0.05), None) for column in plain
    )
    chinese = plain.with_columns(zone=DISTRICTS[pick]).write_csv().encode("gbk")
    european = {"separator": ";", "decimal_comma": True}
    for number, (label, content, options) in enumerate(
        (
            ("numbers", plain.write_csv(), {}),
            ("a category", zoned.write_csv(), {}),
            ("a category in quotes", zoned.write_csv(quote_style="non_numeric"), {}),
            ("every cell in quotes", zoned.write_csv(quote_style="always"), {}),
            ("5% of cells empty", gaps.write_csv(), {}),
            ("5% of cells NA", gaps.write_csv(null_value="NA"), {"null_values": "NA"}),
            ("ISO dates", dated.write_csv(), {"try_parse_dates": True}),
            ("day-first dates", dated.write_csv(date_format="%d/%m/%Y"), {"try_parse_dates": True}),
            ("GBK", chinese, {"encoding": "gbk"}),
            ("gzip", gzip.compress(plain.write_csv().encode(), 1), {}),
            ("decimal commas", plain.write_csv(**european), european),
        )
    ):
        path = folder / f"{number}.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        yield f"CSV, {rows:,} × 6, {label}", path, scripted(pl.read_csv, path, **options)
    plain.write_ndjson(path := folder / "rows.jsonl")
    yield f"JSON Lines, {rows:,} × 6", path, scripted(pl.read_ndjson, path)
    for day, part in enumerate(plain[: 365 * 200].iter_slices(200)):
        part.write_csv(folder / f"day{day:03}.csv")
        part.write_parquet(folder / f"day{day:03}.parquet")
    for ending, reader in ("csv", pl.read_csv), ("parquet", pl.read_parquet):
        path = folder / f"day*.{ending}"
        yield f"365 {ending} files of 200 × 6", path, scripted(reader, path)


def scripted(reader, path, **options):
    return {"Polars + polars-ds": lambda: with_polars(reader(path, **options))}


def wide(folder):
    table(1000, 2000).write_csv(path := folder / "wide.csv")
    peer = scripted(pl.read_csv, path, columns=["x0", "x1", "y"])
    yield "3 of a CSV's 2,000 columns, 1,000 rows", path, peer, "y ~ x0 + x1"
    table(3000, 200).write_csv(path := folder / "200.csv")
    yield "CSV, 3,000 × 200", path, scripted(pl.read_csv, path)


def pieces(_):
    """The peer gathers the pieces first."""
    whole = table(100_000).to_pandas()
    parts = [whole[start : start + 200] for start in range(0, len(whole), 200)]

    def joined(frame):
        return LinearRegression().fit(frame.iloc[:, :-1], frame.y).coef_[0]

    peer = {"pandas + scikit-learn": lambda: joined(pd.concat(parts))}
    yield "500 pandas frames of 200 × 6", parts, peer
    frame = dd.from_pandas(whole, npartitions=4)
    peer = {"compute + scikit-learn": lambda: joined(frame.compute())}
    yield "Dask frame, 100,000 × 6", frame, peer
    x, y = (da.from_array(a.to_numpy(), 25_000) for a in (whole.iloc[:, :-1], whole.y))
    peer = {"compute + scikit-learn": lambda: LinearRegression().fit(*da.compute(x, y)).coef_[0]}
    yield "Dask array, 100,000 × 6", y, peer, x


def predictions(folder):
    """Reading each row, and writing it again with its prediction."""
    table(300_000).write_csv(path := folder / "new.csv")
    fit, mine, theirs = sq.fit("y ~ .", path), folder / "mine.csv", folder / "theirs.csv"
    fit.save(folder / "model.json")

    def script():
        terms = (pl.col(term) * b for term, b in zip(fit.terms[1:], fit.coef[1:], strict=True))
        pl.read_csv(path).with_columns(prediction=sum(terms, fit.intercept)).write_csv(theirs)

    def predict():
        arguments = ["predict", folder / "model.json", path, "-o", mine]
        app(list(map(str, arguments)), standalone_mode=False)

    compare("predictions to CSV, 300,000 × 6", predict, {"Polars": script}, 1)
    np.testing.assert_allclose(pl.read_csv(mine), pl.read_csv(theirs), atol=1e-12)


def beside(label, data, peers, formula="y ~ ."):
    def mine():
        return sq.fit(formula, data).coef[1]

    for peer in peers.values():
        np.testing.assert_allclose(mine(), peer(), 1e-7)
    compare(label, mine, peers, 1)


def main():
    warnings.simplefilter("ignore")
    heading("Files, streams and small Dask jobs")
    with tempfile.TemporaryDirectory() as folder:
        for cases in small, shapes, wide, pieces:
            for case in cases(Path(folder)):
                beside(*case)
        predictions(Path(folder))
