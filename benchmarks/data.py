"""Seeded inputs."""

import numpy as np
import polars as pl


def linear(rows, columns, seed=0, offset=0.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    return x + offset, x @ np.linspace(-1, 2, columns) + 50 + rng.normal(size=rows)


def frame(rows, categories=0, levels=20, seed=0):
    """Ten numbers as a spreadsheet holds them, some categories, and a price."""
    x, y = linear(rows, 10, seed)
    rng = np.random.default_rng(seed + 1)
    columns = {f"n{index}": (100 + 15 * values).round(4) for index, values in enumerate(x.T)}
    for index in range(categories):
        codes = rng.integers(0, levels, rows)
        columns[f"c{index}"] = pl.Series([f"town {n}" for n in range(levels)]).gather(codes)
        y += np.sin(codes)
    return pl.DataFrame(columns | {"price": (1000 * y).round(2)})
