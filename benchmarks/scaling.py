"""Dask against its own peers, a billion streamed rows, and the cost of merging."""

import json
import pickle
import time
import warnings

import dask
import dask.array as da
import numpy as np
from distributed import get_task_stream, wait

import squarely as sq
from benchmarks import harness
from tests.cluster import cluster

# Drawing a billion rows would take far longer than fitting them, and hide the time of the fit.
# So each frame is new memory, made of a window on some random rows, with a shift of its own.
STREAM = """
import json, sys, time, numpy as np, squarely as sq
rng, size = np.random.default_rng(0), 250_000
x = rng.normal(size=(10, 2 * size))
y = np.arange(1, 11) @ x + rng.normal(size=2 * size)
def frames(rows):
    for _ in range(rows // size):
        start, shift = rng.integers(size), rng.normal() / 10
        frame = {f"x{k}": x[k, start : start + size] + shift for k in range(10)}
        yield frame | {"y": y[start : start + size] + 55 * shift}
sq.fit("y ~ .", frames(4 * size))
start = time.perf_counter()
fit = sq.fit("y ~ .", frames(int(sys.argv[1])))
assert fit.n == int(sys.argv[1]) and np.allclose(fit.coef, range(11), atol=0.01)
print(json.dumps(time.perf_counter() - start))
"""


def arrays(client, rows, features, partitions):
    """x and y in the workers' memory."""
    rng, step = da.random.default_rng(0), rows // partitions
    x = rng.standard_normal((rows, features), chunks=(step, features))
    y = x.map_blocks(_target, drop_axis=1, meta=np.zeros(0))
    x, y = client.persist([x, y])
    wait([x, y])
    return x, y


def _target(block, block_id=None):
    noise = np.random.default_rng([1, *block_id]).standard_normal(len(block))
    return block @ np.arange(1.0, block.shape[1] + 1) + noise


def peers(client):
    x, y = arrays(client, 20_000_000, 20, 40)
    label = "Dask array, 20M × 20, two workers"

    def ours():
        return sq.fit(x, y).coef

    def lstsq():  # of x alone: a column of ones would cost it a copy
        return da.linalg.lstsq(x, y)[0].compute()

    def dask_ml():  # Newton's method is its solver that has no penalty
        from dask_ml.linear_model import LinearRegression

        with warnings.catch_warnings(action="ignore"):
            return LinearRegression(solver="newton").fit(x, y).coef_

    np.testing.assert_allclose(ours(), range(21), atol=0.002)
    harness.compare(label, ours, {"dask.array.linalg.lstsq": lstsq}, 10)
    harness.compare(label, ours, {"dask-ml": dask_ml}, 20)


def merging(client):
    x, y = arrays(client, 20_000_000, 20, 1000)
    sq.fit(x, y)
    with get_task_stream(client) as stream:
        start = time.perf_counter()
        sq.fit(x, y)
        whole = time.perf_counter() - start
    spent = sum(
        span["stop"] - span["start"]
        for task in stream.data
        if "merge" in str(task["key"])
        for span in task["startstops"]
        if span["action"] == "compute"
    )
    assert spent > 0
    label = f"merging 1,000 partitions: its share of two workers' {harness.written(whole)}"
    harness.limit(label, 100 * spent / (2 * whole), 10, "%")


def stream():
    found = [harness.script(STREAM, rows) for rows in (10**8, 10**9)]
    (few, small), (many, large) = ((json.loads(out), peak) for out, peak in found)
    label = f"1 billion × 10 streamed ({many:.0f} s, {large:.0f} MB), against 100M"
    harness.limit(f"{label}: time per row", many / 10 / few, 1.2, "×")
    harness.limit(f"{label}: memory", large / small, 1.1, "×")


def traffic():
    """The sizes of the job that a task takes and the answer that it gives."""
    print("\n| features | bytes to a partition | bytes from it |\n|--:|--:|--:|")
    for features in (1, 10, 20, 100, 1000):
        x = da.random.default_rng(0).standard_normal((5000, features), chunks=-1)
        sizes = []

        def measuring(graph, keys, sizes=sizes, **_):
            tasks = dict(graph.__dask_graph__())
            ours = [task for key, task in tasks.items() if "squarely" in str(key)]
            found = dask.get(tasks, keys)
            sizes += [len(pickle.dumps(ours)), len(next(dask.core.flatten(found)))]
            return found

        with dask.config.set(scheduler=measuring):
            sq.fit(x, da.random.default_rng(1).standard_normal(5000, chunks=-1))
        print(f"| {features:,} | {sizes[0]:,} | {sizes[1]:,} |")


def main():
    harness.heading("Dask and streams")
    with cluster(default=True) as client:
        peers(client)
        merging(client)
    stream()
    traffic()
