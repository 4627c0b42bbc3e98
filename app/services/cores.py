"""How many threads a training may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..core.data import passes


def use_threads(wanted: int | None) -> int:
    """By default no more than the CPU quota, past which threads only get the process paused."""
    threads = wanted or min([passes.DEFAULT_THREADS, *cpu_quotas()])
    passes.use_threads(threads)
    os.environ.setdefault("POLARS_MAX_THREADS", str(threads))
    return threads


def cpu_quotas(root: Path = Path("/")) -> Iterator[int]:
    """Of this process's control groups and their parents, in whole cores."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            mount, group = root / "sys/fs/cgroup" / controllers, Path(path.lstrip("/"))
            # Version 1 names its controllers, and has a file for each of the two numbers.
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):
                    text = " ".join((mount / folder / file).read_text() for file in files)
                    quota, period = map(int, text.split())
                    if quota > 0:
                        yield math.ceil(quota / period)
