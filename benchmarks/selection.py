"""StARS against pyhuge, and what a second core gives to resampling."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyhuge

import edgewise as ew
from harness import factor_data, print_table, sparse_graph_data, stock_returns, timed

# pyhuge's defaults: 20 subsamples, and a mean 4f(1 - f) of at most 0.1.
STARS = {"name": "stars", "subsamples": 20, "threshold": 0.1, "monotone": True}


def infer(values: np.ndarray, method: str, jobs: int = 1, **options: object) -> ew.Network:
    network = ew.infer(values, method=method, jobs=jobs, progress=False, **options)
    assert len(network.edges)
    return network


def peer_stars(values: np.ndarray) -> "pyhuge.HugeSelectResult":
    path = pyhuge.huge(values, method="mb", nlambda=20, verbose=False)
    return pyhuge.huge_select(path, criterion="stars", rep_num=20, verbose=False)


def against_pyhuge() -> Iterator[list[object]]:
    tables = {
        "sparse graph": sparse_graph_data(300, 500),
        "factor model": factor_data(300, 500),
        "stock returns": stock_returns(),
    }
    for name, values in tables.items():
        ours, network = timed(partial(infer, values, "neighborhood", selector=STARS))
        theirs, choice = timed(partial(peer_stars, values))
        penalties = f"{network.provenance['penalty']:.3f} / {choice.opt_lambda:.3f}"
        edges = f"{len(network.edges)} / {choice.refit.nnz // 2}"
        yield [name, "{} x {}".format(*values.shape), ours, theirs, theirs / ours, penalties, edges]


def second_core() -> Iterator[list[object]]:
    small, large = sparse_graph_data(300, 500), sparse_graph_data(400, 1500)
    runs = [
        ("stars", small, "neighborhood", {"selector": STARS}),
        ("stars", large, "neighborhood", {"selector": STARS}),
        ("stars", small, "glasso", {"selector": {"name": "stars", "monotone": True}}),
        ("cpss", large, "neighborhood", {"selector": {"name": "cpss", "splits": 15}}),
        ("bootstrap", small, "glasso", {"annotate": {"name": "bootstrap", "resamples": 60}}),
    ]
    for name, values, method, options in runs:
        one, two = (
            timed(partial(infer, values, method, jobs, **options), budget=3)[0] for jobs in (1, 2)
        )
        yield [name, method, "{} x {}".format(*values.shape), one, two, one / two]


def main() -> None:
    for method in ("neighborhood", "glasso"):
        infer(sparse_graph_data(100, 20), method)
    print_table(
        "Neighbourhood selection with StARS, 20 subsamples, one thread (pyhuge: 20 penalties)",
        ["data", "size", "edgewise s", "pyhuge s", "ratio", "penalties", "edges"],
        against_pyhuge(),
    )
    print_table(
        "Resampling on a second core",
        ["job", "method", "size", "1 thread s", "2 threads s", "gain"],
        second_core(),
    )


if __name__ == "__main__":
    main()
