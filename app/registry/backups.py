"""A consistent copy of a SQLite registry, taken while it is being written to."""

import os
import random
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from ..core.errors import SlopewiseError

_WAIT_SECONDS = 60


def back_up(url: str, file: Path) -> int:
    """Returns how many versions it holds. `file` is replaced only by a whole copy."""
    if not url.startswith("sqlite:///"):
        raise SlopewiseError("This backs up a sqlite:///path. For PostgreSQL, use pg_dump.")
    source = Path(url.removeprefix("sqlite:///")).resolve()
    _check(source, file)
    with tempfile.TemporaryDirectory(prefix=".slopewise-backup-", dir=file.parent) as folder:
        copy = Path(folder).absolute() / "copy"
        try:
            versions = _copy(source, copy)
        except sqlite3.Error as error:
            raise SlopewiseError(f"The registry {source} cannot be copied: {error}.") from None
        shutil.copymode(source, copy)
        copy.replace(file)
    descriptor = os.open(file.parent, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)
    return versions


def _check(source: Path, file: Path) -> None:
    if not source.is_file():
        raise SlopewiseError(f"There is no registry at {source}. Name it with --database.")
    if not file.parent.is_dir():
        raise SlopewiseError(f"There is no folder {file.parent} to put the backup in.")
    if not file.exists():
        return
    if file.samefile(source):
        raise SlopewiseError(f"{file} is the registry itself. Name another file.")
    if not (file.is_file() and (not file.stat().st_size or _is_a_backup(file))):
        raise SlopewiseError(f"{file} exists, and is no earlier backup. Name another file.")


def _is_a_backup(file: Path) -> bool:
    """It has a backup's mark, which no server has yet taken for the registry's home."""
    address = f"{file.resolve().as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as found:
        (mark,) = found.execute("PRAGMA user_version").fetchone()
        clock = found.execute("SELECT * FROM clock WHERE tick >= 0").fetchone() or ()
        return bool(mark and clock) and str(mark) not in clock
    return False


def _copy(source: Path, copy: Path) -> int:
    # SQLite's backup API starts again after each write, and so may never end.
    with closing(sqlite3.connect(source, timeout=_WAIT_SECONDS)) as registry:
        registry.execute("VACUUM INTO ?", [str(copy)])
    with closing(sqlite3.connect(copy)) as backup:
        # By this a server knows a restore. Its commit also syncs the copy.
        backup.execute(f"PRAGMA user_version = {random.randrange(1, 2**31)}")
        versions: int = backup.execute("SELECT count(*) FROM versions").fetchone()[0]
    return versions
