"""The error rates and the power of the tests between groups, by simulation.

Run it as ``python benchmarks/differential.py [REPEATS [PART OF A NAME]]``. Where no pair differs,
the false discovery rate is the share of runs that report any change. Each design is put through all
three tests. The default of 40 repeats shows only gross faults in one row; the rows for all designs
together are more precise, and more repeats make all of them so.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import edgewise as ew
from harness import SHARED, print_table

PLANTED = 6


@dataclass
class Study:
    """A table, its design and the pairs that truly differ."""

    values: np.ndarray
    design: dict[str, Any]
    changed: set[frozenset[str]] = field(default_factory=set)


Draw = Callable[[np.random.Generator], Study]


def network(p: int, rng: np.random.Generator) -> np.ndarray:
    """The precision matrix of a ring with partial correlations of 0.4 and random signs."""
    precision = np.roll(np.diag(rng.choice([-0.4, 0.4], p)), 1, axis=1)
    return np.eye(p) + precision + precision.T


def sample(precision: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    noise = rng.standard_normal((len(precision), n))
    return np.linalg.solve(np.linalg.cholesky(precision).T, noise).T


def study(parts: list[np.ndarray], **design: Any) -> Study:
    labels = np.repeat(list("abc"[: len(parts)]), [len(part) for part in parts])
    return Study(np.vstack(parts), {"group": labels, **design})


def alike(p: int, *sizes: int, alter: Any = lambda values, rng: values) -> Draw:
    """Groups of one network, the last of which is then altered."""

    def draw(rng: np.random.Generator) -> Study:
        precision = network(p, rng)
        *others, last = (sample(precision, n, rng) for n in sizes)
        return study([*others, alter(last, rng)])

    return draw


def shifted(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return values + rng.normal(0, 3, values.shape[1])


def moved(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return shifted(values * np.exp(rng.normal(0, 1, values.shape[1])), rng)


def gappy(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(values.shape) < 0.15, np.nan, shifted(values, rng))


def heavy_tailed(p: int, rng: np.random.Generator) -> Study:
    values = sample(network(p, rng), 200, rng) / np.sqrt(rng.chisquare(4, (200, 1)))
    return study([values[:150], values[150:]])


def confounded(p: int, rng: np.random.Generator) -> Study:
    age = np.append(rng.normal(0, 1, 150), rng.normal(2, 2, 50))
    values = sample(network(p, rng), 200, rng) + np.outer(age, rng.normal(size=p))
    return study([values[:150], shifted(values[150:], rng)], adjust=age)


def paired(p: int, rng: np.random.Generator) -> Study:
    precision = network(p, rng)
    own = 1.5 * sample(precision, 80, rng)
    parts = [own + sample(precision, 80, rng) for _ in range(2)]
    return study([parts[0], shifted(parts[1], rng)], subject=np.tile(np.arange(80), 2))


def repeated(p: int, rng: np.random.Generator) -> Study:
    precision, subjects = network(p, rng), np.repeat(np.arange(50), 4)
    values = sample(precision, 50, rng)[subjects] + sample(precision, 200, rng)
    return study([values[:140], values[140:]], subject=subjects)


def biopsies(p: int, rng: np.random.Generator) -> Study:
    """Twelve subjects give a biopsy in each group, whose ten cells resemble each other."""
    precision, biopsy = network(p, rng), np.repeat(np.arange(24), 10)
    values = sample(precision, 24, rng)[biopsy] + sample(precision, 240, rng)
    return study(np.split(values, 2), subject=biopsy % 12)


def series(rng: np.random.Generator) -> Study:
    """A long series without memory, and a short one with much."""
    values = sample(network(12, rng), 600, rng)
    for row in range(451, 600):
        values[row] = 0.85 * values[row - 1] + np.sqrt(1 - 0.85**2) * values[row]
    return study([values[:450], values[450:]], time=np.arange(600))


def reads(p: int, rng: np.random.Generator) -> Study:
    """Counts whose groups differ in mean abundance and in depth."""
    logs = 0.5 * sample(network(p, rng), 300, rng) + rng.normal(4, 0.7, p)
    logs += rng.normal(0, 0.4, (300, 1))
    logs[200:] += rng.normal(0.7, 0.7, p)
    counts = rng.poisson(np.exp(logs))
    return study([counts[:200], counts[200:]])


def mutations(rng: np.random.Generator) -> Study:
    """Pairs of binary variables with one odds ratio, and frequencies that differ by group."""
    parts = []
    for n in (300, 150):
        first, second = rng.uniform(-1.8, -0.2, (2, 6))
        odds = np.exp([0 * first, first, second, first + second + 1.5]).T
        states = np.array([rng.choice(4, n, p=row / row.sum()) for row in odds]).T
        parts.append(np.hstack([states % 2, states // 2]))
    return study(parts)


def real(table: pd.DataFrame, *sizes: int) -> Draw:
    def draw(rng: np.random.Generator) -> Study:
        rows = table.to_numpy()[rng.permutation(len(table))[: sum(sizes)]]
        return study(np.split(rows, np.cumsum(sizes)[:-1]))

    return draw


def planted(p: int, *sizes: int) -> Draw:
    """The second group loses three edges, and three others change their sign."""

    def draw(rng: np.random.Generator) -> Study:
        first = network(p, rng)
        second, ends = first.copy(), np.arange(PLANTED) * (p // PLANTED)
        second[ends, ends + 1] = second[ends + 1, ends] = first[ends, ends + 1] * ([0, -1] * 3)
        drawn = study([sample(first, sizes[0], rng), shifted(sample(second, sizes[1], rng), rng)])
        drawn.changed = {frozenset((f"V{end + 1}", f"V{end + 2}")) for end in ends}
        return drawn

    return draw


def designs(p: int) -> dict[str, Draw]:
    """Those in which no pair differs."""
    return {
        "one population, 180 and 20": alike(p, 180, 20),
        "means and variances differ": alike(p, 150, 50, alter=moved),
        "means differ, one group has gaps": alike(p, 150, 80, alter=gappy),
        "heavy tails": partial(heavy_tailed, p),
        "a covariate goes with the group": partial(confounded, p),
        "paired samples": partial(paired, p),
        "four samples of each subject": partial(repeated, p),
        "paired biopsies of ten cells": partial(biopsies, p),
        "counts: means and depth differ": partial(reads, p),
    }


def scenarios() -> Iterator[tuple[str, str, Draw, dict[str, Any], float]]:
    """The test, the design, the data, other options, and the share of the repeats that it gets."""
    for test, p, share in (("auto", 30, 1), ("permutation", 10, 0.5), ("d-trace", 10, 0.5)):
        for name, draw in designs(p).items():
            yield test, name, draw, {}, share
    yield "auto", "one population, 100, 60 and 30", alike(30, 100, 60, 30), {}, 1
    yield "auto", "one population, 200 variables, 60 and 30", alike(200, 60, 30), {}, 0.5
    yield "auto", "counts of 8 variables", partial(reads, 8), {}, 1
    yield "auto", "autocorrelation differs", series, {}, 1
    nuclei = pd.read_csv(Path(__file__).parents[1] / "examples/breast_nuclei.csv", index_col=0)
    yield "auto", "biopsies split at random, 450 and 100", real(nuclei, 450, 100), {}, 0.5
    if (path := SHARED / "data/pbmc/expression.csv.gz").exists():
        cells = pd.read_csv(path, index_col=0).iloc[:, ::8]
        yield "auto", "single cells split at random, 200, 40, 15", real(cells, 200, 40, 15), {}, 0.5
    yield "correlation", "means and variances differ", alike(30, 150, 50, alter=moved), {}, 1
    ising = {"method": "ising", "penalty": 0.04}
    yield "permutation", "Ising: frequencies differ", mutations, ising, 0.5
    yield "auto", "planted, 30 variables, 400 and 400", planted(30, 400, 400), {}, 0.5
    yield "auto", "planted, 300 variables, 200 and 200", planted(300, 200, 200), {}, 0.25
    for test in ("auto", "permutation", "d-trace"):
        yield test, "planted, 30 variables, 200 and 100", planted(30, 200, 100), {}, 0.5


def settings(test: str) -> dict[str, Any]:
    """The fewest permutations that can reach 0.05, of a quick method."""
    if test in ("auto", "correlation"):
        return {"test": test}
    return {"test": {"name": test, "permutations": 19}, "method": "glasso", "penalty": 0.2}


def changes(drawn: Study, options: dict[str, Any]) -> set[frozenset[str]]:
    """A planted change truly alters other pairs' plain correlations, so those are not counted."""
    roles = {role: role for role in drawn.design}
    data = ew.Dataset.from_matrix(drawn.values, metadata=pd.DataFrame(drawn.design))
    edges = ew.compare(data, progress=False, jobs=1, **roles, **options).edges
    rows = edges.query("change != 'none'")
    found = set(map(frozenset, rows[["source", "target"]].to_numpy()))
    if not (drawn.changed and "measure" in rows):
        return found
    plain = rows.query("measure == 'correlation'")[["source", "target"]].to_numpy()
    return found - (set(map(frozenset, plain)) - drawn.changed)


def rate(shares: list[float]) -> list[object]:
    """The runs, their mean, and its standard error, which is never less than that of 0.05."""
    mean = float(np.mean(shares))
    variance = max(np.var(shares), 0.05 * 0.95 if set(shares) <= {0, 1} else 0)
    return [len(shares), mean, np.sqrt(variance / len(shares))]


def rows(repeats: int, only: str) -> Iterator[list[object]]:
    nulls: dict[str, list[float]] = {}
    for number, (test, name, draw, options, share) in enumerate(scenarios()):
        if only not in f"{test} {name}":
            continue
        false, power = [], []
        for seed in range(max(round(repeats * share), 1)):
            drawn = draw(np.random.default_rng([number, seed]))
            found = changes(drawn, settings(test) | options | {"seed": seed})
            false.append(len(found - drawn.changed) / max(len(found), 1))
            power.append(len(found & drawn.changed) / PLANTED)
        if not drawn.changed:
            nulls.setdefault(test, []).extend(false)
        yield [test, name, *rate(false), np.mean(power) if drawn.changed else ""]
    for test, false in nulls.items():
        yield [test, "all designs without a change", *rate(false), ""]


if __name__ == "__main__":
    arguments = dict(enumerate(sys.argv))
    header = ["test", "design", "runs", "false discovery rate", "standard error", "power"]
    measured = rows(int(arguments.get(1, 40)), arguments.get(2, ""))
    print_table("Changes found at a false discovery rate of 0.05", header, measured)
