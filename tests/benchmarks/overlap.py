"""How often two files with no IDs are refused as overlapping.

python -m tests.benchmarks.overlap [RUNS] [SEED]
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd

from cjlink.errors import InputError
from cjlink.evidence import read_judgements
from cjlink.evidence.overlap import overlap
from tests.batches import DESIGNS, overlapping_exports, separate_batches


def refusals(make, runs, seed):
    found = Counter()
    for design in DESIGNS:
        rng = np.random.default_rng(seed)
        for _ in range(runs):
            for case, files in make(rng, design).items():
                try:
                    earlier, later = (read_judgements(each, ordered=True).rows for each in files)
                except InputError:  # One file alone looks like a block that was pasted twice.
                    continue
                found[case, design] += overlap(later, earlier).beyond_chance
    return pd.Series(found).unstack(sort=False).to_string()


if __name__ == "__main__":
    runs, seed = map(int, [*sys.argv[1:], *("100", "1")[len(sys.argv) - 1 :]])
    print(f"Refused, of {runs} separate batches:", refusals(separate_batches, runs, seed), sep="\n")
    print(f"Refused, of {runs} overlaps:", refusals(overlapping_exports, runs, seed), sep="\n")
