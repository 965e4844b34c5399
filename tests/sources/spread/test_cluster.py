"""On a real cluster of several processes."""

import json
import os
import signal
import socket
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import psutil
import pytest

import squarely as sq
from squarely.sources.spread import cluster as connecting
from squarely.sources.spread import tree
from tests.cluster import cluster
from tests.command import squarely
from tests.sources.spread.agreement import FORMULA, WORK, assert_same, cut, figures

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def running():
    with cluster() as client:
        yield client


@pytest.fixture
def client(running):
    with dask.config.set(scheduler=running):
        yield running


@pytest.fixture
def days(table, tmp_path, monkeypatch):
    """Files by their names alone, in a folder that is not the workers' own."""
    monkeypatch.chdir(tmp_path)
    table.iloc[:150].to_csv("day0.csv", index=False)
    table.iloc[:0].to_csv("day1.csv", index=False)
    table.iloc[150:300].to_csv("day2.csv.gz", index=False, sep=";", decimal=",")
    table.iloc[300:450].to_parquet("day3.parquet", index=False)
    table.iloc[450:].rename(columns=str.upper).to_csv("day4.csv", index=False)
    return sorted(path.name for path in tmp_path.iterdir())


def test_it_listens_on_loopback_only(client):
    nodes = [psutil.Process(pid) for pid in (os.getpid(), *client.run(os.getpid).values())]
    sockets = [each for node in nodes for each in node.net_connections()]
    assert len(nodes) == 3
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.parametrize("name", WORK)
def test_agrees_with_memory(name, client, table):
    spread = cut(table, 0, 1, 170, 170, 431, 600)
    np.testing.assert_allclose(WORK[name](spread), WORK[name](table), rtol=1e-10)


def test_large_arrays_stay_on_the_workers(client):
    rng = da.random.default_rng(0)
    x = rng.normal(1e3, size=(400_000, 8), chunks=(20_000, 8))
    x, y = client.persist([x, x.sum(axis=1) + rng.normal(size=len(x), chunks=20_000)])
    fit = sq.fit(x, y)
    assert_same(fit, sq.fit(x.compute(), y.compute()))
    np.testing.assert_array_equal(fit.predict(x)[:5].compute(), fit.predict(x[:5].compute()))


def test_only_small_answers_reach_the_client(client, table):
    sizes = []

    def measuring(graph, keys, **options):
        found = client.get(graph, keys)
        sizes.extend(map(len, dask.core.flatten(found)))
        return found

    with dask.config.set(scheduler=measuring):
        sq.fit(da.random.default_rng(0).normal(size=(200_000, 3), chunks=50_000), da.ones(200_000))
    assert len(sizes) == 1
    assert sizes[0] < 4000


def test_files(client, days, table):
    address = client.scheduler.address
    for options in (["--cv", "4", "--cluster", "firm"], ["--weights", "w", "--se", "HC2"]):
        here = squarely("fit", FORMULA, *days, "--json", *options)
        there = squarely("fit", FORMULA, *days, "--json", *options, "--scheduler", address)
        assert (there.code, there.err) == (0, here.err)
        assert "decimal commas" in there.err
        found, expected = json.loads(there.out), json.loads(here.out)
        for key in ("n", "coef", "std_err", "mae"):
            np.testing.assert_allclose(found[key], expected[key], rtol=1e-10)
    fit = sq.fit(FORMULA, sq.read(days, scheduler=client), test_size=0.2)
    assert_same(fit, sq.fit(FORMULA, table, test_size=0.2))
    assert fit.holds == sq.fit(FORMULA, days).holds
    assert len(fit.holds) == 4


def test_other_commands(client, days, table):
    there = ["--scheduler", client.scheduler.address]
    assert squarely("fit", FORMULA, days[0], "--save", "m.json").code == 0
    assert squarely("update", "m.json", *days[1:], *there).code == 0
    assert_same(sq.load("m.json"), sq.fit(FORMULA, table))
    assert "already holds the rows of day4.csv" in squarely("update", "m.json", days[4], *there).err
    assert json.loads(squarely("score", "m.json", *days, "--json", *there).out)["n"] == 598
    refused = squarely("predict", "m.json", *days, *there)
    assert (refused.code, refused.out) == (1, "")
    assert "cannot be distributed" in refused.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("y,x,year,g\n1,2,2000,a\n1,oops,2000,a\n", "'oops' at line 3 of late.csv"),
        ("y,x,year,g\n1,2,2000,7\n", "numbers in late.csv but text in day0.csv"),
        ("PAR1\0 and no more", "late.csv is a Parquet file that is damaged"),
        ("y,x,g\n1,2,a\n", "late.csv has no column 'year'"),
    ],
)
def test_a_bad_file_is_named(client, days, text, cause):
    Path("late.csv").write_text(text)
    run = squarely("fit", FORMULA, *days, "late.csv", "--scheduler", client.scheduler.address)
    assert run.code == 1
    assert cause in run.err


def test_a_file_that_workers_lack(client, days):
    source = sq.read(days, scheduler=client)
    Path(days[2]).unlink()
    with pytest.raises(sq.DataError, match=f"On a worker: There is no file {days[2]}"):
        sq.fit(FORMULA, source)


@pytest.mark.parametrize("value", ["oops", np.inf])
def test_a_bad_file_of_a_frame_is_named(client, table, tmp_path, value):
    for day in range(4):
        (table.assign(x=value) if day == 2 else table).to_csv(tmp_path / f"day{day}.csv")
    with pytest.raises(sq.DataError, match=r"day2\.csv"):
        sq.fit(FORMULA, dd.read_csv(tmp_path / "*.csv"))


def test_a_worker_killed_in_the_middle(table, tmp_path):
    """It dies in the second pass, whose merge works in place, and takes its answers with it."""
    here, reads = os.getpid(), tmp_path / "reads"

    def deadly(part, partition_info=None):
        if partition_info["number"] == 9 and os.getpid() != here:
            with reads.open("a") as log:
                log.write("x")
            if reads.stat().st_size == 2:
                os.kill(os.getpid(), signal.SIGKILL)
        return part

    spread = cut(table, *range(15, 600, 15))
    expected = sq.fit("y ~ x", spread, cluster="firm")
    with cluster() as client, dask.config.set(scheduler=client):
        workers = set(client.nthreads())
        found = sq.fit("y ~ x", spread.map_partitions(deadly, meta=spread._meta), cluster="firm")
        assert len(workers - set(client.nthreads())) == 1
    assert reads.read_text() == "xxx"
    assert figures(found).tolist() == figures(expected).tolist()


def test_workers_that_compile_at_once(tmp_path):
    rng = np.random.default_rng(0)
    x, y, cache = rng.normal(size=(400_000, 4)), rng.normal(size=400_000), tmp_path / "cache"

    with cluster(NUMBA_CACHE_DIR=str(cache)) as client, dask.config.set(scheduler=client):
        workers = list(client.nthreads())
        halves = [
            client.scatter(half, workers=[worker])
            for half, worker in zip(np.split(x, 2), workers, strict=True)
        ]
        spread = da.concatenate([da.from_delayed(half, (200_000, 4), float) for half in halves])
        assert_same(sq.fit(spread, y), sq.fit(x, y))
        assert all(client.run(lambda: "numba" in __import__("sys").modules).values())
    assert list(cache.rglob("*.nbc"))


def test_a_scheduler_that_is_not_there(days, monkeypatch):
    monkeypatch.setattr(connecting, "CONNECT_SECONDS", 1)
    with socket.socket() as held:  # ours, and not listening
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        run = squarely("fit", FORMULA, *days, "--scheduler", address)
    assert run.code == 1
    assert f"No scheduler answered at {address}" in run.err


def test_a_scheduler_with_no_workers(days, monkeypatch):
    monkeypatch.setattr(connecting, "WORKER_SECONDS", 0.2)
    with cluster(0) as client:
        run = squarely("fit", FORMULA, *days, "--scheduler", client.scheduler.address)
    assert "has no workers" in run.err


@pytest.mark.parametrize("address", ["", "tcp://127.0.0.1:port", "nonsense://127.0.0.1"])
def test_what_is_no_address(days, address):
    run = squarely("fit", FORMULA, *days, "--scheduler", address)
    assert "is not the address of a scheduler" in run.err


def test_standard_input_stays_here(client):
    run = squarely("fit", "y ~ x", "-", "--scheduler", client.scheduler.address, stdin="x,y\n1,2\n")
    assert "Workers cannot read standard input" in run.err


def test_a_shuffled_frame(client, table):
    """Its rows arrive in any order, but x and y in the same one."""
    shuffled, columns = dd.from_pandas(table, 6).shuffle("firm"), ["x", "year"]
    found = sq.fit(shuffled[columns], shuffled.y, se="HC1")
    assert_same(found, sq.fit(table[columns], table.y, se="HC1"))


def test_a_scheduler_that_goes_away():
    with cluster(0) as client:
        waiting = client.submit(abs, -1)
        client.cluster.close()
        with pytest.raises(sq.ClusterError, match="went away"), connecting.connected(client):
            waiting.result(timeout=30)


def test_a_job_too_large_to_go_with_each_task(client, days, table, monkeypatch):
    monkeypatch.setattr(tree, "_INLINE_BYTES", 0)
    for data in (sq.read(days, scheduler=client), cut(table, *range(15, 600, 15))):
        assert_same(sq.fit(FORMULA, data), sq.fit(FORMULA, table))
