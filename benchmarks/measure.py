"""Timing side by side, and tables of the results."""

import statistics
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import psutil

from tests.support.servers import memory


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def comparison(title):
    heading(title, "Job", "Slopewise", "Peer", "Ratio", "Target")


def report(job, ours, theirs, target=None, unit="ms"):
    """Less is better, but for a rate."""
    ratio = ours / theirs if unit == "/s" else theirs / ours
    goal = "" if target is None else f"{target:g}x" + (", **missed**" if ratio < target else "")
    row(job, amount(ours, unit), amount(theirs, unit), f"{ratio:.2f}x", goal)


def amount(value, unit):
    digits = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return digits + (unit if unit == "/s" else f" {unit}")


def milliseconds(work):
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def race(*contenders, seconds=3.0):
    """Median times in ms. They take turns, so that a slow spell of the machine hits all alike."""
    times = [[] for _ in contenders]
    deadline = time.perf_counter() + seconds
    while len(times[0]) < 3 or time.perf_counter() < deadline:
        for work, taken in zip(contenders, times, strict=True):
            # Idle BLAS threads spin for a while, and would slow whoever comes next.
            time.sleep(0.15)
            first = milliseconds(work)
            taken += [milliseconds(work) for _ in range(3)] if first < 1000 else [first]
    return [statistics.median(taken) for taken in times]


@contextmanager
def peak_memory(pid):
    """Yields a list that ends up holding the most MB that the process and its children held."""
    peak, done = [0.0], threading.Event()

    def watch():
        while not done.wait(0.04):
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(pid)
                peak[0] = max(peak[0], memory([parent, *parent.children(recursive=True)]) / 1e6)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def run_measured(command, **options):
    """A command's seconds, peak MB and output."""
    started = time.perf_counter()
    with (
        subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, **options) as process,
        peak_memory(process.pid) as peak,
    ):
        output, _ = process.communicate()
        seconds = time.perf_counter() - started
    assert process.returncode == 0, command
    return seconds, peak[0], output
