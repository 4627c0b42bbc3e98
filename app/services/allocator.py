"""Memory settings for a process that handles large requests."""

import ctypes
import gc
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_HAS_GLIBC = platform.libc_ver()[0] == "glibc"


def tune_memory(*, releases: bool = False) -> None:
    """A process that `releases` its memory between jobs may keep more of it during one."""
    # What is loaded by now stays, and parsed records hold no cycles: collect less, and less often.
    gc.freeze()
    gc.set_threshold(20_000)
    # glibc hands large blocks straight back, and faulting them in anew is a third of a batch.
    if _HAS_GLIBC:
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_TRIM_THRESHOLD, (512 if releases else 64) * 2**20)
        mallopt(_ARENA_MAX, 1)  # Or each thread would keep as much again.


def release_memory() -> None:
    """One block that is still in use would otherwise keep all the freed ones below it."""
    gc.collect()
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
