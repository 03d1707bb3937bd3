"""A forest of the strongest correlations among many unit vectors (Chow and Liu 1968).

It is the cheapest model of a sparse network. Among variables it keeps chains and hubs from
passing for hidden causes. Among samples it describes repeats and series.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from edgewise_plugins.solvers.layout import Array, Floats, Integers, Map, blocks
from edgewise_plugins.solvers.screening import BLOCK, best_partners, pair_products


@dataclass(frozen=True)
class Forest:
    """Each vector is a multiple of its parent, plus an innovation of its own."""

    parents: Integers
    """A root is its own parent."""
    slopes: Floats
    """The correlation with the parent, which is 0 at a root."""

    @classmethod
    def spanning(cls, rows: Array, partners: Integers, strengths: Floats) -> "Forest":
        """The forest of the strongest links from each row to its `partners`.

        Their `strengths` are the sizes of correlations, or 0 where there is no link.
        """
        size = len(rows)
        first, place = np.nonzero(strengths)
        if not len(first):
            return cls(np.arange(size), np.zeros(size))
        from scipy.sparse.csgraph import connected_components, dijkstra, minimum_spanning_tree

        links = first.astype(np.int32), partners[first, place]
        costs = sparse.csr_array((2 - strengths[first, place], links), (size, size))
        costs = minimum_spanning_tree(costs)
        costs = costs + costs.T
        roots = np.unique(connected_components(costs)[1], return_index=True)[1]
        parents = dijkstra(costs, indices=roots, min_only=True, return_predecessors=True)[1]
        parents[roots] = roots
        nodes = np.arange(size)
        slopes = np.sign(pair_products(rows, nodes, parents)) * (2 - costs[nodes, parents])
        slopes[roots] = 0
        return cls(parents, slopes)

    def innovations(self, rows: Array, strongest: float = 0.97) -> Array:
        """What the parents leave unexplained, rescaled, with slopes of at most `strongest`."""
        if not self.slopes.any():
            return rows
        slopes = np.clip(self.slopes, -strongest, strongest).astype(rows.dtype)[:, None]
        innovations = rows[self.parents]
        innovations *= -slopes
        innovations += rows
        innovations /= np.sqrt(1 - slopes**2)
        return innovations


def closest(rows: Array, count: int, map: Map = map) -> tuple[Integers, Floats]:
    """Each row's most correlated others, and the falling sizes of those correlations."""
    nodes, single = np.arange(len(rows)), rows.astype(np.float32, copy=False)

    def of_block(block: slice) -> tuple[Array, Array]:
        return best_partners(single[block], nodes[block], single, count)

    partners, sizes = zip(*map(of_block, blocks(len(rows), BLOCK)), strict=True)
    return np.vstack(partners), np.vstack(sizes).astype(float)


def typical_z(rows: Array) -> float:
    """A robust standard deviation of Fisher's z between the rows."""
    some = rows[:: 1 + len(rows) // 250]
    return 1.4826 * float(np.arctanh(min(np.median(np.abs(some @ some.T)), 0.99)))


def unit_rows(rows: Array) -> Array:
    return rows / np.sqrt(np.maximum(np.einsum("is,is->i", rows, rows), 1e-30))[:, None]
