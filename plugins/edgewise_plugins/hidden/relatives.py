"""Samples that are much like a few others: repeats, neighbours in a series, overlapping pools."""

import numpy as np
from scipy import sparse

from edgewise_plugins.hidden.causes import network_of
from edgewise_plugins.hidden.forest import Forest, closest, typical_z, unit_rows
from edgewise_plugins.solvers.layout import Array, Floats, Integers, Map
from edgewise_plugins.solvers.screening import best_partners
from edgewise_plugins.statistics.fading import ramp

CIRCLE = 12
"""A relative stands out from this many of a sample's closest others. What a larger circle shares,
as a batch or a cell type does, is a hidden cause."""
WIDEST_CIRCLE = 100
"""Groups up to this size are relatives too, if they are far tighter than a batch is."""
MOST_SAMPLES = 20_000
"""Beyond this, comparing all samples would take longer than the network does."""
_VARIABLES = 400
_PROBES = 200
_LINKS = 4


def find_relatives(rows: Array, map: Map = map) -> Forest | None:
    """A forest among the samples, given a unit row for each variable; None if few are related."""
    rows = rows[:: 1 + len(rows) // _VARIABLES]
    n = rows.shape[1]
    if not 3 * _LINKS <= n <= MOST_SAMPLES or len(rows) < 6:
        return None
    # Variables that repeat each other, and single large values, make strangers look alike.
    new = network_of(rows, closest(rows, _LINKS)).innovations(rows)
    samples = unit_rows(np.clip(new, -3 / n**0.5, 3 / n**0.5).T.astype(np.float32, order="C"))
    circle, noise = min(CIRCLE, n // 3), typical_z(samples)
    widest = int(np.clip(n // 6, circle, WIDEST_CIRCLE))
    chance = max(noise, 1e-6) * np.sqrt(2 * np.log(n))

    def excess_of(sizes: Floats) -> Floats:
        z = np.arctanh(np.minimum(sizes, 0.999))
        shared = np.minimum(z[:, circle - 1], z[:, -1] + 1) - 1.5 * noise
        return z[:, :_LINKS] - np.maximum(shared, 0)[:, None]

    probes = np.arange(0, n, 1 + n // _PROBES)
    nearest = excess_of(best_partners(samples[probes], probes, samples, widest)[1])[:, 0]
    common = ramp(np.mean(nearest > 1.3 * chance) - 3 / n, 0.03, 0.1)
    if not common:
        return None
    partners, sizes = closest(samples, widest, map)
    excess = excess_of(sizes)
    strengths = np.tanh(excess) * ramp(excess, chance, 1.3 * chance) * common
    return Forest.spanning(samples, partners[:, :_LINKS], strengths)


def inflation(relatives: Forest) -> float:
    """By how much relatives inflate the variance of a correlation between unrelated variables.

    That is a sample's sum of squared correlations with all samples, on average. In a forest a
    correlation is the product of the slopes on the path.
    """
    from scipy.sparse.linalg import spsolve

    n, squares = len(relatives.slopes), relatives.slopes**2
    down = sparse.csc_array((squares, (relatives.parents, np.arange(n))), (n, n))
    below = spsolve(sparse.eye_array(n, format="csc") - down, np.ones(n))
    return float((1 - squares**2) @ below**2 / n)


def families(relatives: Forest) -> Integers:
    """The root of each sample's tree."""
    roots = relatives.parents
    while not np.array_equal(roots[roots], roots):
        roots = roots[roots]
    return roots
