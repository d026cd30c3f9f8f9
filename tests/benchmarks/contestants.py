"""One program on one workload, in a process of its own. It prints its figures as JSON.

Each contestant starts from a DataFrame of text, and imports only what it needs, so that the peers
can live in another environment.
"""

import io
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tests.national import arena, national, prompted, styled_arena

ARENAS = {"arena": arena, "styled": styled_arena, "prompts": prompted}


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def numbered(rows, items):
    return (pd.Index(items["item"]).get_indexer(rows[side]) for side in ("winner", "loser"))


def cjlink(rows, items):
    from cjlink import fit_scale

    listed = items[["item", "set"]] if items["set"].any() else None
    adjust = ["length=length_a,length_b"] if "length_a" in rows else []
    scale = fit_scale(rows, items=listed, adjust=adjust)
    found = scale.items.set_index("item_id").loc[items["item"]]
    return found["mean"].to_numpy(), found["sd"].to_numpy(), scale.sets["sd"].to_numpy()


def choix(rows, items):
    from choix import opt_pairwise

    return (opt_pairwise(len(items), list(zip(*numbered(rows, items), strict=True)), alpha=0.25),)


def sklearn(rows, items):
    from scipy.sparse import csr_matrix
    from sklearn.linear_model import LogisticRegression

    sign = (-1.0) ** np.arange(len(rows))  # It needs outcomes of both kinds.
    cells = np.tile(np.arange(len(rows)), 2), np.concatenate(list(numbered(rows, items)))
    x = csr_matrix((np.r_[sign, -sign], cells), (len(rows), len(items)))
    model = LogisticRegression(C=2, fit_intercept=False, tol=1e-8, max_iter=10_000)
    return (model.fit(x, sign > 0).coef_[0],)


def arena_rank(rows, items):
    from arena_rank.models.bradley_terry import BradleyTerry
    from arena_rank.models.contextual_bradley_terry import ContextualBradleyTerry
    from arena_rank.utils.data_utils import ContextualPairDataset, PairDataset

    if "loser" in rows:
        rows = pd.DataFrame(
            {"model_a": rows["winner"], "model_b": rows["loser"], "winner": "model_a"}
        )
    if "length_a" in rows:
        rows = rows.assign(longer=rows["length_a"] - rows["length_b"])
        data = ContextualPairDataset.from_pandas(rows, ["longer"])
        model = ContextualBradleyTerry(len(data.competitors), n_features=1)
    else:
        data = PairDataset.from_pandas(rows)
        model = BradleyTerry(len(data.competitors))
    found = model.compute_ratings_and_cis(data)
    at = pd.Index(found["competitors"]).get_indexer(items["item"])
    mean, upper = (np.asarray(found[x])[at] / model.alpha for x in ("ratings", "rating_upper"))
    return mean, (upper - mean) / 1.96


SIRT = """
rows <- cbind(read.csv(file("stdin")), result = 1)
invisible(loadNamespace("sirt"))
took <- system.time(log <- capture.output(fit <- sirt::btm(rows, ignore.ties = TRUE, fix.eta = 0)))
seconds <- took[["user.self"]] + took[["sys.self"]]
write.csv(cbind(fit$effects[c("individual", "theta", "se.theta")], seconds))
"""


def sirt(rows, items):
    """It is timed within R, so that starting R and passing it the rows do not count."""
    given = rows[["winner", "loser"]].to_csv(index=False)
    command = ["Rscript", "--vanilla", "-e", SIRT]
    ran = subprocess.run(command, input=given, check=True, capture_output=True, text=True)
    found = pd.read_csv(io.StringIO(ran.stdout), index_col="individual").loc[items["item"]]
    figures = scores(items, found["theta"].to_numpy(), found["se.theta"].to_numpy())
    return figures | {"seconds": found["seconds"].iloc[0]}


def scores(items, mean, sd=None, set_sd=None):
    error = pd.Series(mean - mean.mean() - items["theta"].to_numpy())
    of_sets = error.groupby(items["set"].to_numpy()).mean()
    found = {"item_rmse": np.sqrt(np.mean(error**2)), "set_rmse": np.sqrt(np.mean(of_sets**2))}
    for name, errors, sds in (("items_cover", error, sd), ("sets_cover", of_sets, set_sd)):
        if sds is not None:
            found[name] = np.mean(errors.abs() <= 1.96 * sds)
    return found


def measured(run, times):
    """The CPU seconds of the quickest run, and the memory of the first."""
    Path("/proc/self/clear_refs").write_text("5")
    before, seconds, found = resident("VmRSS"), [], {}
    for _ in range(times):
        started, result = time.process_time(), None
        result = run()
        seconds.append(time.process_time() - started)
        found = found or {"rise": resident("VmHWM") - before, "peak": resident("VmHWM")}
    return result, found | {"seconds": min(seconds)}


def reading(name, rows):
    from cjlink import read_judgements

    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(path := Path(folder, "rows.csv"), index=False)
        read = {"read_csv": pd.read_csv, "read_judgements": read_judgements}[name]
        return measured(lambda: read(path), 2)[1]


def main(name, workload, size, seed, times):
    if workload in ARENAS:
        rows, items = ARENAS[workload](int(size), seed=int(seed))
    else:
        rows, items = national(int(size), int(seed), hard=workload == "hard")
    if name.startswith("read_"):
        return reading(name, rows)
    if name == "sirt":
        return sirt(rows, items)
    contestant = globals()[name]
    contestant(*national(200))  # Imports are no part of a fit.
    result, found = measured(lambda: contestant(rows, items), int(times))
    return found | scores(items, *result)


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
