"""The default network on simulated tables with hidden causes, related samples or noise.

Each row is the mean of three tables, or of ten with --full.
"""

import sys

import numpy as np

from accuracy import inferred, score
from harness import print_table
from recipes import SETTINGS, drawn

FIRST_SEED = 100


def measured(name, repeats):
    rows = []
    for seed in range(FIRST_SEED, FIRST_SEED + repeats):
        spoilt, clean, truth = drawn(name, seed)
        found = score(inferred(spoilt), truth)
        rows.append([found["false"], found["F1"], score(inferred(clean), truth)["F1"]])
    false, f1, clean_f1 = np.mean(rows, axis=0)
    return name, " x ".join(map(str, spoilt.shape)), f"{false:.0%}", f"{f1:.2f}", f"{clean_f1:.2f}"


def main():
    repeats = 10 if "--full" in sys.argv else 3
    header = ["setting", "samples x variables", "false edges", "F1", "F1 on the clean table"]
    print_table("Spoilt tables", header, (measured(name, repeats) for name in SETTINGS))


if __name__ == "__main__":
    main()
