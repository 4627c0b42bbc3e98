"""Swagger UI's examples. Each works once the first has been sent."""

import json
from functools import cache
from typing import Any

from ..core.options import Limits
from ..registry.document import Document
from ..services.fitting import fit_json

_SIZES = [*range(45, 100, 5), *range(100, 190, 10)]
_PRICES = [90, 95, 100, 115, 120, 125, 135, 140, 150, 160]
_PRICES += [165, 175, 190, 210, 220, 240, 255, 265, 280, 300]

TRAINING = {
    "Twenty houses": {"name": "house", "x": _SIZES, "y": _PRICES},
    "Gradient descent": {
        "name": "house",
        "x": _SIZES,
        "y": _PRICES,
        "solver": "gradient_descent",
        "degree": 2,
    },
    "Like the live version, a year on": {
        "like": "house",
        "note": "Prices rose by 5%",
        "x": _SIZES,
        "y": [round(1.05 * price) for price in _PRICES],
    },
    "Records with a category": {
        "name": "flats",
        "x": {"size": [50, 80, 65, 90, 70, 55], "town": ["Soria", "León"] * 3},
        "y": [61, 118, 78, 131, 86, 84],
    },
}
PREDICTION = {
    "One price": {"x": [90]},
    "With a range and reasons": {"x": [90, 135], "interval": 0.9, "explain": True},
}
_MORE = {"x": [72, 105, 155], "y": [130, 186, 258]}
SCORING = {
    "Three more houses": _MORE,
    "Against the first version": _MORE | {"against": "house:1", "interval": 0.9},
}
PROMOTION = {"The first version": {"version": 1}}
INFERENCE = {
    "Two rows": {"inputs": [{"name": "x", "shape": [2, 1], "datatype": "FP64", "data": [90, 135]}]}
}


@cache
def export() -> Any:
    draft = fit_json(b'{"name": "house", "x": [80, 100, 120], "y": [121, 149, 180]}', Limits())
    return json.loads(Document.decode(draft.document).without_rows().encode())
