"""Ways in which a nightly table goes wrong."""

import numpy as np


def in_cents(table):
    return table.assign(price=table["price"] * 100)


def shuffled(table, share=0.4, seed=0):
    rng, prices = np.random.default_rng(seed), table["price"].to_numpy().copy()
    rows = rng.choice(len(prices), int(share * len(prices)), replace=False)
    prices[rows] = prices[rng.permutation(rows)]
    return table.assign(price=prices)


def with_wild_cells(table, feature, value=999_999):
    values = table[feature].to_numpy(float).copy()
    values[[3, 7]] = value
    return table.assign(**{feature: values})


def rescaled(table, feature, factor):
    return table.assign(**{feature: table[feature] * factor})
