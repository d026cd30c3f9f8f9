"""The default scale on generated designs of every kind, reported by kind.

Run from the checkout:
    python -m tests.benchmarks.designs FIRST_SEED COUNT [--contract C] [--csv FILE] [KIND=VALUE…]

Each design counts once in a share, however many figures it has.
"""

import argparse
import signal
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

from cjlink.errors import CjlinkError
from tests.designs import KINDS, draw, scoring

PATIENCE = 120  # Seconds of CPU time, after which a fit counts as invalid.
SHOWN = [
    "valid",
    "items covered",
    "differences covered",
    "items flagged",
    "differences flagged",
    "bad rows silenced",
    "good rows silenced",
]
HONEST = (
    "unnamed",
    "one judge",
    "3 to 30",
    "crowd",
    "busy model",
    "tastes",
    "own orders",
    "two camps",
    "strong side bias",
)


class OutOfPatience(BaseException):
    pass


def give_up(*_):
    raise OutOfPatience


def warm_up():
    """Imports are no part of a fit."""
    scoring.fitted(draw(0, items=(60, 60), seen=(20, 20), pairing="matched on marks"))


def one(seed, kinds, options, patience):
    design = draw(seed, **kinds)
    found = {"seed": seed, **design.kinds, "items": len(design.items), "rows": len(design.rows)}
    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, patience)
    try:
        scale, seconds = scoring.fitted(design, **options)
    except (OutOfPatience, CjlinkError) as error:
        return found | {"valid": False, "failure": repr(error)}
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    failure = scale.as_json()["diagnostics"]["failure_message"] if not scale.all_valid else ""
    found |= {"rounds": max(each.diagnostics.get("rounds", 0) for each in scale.fits)}
    found |= {"parts": len(scale.parts), "seconds": seconds, "failure": failure}
    return found | scoring.scores(design, scale)


def slowness(table):
    """Each time over the median of the 60 designs that are nearest in their items and rows."""
    timed = table.dropna(subset="seconds")
    size = np.log(timed[["items", "rows"]].to_numpy(float))
    nearest = np.argsort(np.linalg.norm(size[:, None] - size, axis=2), axis=1)[:, :60]
    return timed["seconds"] / np.median(timed["seconds"].to_numpy()[nearest], axis=1)


def report(table):
    table = table.assign(slowness=slowness(table), valid=table["valid"].astype(float))
    plain = table[(table["pairing"] == "random") & table["panel"].isin(HONEST)]
    groups = [*(x for by in KINDS for x in table.groupby(by)), ("random and honest", plain)]
    lines = {
        name: {"designs": len(own), **100 * own[SHOWN].mean(), "slowest": own["slowness"].max()}
        for name, own in [*groups, ("all", table)]
    }
    shown = pd.DataFrame(lines).T.rename(columns=lambda name: name.replace("differences", "diffs"))
    print(shown.round(1).to_string(na_rep=""))
    print(f"{(table['slowness'] > 10).sum()} took over ten times the median for their size.")
    print(table["failure"][table["valid"] == 0].str[:100].value_counts().to_string())


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("kinds", nargs="*")
    parser.add_argument("--contract")
    parser.add_argument("--csv")
    parser.add_argument("--most-items", type=int, default=3000)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--patience", type=float, default=PATIENCE)
    asked = parser.parse_args()
    kinds = dict(each.split("=") for each in asked.kinds) | {"items": (2, asked.most_items)}
    work = partial(one, kinds=kinds, options={"contract": asked.contract}, patience=asked.patience)
    with ProcessPoolExecutor(asked.jobs, initializer=warm_up) as pool:
        table = pd.DataFrame(pool.map(work, range(asked.first, asked.first + asked.count)))
    if asked.csv:
        table.to_csv(asked.csv, index=False)
    report(table)


if __name__ == "__main__":
    main()
