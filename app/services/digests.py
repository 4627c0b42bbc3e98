"""The size and the SHA-256 of what a model is trained on, worked out while it trains."""

import hashlib
import mmap
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from ..registry.provenance import Data
from .scratch import Body, size_of

_SMALL_BYTES, _WINDOW_BYTES = 2**20, 2**23
_MOST_FILES_NAMED, _LONGEST_NAME = 100, 255


@contextmanager
def describing(parts: Sequence[Body], names: Sequence[str]) -> Iterator[Callable[[], Data]]:
    """Several files count as one, end to end."""
    given_up, size = threading.Event(), sum(map(size_of, parts))

    def describe() -> Data:
        digest = hashlib.sha256()
        for part in parts:
            for piece in [part] if isinstance(part, bytes) else _windows(part):
                if given_up.is_set():
                    break
                digest.update(piece)
        files = [name.encode(errors="replace").decode()[-_LONGEST_NAME:] for name in names]
        data = Data(sha256=digest.hexdigest(), bytes=size, files=files[:_MOST_FILES_NAMED])
        if len(files) > _MOST_FILES_NAMED:
            data["file_count"] = len(files)
        return data

    if size < _SMALL_BYTES:
        yield describe
        return
    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(describe).result
        finally:
            given_up.set()


def _windows(path: Path) -> Iterator[mmap.mmap]:
    """Mapped, since copying them out would take half as long again as hashing them."""
    size = size_of(path)
    with path.open("rb") as file:
        for start in range(0, size, _WINDOW_BYTES):
            length = min(size - start, _WINDOW_BYTES)
            with mmap.mmap(file.fileno(), length, offset=start, access=mmap.ACCESS_READ) as window:
                yield window
