"""The progress bar of the command line and of the client."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LAYOUT = "{desc} {percentage:3.0f}% |{bar:30}| {elapsed}"


@contextmanager
def progress_bar(label: str, shown: bool | None = None) -> Iterator[Callable[[float], None]]:
    """Yields what to tell the share that is done. By default only people see it, and no log."""
    if shown is None:
        shown = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not shown:
        yield lambda _done: None
        return
    from tqdm import tqdm

    # A container's terminal may give its size as 0, in which tqdm would show nothing.
    with tqdm(desc=label, total=1.0, bar_format=_LAYOUT, miniters=0, ncols=80, nrows=24) as bar:

        def report(done: float) -> None:
            bar.update(max(min(done, 0.99) - bar.n, 0))

        yield report
        bar.n = 1.0
