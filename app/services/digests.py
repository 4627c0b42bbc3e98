"""The size and the SHA-256 of what a model is trained on, worked out while it trains."""

import hashlib
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from ..registry.provenance import Data
from .scratch import Body, size_of

_PIECE_BYTES = 2**20
_MOST_FILES_NAMED, _LONGEST_NAME = 100, 255


@contextmanager
def describing(parts: Sequence[Body], names: Sequence[str]) -> Iterator[Callable[[], Data]]:
    """Several files count as one, end to end."""
    given_up, size = threading.Event(), sum(map(size_of, parts))

    def describe() -> Data:
        digest = hashlib.sha256()
        for part in parts:
            if isinstance(part, bytes):
                digest.update(part)
                continue
            with part.open("rb") as file:
                while not given_up.is_set() and (piece := file.read(_PIECE_BYTES)):
                    digest.update(piece)
        files = [name.encode(errors="replace").decode()[-_LONGEST_NAME:] for name in names]
        data = Data(sha256=digest.hexdigest(), bytes=size, files=files[:_MOST_FILES_NAMED])
        if len(files) > _MOST_FILES_NAMED:
            data["file_count"] = len(files)
        return data

    if size < _PIECE_BYTES:
        yield describe
        return
    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(describe).result
        finally:
            given_up.set()
