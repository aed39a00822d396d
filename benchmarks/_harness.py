"""What the benchmarks share: random problems, timing, peak memory, time limits and tables."""

import multiprocessing
import os
import platform
import resource
import statistics
import time
from importlib import metadata

import numpy as np


def random_pair(n, m, k, seed=0):
    """A source and a target whose columns are uniform on the simplex."""
    rng = np.random.default_rng(seed)
    return tuple(rng.dirichlet(np.ones(size), k).T.copy() for size in (n, m))


def timed(function, *, budget=1.0, most=200):
    """The median seconds of ``function()`` and its result; repeats while under ``budget``."""
    times = []
    while not times or (sum(times) < budget and len(times) < most):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def _child(connection, function, arguments):
    result = function(*arguments)
    connection.send((result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))


def isolated(function, *arguments, limit=None):
    """Run in a fresh process: its result and peak resident MiB, or (None, None) past ``limit``."""
    context = multiprocessing.get_context("forkserver")  # A fork of ours would inherit our peak.
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_child, args=(sender, function, arguments))
    process.start()
    sender.close()
    try:
        if not receiver.poll(limit):
            return None, None
        answer = receiver.recv()
        process.join(5)  # Killed at once, it would leak its semaphores.
        return answer
    finally:
        process.kill()
        process.join()


def print_machine(*packages):
    versions = ", ".join(
        f"{name} {metadata.version(name)}" for name in ("numpy", "scipy", *packages)
    )
    machine = f"{os.cpu_count()} cores, {platform.machine()}"
    print(f"{machine}, Python {platform.python_version()}, {versions}")


def print_row(*cells, header=False):
    """One line of a Markdown table, printed as soon as it is measured."""
    if header:
        print()
    print("| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells) + " |")
    print("|---" * len(cells) + "|\n" if header else "", end="", flush=True)
