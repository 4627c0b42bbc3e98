"""The `slopewise` command's entry point."""

import os


def main() -> None:
    # Passes use the cores themselves. Said before NumPy loads, BLAS reserves no idle buffers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from .cli import run

    run()


if __name__ == "__main__":
    main()
