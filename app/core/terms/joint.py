"""Several small categories as one, whose levels are their combinations.

Cross-products take a count for each pair of categories, so fewer of them are much quicker.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..data.blocks import end_to_end
from ..linalg.tallies import Tallies
from ..types import Floats, Ints

_MOST_COMBINATIONS, _MOST_COLUMNS = 150, 500


@dataclass(frozen=True)
class JointGroups:
    members: list[list[tuple[int, int]]]
    """For each joint group, the place and the size of each group in it."""
    groups: tuple[slice, ...]
    shares: Tallies
    """The first columns and y by the joint ones: 1 where the second is part of the first."""

    def codes(self, codes: Sequence[Ints]) -> list[Ints]:
        joint = []
        for (first, _), *others in self.members:
            joint.append(codes[first])
            for place, size in others:
                joint[-1] = joint[-1] * size + codes[place]
        return joint

    def spread(self, products: Floats) -> Floats:
        return np.ascontiguousarray(self.shares @ (self.shares @ products).T)


@lru_cache(maxsize=16)
def joint_groups(edges: tuple[int, ...]) -> JointGroups | None:
    """For the groups of columns between these edges. None if joining them would not pay."""
    from scipy.sparse import csr_array

    members: list[list[tuple[int, int]]] = []
    for group in sorted(enumerate(np.diff(edges).tolist()), key=lambda group: -group[1]):
        roomy = (each for each in members if _size([*each, group]) <= _MOST_COMBINATIONS)
        if (chosen := next(roomy, None)) is None:
            members.append(chosen := [])
        chosen.append(group)
    groups = tuple(end_to_end(map(_size, members), edges[0]))
    if len(members) == len(edges) - 1 or groups[-1].stop > _MOST_COLUMNS:
        return None
    shares = np.zeros((edges[-1] + 1, groups[-1].stop + 1))
    shares[-1, -1] = shares[np.diag_indices(edges[0])] = 1
    for span, each in zip(groups, members, strict=True):
        columns = np.arange(span.start, span.stop)
        levels = np.unravel_index(columns - span.start, [size for _, size in each])
        for (place, _), own in zip(each, levels, strict=True):
            shares[edges[place] + own, columns] = 1
    return JointGroups(members, groups, csr_array(shares))


def _size(members: Sequence[tuple[int, int]]) -> int:
    return math.prod(size for _, size in members)
