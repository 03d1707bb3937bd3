"""What StARS keeps among ten variables. Each row pools four tables from each of five shapes."""

from collections.abc import Iterator
from itertools import product

import numpy as np

import edgewise as ew
from harness import print_table

GRAPHS = ["random", "chain", "hub", "scale-free", "cluster"] * 4


def pairs(network: ew.Network) -> set[frozenset[str]]:
    return set(map(frozenset, zip(network.edges["source"], network.edges["target"], strict=True)))


def rows() -> Iterator[list[object]]:
    for method, samples in product(["neighborhood", "glasso"], [60, 200]):
        counts = []
        for seed, graph in enumerate(GRAPHS, 200):
            data, truth = ew.simulate(
                "gaussian", graph=graph, variables=10, samples=samples, seed=seed
            )
            found = pairs(ew.infer(data, method=method, selector="stars", jobs=1))
            counts.append([not found, len(found), len(pairs(truth)), len(found & pairs(truth))])
        empty, edges, true, right = np.sum(counts, axis=0)
        yield [method, samples, empty, f"{right / true:.0%}", f"{1 - right / edges:.0%}"]


if __name__ == "__main__":
    header = ["method", "samples", "empty networks", "true edges found", "false share"]
    print_table("StARS among ten variables", header, rows())
