"""Sparse Gaussian tables, spoilt in the ways that real ones are.

Each recipe takes a random generator and returns the spoilt table, the clean one and the true pairs.
"""

from functools import partial

import numpy as np
import pandas as pd

import edgewise as ew


def clean_table(rng, n, p, graph):
    seed = int(rng.integers(2**31))
    data, truth = ew.simulate("gaussian", graph=graph, variables=p, samples=n, seed=seed)
    ends = [data.variables.get_indexer(truth.edges[end]) for end in ("source", "target")]
    return data.matrix / data.matrix.std(axis=0), set(map(tuple, np.sort(ends, axis=0).T.tolist()))


def spoiling(spoil):
    """A recipe from a function of the generator and the clean values."""

    def recipe(rng, n, p, graph="random", **options):
        values, truth = clean_table(rng, n, p, graph)
        return spoil(rng, values, **options), values, truth

    return recipe


def as_counts(rng, values, dispersion=0.2, depth=0.4, level=4.5, scale=0.7):
    n, p = values.shape
    means = np.exp(rng.normal(level, 1, p) + scale * values + rng.normal(0, depth, (n, 1)))
    return rng.poisson(means * rng.gamma(1 / dispersion, dispersion, (n, p)))


counts = spoiling(as_counts)


@spoiling
def factors(rng, values, count=5, size=0.5):
    n, p = values.shape
    return values + rng.normal(size=(n, count)) @ rng.normal(0, size, (count, p))


@spoiling
def batches(rng, values, count=12, size=0.7):
    n, p = values.shape
    return values + rng.normal(0, size, (count, p))[rng.integers(count, size=n)]


@spoiling
def conditions(rng, values):
    n, p = values.shape
    shifts = rng.normal(0, 1.5, p) * (rng.random(p) < 0.25)
    return as_counts(rng, values + np.outer(np.arange(n) % 2, shifts), dispersion=0.02)


@spoiling
def run_twice(rng, values):
    again = values[: len(values) // 10]
    return np.vstack([values, again + rng.normal(0, 0.1, again.shape)])


@spoiling
def series(rng, values, memory=0.8):
    values = values.copy()
    for row in range(1, len(values)):
        values[row] = memory * values[row - 1] + (1 - memory**2) ** 0.5 * values[row]
    return values


@spoiling
def metacells(rng, values):
    """Each row is the mean of five cells, and shares some with the rows next to it."""
    return sum(np.roll(values, -step, axis=0) for step in range(5))[::2]


@spoiling
def dropout(rng, values):
    return as_counts(rng, values, dispersion=0.02) * (rng.random(values.shape) > 0.1)


@spoiling
def detection_limit(rng, values):
    n, p = values.shape
    amounts = np.exp(rng.normal(10, 1, p) + 0.5 * values + rng.normal(0, 0.5, (n, 1)))
    return np.where(amounts > np.quantile(amounts, 0.15), amounts, 0)


@spoiling
def beside_body_mass(rng, values):
    n, p = values.shape
    logs = rng.normal(6, 2, p) + 0.6 * values + rng.normal(0, 0.4, (n, 1))
    return np.column_stack([logs, rng.normal(70, 12, n)])


def hubs(rng, n, p, count=1, targets=49, r=0.9, noise=0.0, counted=False):
    """Stars among independent variables. `noise` is the share of a hub's variance that is error."""
    values, truth = rng.normal(size=(n, p)), set()
    centres = np.arange(count) * (targets + 1)
    for hub in centres.tolist():
        own = slice(hub + 1, hub + 1 + targets)
        values[:, own] = r * values[:, [hub]] + (1 - r**2) ** 0.5 * values[:, own]
        truth |= {(hub, target) for target in range(own.start, own.stop)}
    spoilt = values.copy()
    spoilt[:, centres] += rng.normal(0, (noise / (1 - noise)) ** 0.5, (n, count))
    return as_counts(rng, spoilt, dispersion=0.05) if counted else spoilt, values, truth


SETTINGS = {
    "5 factors": partial(factors, n=300, p=200),
    "7 factors": partial(factors, n=200, p=300, graph="scale-free", count=7, size=0.4),
    "10 weak factors": partial(factors, n=400, p=200, graph="lattice", count=10, size=0.2),
    "5 factors, 60 variables": partial(factors, n=400, p=60, graph="chain"),
    "12 batches": partial(batches, n=300, p=200),
    "15 batches": partial(batches, n=240, p=300, graph="hub", count=15, size=0.5),
    "two conditions, as counts": partial(conditions, n=300, p=200),
    "a tenth run twice": partial(run_twice, n=150, p=300, graph="chain"),
    "series": partial(series, n=300, p=200),
    "metacells": partial(metacells, n=800, p=100, graph="chain"),
    "counts, 500 samples": partial(counts, n=500, p=200, graph="chain"),
    "counts, 1,000 samples": partial(counts, n=1000, p=200),
    "counts, 3,000 samples": partial(counts, n=3000, p=200, graph="scale-free"),
    "a hub, as counts": partial(hubs, n=300, p=200, counted=True),
    "a tenth set to zero": partial(dropout, n=400, p=200),
    "ten counts": partial(counts, n=500, p=10, graph="chain", dispersion=0.02, depth=0.8),
    "hubs, 25 samples": partial(hubs, n=25, p=100, count=4, targets=24),
    "detection limit": partial(detection_limit, n=300, p=150, graph="chain"),
    "beside body mass": partial(beside_body_mass, n=200, p=150, graph="chain"),
    "noisy regulator of 19": partial(hubs, n=200, p=20, targets=19, r=0.8, noise=0.08),
    "noisy regulator of 29": partial(hubs, n=200, p=30, targets=29, r=0.7, noise=0.08),
}


def drawn(name, seed):
    """The spoilt and the clean table of a setting, and its true pairs."""
    spoilt, clean, truth = SETTINGS[name](np.random.default_rng([seed, *name.encode()]))
    return pd.DataFrame(spoilt), pd.DataFrame(clean), truth
