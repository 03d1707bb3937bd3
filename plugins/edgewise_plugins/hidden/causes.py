"""Hidden causes: directions in which a table varies more than chance and its network explain.

The network and the causes are fitted in turn. Each cause is then scaled down to about the size of
an ordinary direction, as in the trim transform of Ćevid, Bühlmann and Meinshausen (2020). All
functions take a unit row for each variable.
"""

from dataclasses import dataclass

import numpy as np

from edgewise_plugins.hidden.components import EXACT, leading
from edgewise_plugins.hidden.forest import Forest, closest, faded, typical_z, unit_rows
from edgewise_plugins.solvers.gram import gram_matrix, square_root
from edgewise_plugins.solvers.layout import Array, Floats, Integers, Map
from edgewise_plugins.solvers.screening import pair_products

ROUNDS = 4
UNEXPLAINED = 2.5
"""The eigenvalue that a sparse network can have beyond what its forest explains."""
VARIABLES_EACH = 8
"""A cause can be told from a network only if there are this many variables for each."""
HARMLESS = 0.07
"""So much of a cause stays as shifts a typical pair's z by about this. The few variables that
follow it best, such as the markers of a cell type, then stay joined."""
CROWDED_SIZES = ((30, 150), (1.0, 2.5))
"""Numbers of samples, and the sizes at which a crowded table's causes then stay, relative to an
ordinary direction. Much of them is biology, but few samples have no power to spare for it."""
_FIRST_LOOK = 24
_DIRECTIONS = 400
_FIRST_SAMPLES = 2000


@dataclass(frozen=True, kw_only=True)
class Causes:
    """Each matrix has a row for each variable and a column for each cause, the largest first."""

    loadings: Array
    """The correlations of the variables with the causes."""
    weights: Array
    """The sum of the rows with these weights is the cause, as a unit vector."""
    remaining: Floats
    """What each cause is multiplied by."""
    count: float
    """Their number, in which one at the limit of detection counts as a fraction."""

    def removed_from(self, rows: Array) -> Array:
        taken = self.loadings * (1 - self.remaining).astype(rows.dtype)
        return rows - taken @ (self.weights.T @ rows)


def crowding(share: float) -> float:
    """From 0 to 1, how surely a table has many more causes than can be seen.

    A few causes stand clear of the noise. Where they take a large `share` of the samples'
    dimensions, as in real expression tables, they come in all sizes, and small ones go unseen.
    """
    return float(faded(share, 0.12, 0.25))


def find_causes(rows: Array, n: float, map: Map = map) -> Causes | None:
    """The causes in samples that are worth `n` independent ones, or None if there are none."""
    if len(rows) < VARIABLES_EACH:
        return None
    # A quick look spares a table without causes most of the work.
    step = 1 + rows.shape[1] // _FIRST_SAMPLES
    if step > 1 or min(rows.shape) > EXACT:
        some = unit_rows(rows[:, ::step])
        if _fitted(some, min(n, some.shape[1]), _FIRST_LOOK, 1, map) is None:
            return None
    if rows.shape[1] > 2 * len(rows):  # Shorter rows with the same dot products.
        rows = square_root(gram_matrix(rows.T, map=map).astype(float)).astype(rows.dtype)
    return _fitted(rows, n, _DIRECTIONS, ROUNDS, map)


def network_of(rows: Array, nearest: tuple[Integers, Floats], n: float | None = None) -> Forest:
    """The forest of the links that stand out from chance, and from what typical pairs share."""
    partners, sizes = nearest
    noise = max((n or rows.shape[1]) - 3, 1) ** -0.5
    # The bound keeps a hub that has most variables as its targets from hiding its own links.
    chance = np.clip(typical_z(rows), noise, 1.6 * noise) * np.sqrt(2 * np.log(len(rows)))
    z = np.arctanh(np.minimum(sizes, 0.97))
    return Forest.spanning(rows, partners, np.tanh(z) * faded(z, chance, 1.3 * chance))


def _fitted(rows: Array, n: float, n_directions: int, rounds: int, map: Map) -> Causes | None:
    p = len(rows)
    weights, loadings = leading(rows, n_directions, map)
    if not _sizes(np.sum(loadings**2, axis=0, dtype=float), p, n, p)[0].any():
        return None
    rest, scale = rows, np.ones((p, 1), rows.dtype)
    for number in range(rounds):
        early = number < 2
        if early:
            partners, sizes = closest(rest, 3, map)
        else:
            products = pair_products(rest, np.repeat(np.arange(p), 3), partners.ravel())
            sizes = np.abs(products).reshape(p, 3)
        network = network_of(rest, (partners, sizes), n)
        new = network.innovations(loadings * scale)
        values, turn = np.linalg.eigh(gram_matrix(new, map=map).astype(float))
        total = float(np.sum(network.innovations(rows * scale) ** 2, dtype=float))
        presence, target = _sizes(values, total, n, p)
        found = presence > 0
        if not found.any():
            return None
        turn, values = turn[:, found].astype(rows.dtype), values[found]
        turned = loadings @ turn
        variances = np.sum(turned**2, axis=0)
        if early:  # The first forests are partly made by the causes, and so hide their size.
            values = np.maximum(values, variances)
        order = np.argsort(-variances)
        causes = Causes(
            loadings=turned[:, order],
            weights=weights @ turn[:, order],
            remaining=(np.minimum(target / values, 1) ** (presence[found] / 2))[order],
            count=float(presence.sum()),
        )
        if number < rounds - 1:
            rest = causes.removed_from(rows)
            scale = np.maximum(np.einsum("is,is->i", rest, rest), 1e-12)[:, None] ** -0.5
            rest *= scale
    return causes


def _sizes(values: Floats, total: float, n: float, p: int) -> tuple[Floats, float]:
    """How far each of the rising eigenvalues is a cause, and the size that causes may keep.

    Without causes, eigenvalues end at the edge of the Marchenko-Pastur law. Its scale is the
    variance that the causes leave, so the two are found together.
    """
    dimensions = min(n - 1, p)
    edge = max((1 + np.sqrt(p / (n - 1))) ** 2, UNEXPLAINED)
    allowed = np.clip(min(p / VARIABLES_EACH, n / 2) - np.arange(len(values))[::-1], 0, 1)
    level = total / p
    for _ in range(100):
        presence = faded(values, 1.05 * edge * level, 1.35 * edge * level) * allowed
        before = level
        level = max(total - presence @ values, 1e-9) / p / (1 - presence.sum() / dimensions)
        if abs(level - before) < 1e-6 * level:
            break
    ordinary, crowded = p / dimensions, crowding(presence.sum() / n)
    apart = ordinary + HARMLESS * p / np.sqrt(n)
    among_many = ordinary * float(np.interp(n, *CROWDED_SIZES))
    return presence, level * (crowded * among_many + (1 - crowded) * apart)
