"""Whether a predicted cell type is right as often as its probability says."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import edgewise as ew
from harness import SHARED, print_table

SEEDS = range(20, 25)
# Cell types, genes, samples to learn from, and the spread of the types' means.
SIMULATED = [(8, 50, 300, 0.35), (8, 300, 300, 0.25), (6, 600, 300, 0.17), (2, 300, 150, 0.2)]


def cells(types: int, genes: int, samples: int, spread: float, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    codes = rng.integers(types, size=samples)
    values = rng.normal(0, spread, (types, genes))[codes] + rng.normal(size=(samples, genes))
    frame = pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0)
    return frame.assign(cell_type=[f"type {code}" for code in codes])


def stated_and_right(frame: pd.DataFrame, learnt: int) -> tuple[float, float]:
    found = ew.infer(frame[:learnt], jobs=1).predict(frame[learnt:], "cell_type")
    right = found["prediction"] == frame["cell_type"][learnt:]
    return found.iloc[:, 1:].max(axis=1).mean(), right.mean()


def rows() -> Iterator[list[object]]:
    if (folder := SHARED / "data" / "pbmc").exists():
        frame = pd.read_csv(folder / "expression.csv.gz", index_col=0)
        frame = frame.join(pd.read_csv(folder / "samples.csv", index_col=0)["cell_type"])
        splits = [stated_and_right(frame.sample(frac=1, random_state=s), 450) for s in SEEDS]
        yield ["blood cells", 10, "450 x 765", *np.mean(splits, axis=0)]
    for types, genes, learnt, spread in SIMULATED:
        tables = (cells(types, genes, learnt + 2000, spread, seed) for seed in SEEDS)
        draws = [stated_and_right(table, learnt) for table in tables]
        yield ["simulated", types, f"{learnt} x {genes}", *np.mean(draws, axis=0)]


def main() -> None:
    header = ["data", "cell types", "samples x genes", "stated", "right"]
    print_table("The likeliest cell type of new samples", header, rows())


if __name__ == "__main__":
    main()
