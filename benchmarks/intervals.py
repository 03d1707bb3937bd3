"""How often the 95% bootstrap interval of a chosen edge holds its true weight, 0 if it is false.

Each cell pools two tables from each of six graph shapes; ``--full`` takes five.
"""

import sys
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

import edgewise as ew
from harness import print_table

GRAPHS = ["random", "chain", "hub", "cluster", "scale-free", "band"]
SIZES = [(60, 20), (60, 100), (150, 100), (600, 40)]
METHODS = {
    "default": {},
    "neighborhood": {"method": "neighborhood"},
    "glasso": {"method": "glasso"},
    "glasso, stars": {"method": "glasso", "selector": "stars"},
}


def covered(network: ew.Network, truth: ew.Network) -> pd.Series:
    true = truth.edges[["source", "target", "weight"]].rename(columns={"weight": "true"})
    true = pd.concat([true, true.rename(columns={"source": "target", "target": "source"})])
    edges = network.edges.merge(true, how="left").fillna({"true": 0})
    return edges["true"].between(edges["ci_low"], edges["ci_high"])


def rows(repeats: int) -> Iterator[list[object]]:
    for samples, variables in SIZES:
        tables = [
            ew.simulate("gaussian", graph=graph, variables=variables, samples=samples, seed=seed)
            for seed, (graph, _) in enumerate(product(GRAPHS, range(repeats)), 100)
        ]
        row: list[object] = [f"{samples} x {variables}"]
        for options in METHODS.values():
            hits = [
                covered(ew.infer(data, annotate="bootstrap", jobs=1, **options), truth)
                for data, truth in tables
            ]
            pooled = np.concatenate(hits)
            row.append(f"{pooled.mean():.0%} of {len(pooled):,}")
        yield row


if __name__ == "__main__":
    repeats = 5 if "--full" in sys.argv else 2
    print_table("Coverage of the chosen edges", ["samples x variables", *METHODS], rows(repeats))
