"""The joint scale on real judgements: split halves, held-out rows, and the sampler.

Run from the checkout, with CJLINK_REAL_DATA set:
    python -m tests.benchmarks.scale_real judges|prompts|held_out|sampler [NAME…]
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import cjlink
from tests.scale_designs import Design, simulate

DATA = Path(os.environ.get("CJLINK_REAL_DATA", ""))
SPLITS, LINK_SPLITS, PROMPT_SPLITS, FOLDS = 40, 2, 10, 5
HUBS = {"alevel-maths": "1968", "ofqual-maths": "ENGAQ"}
PENALTIES = (0.03, 0.1, 0.2, 0.3, 0.5, 1, 2)
SIMULATED = {
    "4 judges, taste": Design(size=30, rows=1000, judges=4, taste=0.35),
    "chain, ties, leans": Design(
        (0, 0.5, 1, 1.5), size=15, rows=1000, chain=True, taste=0.35, thresholds=(0.8,), lean=0.5
    ),
    "across only, lapses": Design(size=60, rows=600, across=1, sharpness=0.4, epsilon=0.1),
}


def read(name):
    return [pd.read_csv(DATA / name / f"{x}.csv", dtype=str) for x in ("judgements", "items")]


def halves(rows, column, seed):
    levels = np.random.default_rng(seed).permutation(sorted(set(rows[column])))
    first = rows[column].isin(levels[: len(levels) // 2])
    return rows[first], rows[~first]


def disagree(one, other, keys):
    both = one.merge(other, on=keys).dropna(subset=["mean_x", "mean_y"])
    return (both["mean_x"] - both["mean_y"]).abs() > 1.96 * np.hypot(both["sd_x"], both["sd_y"])


def judges(*names):
    """How often the halves of a panel disagree about a difference between sets."""
    for name in names or HUBS:
        (rows, items), hub, apart, sds, from_hub = read(name), HUBS[name], [], [], []
        for seed in range(SPLITS):
            fits = [cjlink.fit_scale(x, items=items) for x in halves(rows, "judge", seed)]
            assert all(fit.all_valid for fit in fits)
            apart.append(disagree(*(fit.differences for fit in fits), ["first", "second"]).mean())
            both = pd.concat([fit.differences for fit in fits])
            sds.append(both["sd"].mean())
            from_hub.append(both["sd"][(both["first"] == hub) | (both["second"] == hub)].mean())
        linked = []
        for half in (x for seed in range(LINK_SPLITS) for x in halves(rows, "judge", seed)):
            given = cjlink.prepare_link_input(half, items=items, hub=hub)
            session = cjlink.start_link_session(given, "E3-EP", contract="standard@1")
            linked += [link.offset.delta_sd for link in session.linked()]
        print(
            f"{name}: {np.mean(apart):.1%} disagree; mean SD {np.mean(sds):.3f}. From {hub}, on "
            f"{LINK_SPLITS} splits: {np.mean(from_hub[:LINK_SPLITS]):.3f}; "
            f"link {np.mean(linked):.3f}",
            flush=True,
        )


def prompts(*files):
    """How often the halves of llmfao's prompts disagree about a model."""
    items = DATA / "llmfao" / "items.csv"
    for file in files or ("judgements.csv", "judgements-gpt4.csv", "judgements-gpt3.csv"):
        rows, found = pd.read_csv(DATA / "llmfao" / file, dtype=str), {}
        for cluster in (None, "none"):
            shares = []
            for seed in range(PROMPT_SPLITS):
                given = halves(rows, "prompt", seed)
                fits = [cjlink.fit_scale(x, items=items, cluster=cluster) for x in given]
                assert all(fit.all_valid for fit in fits)
                shares.append(disagree(*(fit.items for fit in fits), "item_id").mean())
            found[cluster] = np.mean(shares)
        print(
            f"{file}: {found[None]:.1%} disagree; with no cluster {found['none']:.1%}", flush=True
        )


def held_out(*names):
    """Log loss over five folds. choix gets the penalty that does best on those same folds."""
    import choix

    for name in names or ("alevel-maths", "icle-cefr", "ofqual-maths"):
        rows, items = read(name)
        columns = {"judge": rows.columns[0], "winner": "chosen", "loser": "notChosen"}
        if "chosen" not in rows:
            columns |= {"winner": rows.columns[1], "loser": rows.columns[2]}
        rows = pd.DataFrame({role: rows[heading] for role, heading in columns.items()})
        pairs = np.column_stack(
            [pd.Index(items["item"]).get_indexer(rows[x]) for x in ("winner", "loser")]
        )
        fold, losses = np.random.default_rng(0).integers(FOLDS, size=len(rows)), {}
        for test in (fold == at for at in range(FOLDS)):
            scale = cjlink.fit_scale(rows[~test], items=items)
            for label, given in (("scale", rows), ("new judge", rows.drop(columns="judge"))):
                losses.setdefault(label, []).extend(-np.log(scale.predict(given[test])["p_A_wins"]))
            theta = None
            for penalty in PENALTIES:
                train = list(map(tuple, pairs[~test]))
                theta = choix.opt_pairwise(len(items), train, alpha=penalty, initial_params=theta)
                lead = theta[pairs[test, 0]] - theta[pairs[test, 1]]
                losses.setdefault(penalty, []).extend(np.logaddexp(0, -lead))
        mean = {label: np.mean(values) for label, values in losses.items()}
        best = min(PENALTIES, key=mean.get)
        print(
            f"{name}: {mean['scale']:.4f}; not told the judge {mean['new judge']:.4f}; "
            f"choix {mean[best]:.4f} at {best}",
            flush=True,
        )


def sampler(*names):
    """EP against NUTS: the worst gap in the means, in SDs, and the range of the ratio of SDs."""
    for name in names or ("alevel-maths", *SIMULATED):
        if design := SIMULATED.get(name):
            rows, how = simulate(design).judgements, {"ordered": bool(design.lean)}
        else:
            rows, how = read(name)[0], {"items": read(name)[1]}
        fits, seconds = [], []
        for method in ("EP", "MCMC"):
            started = time.process_time()
            fits.append(cjlink.fit_scale(rows, method=method, **how))
            seconds.append(time.process_time() - started)
        checks = fits[1].fits[0].diagnostics["audit_gate"]["checks"]
        print(name, {key: round(check["value"], 3) for key, check in checks.items()})
        for what, keys in (("differences", ["first", "second"]), ("items", "item_id")):
            both = getattr(fits[0], what).merge(getattr(fits[1], what), on=keys)
            gap, ratio = (
                (both["mean_x"] - both["mean_y"]) / both["sd_y"],
                both["sd_x"] / both["sd_y"],
            )
            print(f"  {what}: {gap.abs().max():.3f} SD; {ratio.min():.3f} to {ratio.max():.3f}")
        print(f"  EP {seconds[0]:.1f} s, MCMC {seconds[1]:.0f} s", flush=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
