"""SPIEC-EASI against log-ratios given to pyhuge with StARS, on one thread.

The timed runs use 20 penalties down to 0.01 of the largest, 20 subsamples and a threshold of 0.05.
edgewise's time covers the whole call, from counts to the table of edges. Its accuracy is measured
with its defaults. ``--full`` adds the graphical lasso, more communities and pyhuge on 1,000 taxa,
which takes many minutes.
"""

import sys
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
import pyhuge
from scipy import sparse

import edgewise as ew
from harness import SHARED, print_table, timed

Pairs = set[frozenset[str]]
PEER_METHODS = {"neighborhood": "mb", "glasso": "glasso"}
PUBLISHED = {"name": "stars", "monotone": True, "length": 20}


def pairs(network: ew.Network) -> Pairs:
    return set(map(frozenset, zip(network.edges["source"], network.edges["target"], strict=True)))


def ours(counts: pd.DataFrame, variant: str, selector: object = PUBLISHED) -> Pairs:
    method = {"name": "spiec-easi", "variant": variant}
    return pairs(ew.infer(counts, method=method, selector=selector, jobs=1))


def peer(counts: pd.DataFrame, variant: str, length: int = 20) -> Pairs:
    """On the first `length` of the 20 penalties."""
    logs = np.log(counts.to_numpy(float) + 1)
    logs -= logs.mean(axis=1, keepdims=True)
    ratio = 0.01 ** ((length - 1) / 19)
    path = pyhuge.huge(
        logs, method=PEER_METHODS[variant], nlambda=length, lambda_min_ratio=ratio, verbose=False
    )
    chosen = pyhuge.huge_select(path, "stars", stars_thresh=0.05, rep_num=20, verbose=False)
    assert chosen.opt_index < length, "the grid ended before StARS had chosen"
    ends = sparse.coo_array(chosen.refit).nonzero()
    return set(map(frozenset, zip(*(counts.columns[end] for end in ends), strict=True)))


def community(**options: object) -> tuple[pd.DataFrame, Pairs]:
    data, truth = ew.simulate("composition", **options)
    return data.values, pairs(truth)


def variants(full: bool) -> list[str]:
    return list(PEER_METHODS) if full else ["neighborhood"]


def f1(found: Pairs, true: Pairs) -> float:
    return 2 * len(found & true) / (len(found) + len(true))


def american_gut(full: bool) -> Iterator[list[object]]:
    counts = pd.read_csv(SHARED / "data/amgut/counts.csv", dtype={"sample": str}, index_col=0)
    for variant in variants(full):
        own, edges = timed(lambda variant=variant: ours(counts, variant))
        other, peer_edges = timed(lambda variant=variant: peer(counts, variant))
        yield [
            variant,
            own,
            other,
            other / own,
            len(edges),
            len(peer_edges),
            len(edges & peer_edges),
        ]


def accuracy(full: bool) -> Iterator[list[object]]:
    shapes = ["random", "cluster", "band", "scale-free", "hub"]
    settings = {
        "deep": {"depth": 50_000, "depth_spread": 0.3},
        "usual": {"depth": 5_000, "depth_spread": 0.5},
        "shallow, uneven": {"depth": 1_000, "depth_spread": 1},
    }
    for (taxa, repeats), name in product([(50, 4), (127, 2)], settings):
        for variant in variants(full):
            scores, zeros = [], []
            for seed, graph in enumerate(shapes * repeats * (3 if full else 1)):
                counts, true = community(
                    graph=graph, variables=taxa, samples=300, seed=seed, **settings[name]
                )
                # Nothing is timed here, so pyhuge is spared the penalties that it never picks.
                own, other = ours(counts, variant, None), peer(counts, variant, length=10)
                scores.append([f1(own, true), f1(other, true)])
                zeros.append(np.mean(counts.to_numpy() == 0))
            error = np.diff(scores).std(ddof=1) / np.sqrt(len(scores))
            means = np.mean(scores, axis=0)
            yield [
                taxa,
                name,
                variant,
                f"{np.mean(zeros):.0%}",
                *means,
                f"{error:.3f}",
            ]


def false_edges() -> Iterator[list[object]]:
    """The default beside the published recipe, pooled over three graph shapes."""
    recipe = {"method": {"name": "spiec-easi", "transform": "clr"}, "selector": PUBLISHED}
    for samples, taxa in [(1_000, 10), (100, 20), (300, 127), (100, 300), (100, 1_000)]:
        tables = [
            community(graph=graph, variables=taxa, samples=samples, depth=100_000, seed=seed)
            for seed, graph in enumerate(["random", "cluster", "scale-free"], 10)
        ]
        row: list[object] = [f"{samples:,} x {taxa:,}"]
        for options in ({"method": "spiec-easi"}, recipe):
            found = [(pairs(ew.infer(counts, jobs=1, **options)), true) for counts, true in tables]
            edges = sum(len(own) for own, _ in found)
            false = sum(len(own - true) for own, true in found) / max(edges, 1)
            row += [edges // len(found), f"{false:.0%}", np.mean([f1(*pair) for pair in found])]
        yield row


def large(full: bool) -> Iterator[list[object]]:
    for taxa in (1_000, 5_000):
        counts, true = community(variables=taxa, samples=500, depth=100 * taxa)
        own, edges = timed(lambda counts=counts: ours(counts, "neighborhood"))
        row: list[object] = [f"{taxa:,}", own, len(edges), f1(edges, true)]
        if full and taxa == 1_000:
            other, peer_edges = timed(lambda counts=counts: peer(counts, "neighborhood"))
            yield [*row, other, other / own, f1(peer_edges, true)]
        else:
            yield [*row, "not run", "", ""]


def main(full: bool = False) -> None:
    for variant in PEER_METHODS:  # compile the kernels
        ours(community()[0], variant)
    if SHARED.is_dir():
        print_table(
            "SPIEC-EASI on the American Gut counts (289 samples, 127 taxa)",
            ["variant", "edgewise s", "pyhuge s", "ratio", "edges", "pyhuge edges", "in both"],
            american_gut(full),
        )
    print_table(
        "Mean F1 on simulated communities (300 samples, five graph shapes)",
        [
            "taxa",
            "sequencing",
            "variant",
            "zeros",
            "edgewise",
            "pyhuge",
            "s.e. of the gap",
        ],
        accuracy(full),
    )
    print_table(
        "False edges of the default, then of the published recipe",
        ["samples x taxa", *["edges", "false", "F1"] * 2],
        false_edges(),
    )
    print_table(
        "Large communities (500 samples, neighbourhood variant)",
        ["taxa", "edgewise s", "edges", "F1", "pyhuge s", "ratio", "pyhuge F1"],
        large(full),
    )


if __name__ == "__main__":
    main("--full" in sys.argv)
