"""Time our work and its peers in one run, and print each ratio beside its target."""

import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from timeit import timeit

SQUARELY = [str(Path(sys.executable).with_name("squarely"))]

misses = []


def seconds(work, budget=0.6, least=3):
    """The least time that `work` takes, after a first call. A slow one is timed just once more."""
    time.sleep(0.15)  # the last contestant's threads spin for a while before they sleep
    first = timeit(work, number=1)
    if first > 15:
        return first
    if first < 1 and timeit(work, number=1) < 0.02:
        timeit(work, number=25)  # a loop of small jobs compiles after twenty
    best, runs, deadline = math.inf, 0, time.perf_counter() + budget
    loops = 1
    while runs < (1 if 1 < best < math.inf else least) or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(loops):
            work()
        best = min(best, (time.perf_counter() - start) / loops)
        runs, loops = runs + 1, max(1, int(0.005 / best))
    return best


def written(time):
    unit, factor = ("µs", 1e6) if time < 1e-3 else ("ms", 1e3) if time < 1 else ("s", 1)
    return f"{time * factor:.3g} {unit}"


def heading(title):
    print(
        f"\n### {title}\n\n| work | Squarely | peer | ratio | target | |\n|---|--:|---|--:|--:|---|"
    )


def compare(label, ours, peers, target, note=""):
    """Print how many times as fast `ours` is as the fastest of `peers`, a dict of callables."""
    mine = seconds(ours)
    name, theirs = min(((name, seconds(peer)) for name, peer in peers.items()), key=lambda p: p[1])
    row(label, written(mine), f"{name} {written(theirs)}", theirs / mine, target, note)


def row(label, ours, peer, ratio, target, note=""):
    if ratio < target:
        misses.append(label)
        note = f"**missed** {note}".strip()
    print(f"| {label} | {ours} | {peer} | {ratio:.3g}× | {target:.3g}× | {note} |", flush=True)


def limit(label, value, most, unit):
    """Print a figure that must stay under `most`."""
    if value >= most:
        misses.append(label)
    note = "**missed**" * (value >= most)
    print(f"| {label} | {value:.3g} {unit} | | | under {most:g} {unit} | {note} |", flush=True)


def command(arguments, **environment):
    """Run a program, and return what it printed and its peak memory in MB."""
    # A small go-between starts it, or its peak would begin at this process's own.
    between = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[2:], check=True); "
        "open(sys.argv[1], 'w').write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))"
    )
    with tempfile.NamedTemporaryFile("r") as peak:
        program = [sys.executable, "-S", "-c", between, peak.name, *map(str, arguments)]
        output = subprocess.check_output(program, env=os.environ | environment, text=True)
        return output, int(peak.read()) / (1e6 if sys.platform == "darwin" else 1e3)


def script(source, *arguments):
    return command([sys.executable, "-c", source, *arguments])
