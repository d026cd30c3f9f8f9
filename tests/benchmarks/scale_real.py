"""The joint scale on real judgements: split halves, held-out rows, and the sampler.

Run from the checkout, with CJLINK_REAL_DATA set:
    python -m tests.benchmarks.scale_real STUDY [NAME…]

STUDY is judges, prompts, held_out, win_rates, elo or sampler.
"""

import os
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit, xlogy

import cjlink
from tests.scale_designs import Design, simulate
from tests.units import observable_unit

DATA = Path(os.environ.get("CJLINK_REAL_DATA", ""))
SPLITS, PROMPT_SPLITS, FOLDS = 40, 10, 5
PENALTIES = (0.03, 0.1, 0.2, 0.3, 0.5, 1, 2, 4)
HELD_OUT_FROM = 2000
CONTRACTS = "standard@2", "standard@3"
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
    for name in names or ("alevel-maths", "ofqual-maths"):
        (rows, items), apart, sds = read(name), [], []
        for seed in range(SPLITS):
            fits = [cjlink.fit_scale(x, items=items) for x in halves(rows, "judge", seed)]
            assert all(fit.all_valid for fit in fits)
            apart.append(disagree(*(fit.differences for fit in fits), ["first", "second"]).mean())
            both = pd.concat([fit.differences for fit in fits])
            sds.append(both["sd"].mean())
        print(f"{name}: {np.mean(apart):.1%} disagree; mean SD {np.mean(sds):.3f}", flush=True)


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


def files_of_pairs():
    found = [*DATA.glob("*/*.csv")]
    others = "items", "published", "reference", "marks", "rankings"
    return sorted(path for path in found if path.stem not in others)


def as_rows(path):
    """The judgements as cjlink reads them, in its own layout, and how to fit them."""
    items = path.parent / "items.csv"
    scale = cjlink.fit_scale(path, items=items if items.exists() else None)
    rows = scale.input.evidence.rows.dropna(subset="y_A")
    names = {"A_set": "a_set", "A_item": "a", "B_set": "b_set", "B_item": "b", "y_A": "y_a"}
    names |= {name: name.split(":")[-1] for name in rows if name.startswith("cluster:")}
    rows = rows.loc[rows.index.repeat(rows["count"].astype(int))].reset_index(drop=True)
    table = rows[[*names, "judge"]].rename(columns=names).assign(observation_id=rows.index)
    if not table["y_a"].isin([0, 0.5, 1]).all():
        table = table.rename(columns={"y_a": "p_a"})
    blank = [name for name in table if (table[name] == "").all()]
    return (
        scale,
        table.drop(columns=blank),
        any(each.part.rows.ordered.any() for each in scale.fits),
    )


def folds_of(rows):
    """Fifths of the judges, or of the rows where fewer than five judges are named."""
    by_judge = "judge" in rows and rows["judge"].nunique() >= FOLDS
    units = rows["judge" if by_judge else "observation_id"]
    shuffled = np.random.default_rng(0).permutation(sorted(set(units)))
    return units.map({unit: at % FOLDS for at, unit in enumerate(shuffled)}).to_numpy()


def penalised_scores(a, b, y, size, penalty, start):
    """The minimum of choix's `opt_pairwise`, by a quicker route. A tie is half a win each way."""

    def loss(theta):
        lead = theta[a] - theta[b]
        surprise = expit(lead) - y
        slope = np.bincount(a, surprise, size) - np.bincount(b, surprise, size)
        return log_losses(
            y, expit(lead)
        ).sum() + penalty * theta @ theta, slope + 2 * penalty * theta

    return minimize(loss, start, jac=True, method="L-BFGS-B").x


def log_losses(y, chance):
    return -xlogy(y, chance) - xlogy(1 - y, 1 - chance)


def in_no_order(scale, pairs):
    """A's expected share. choix knows no side bias, so neither may this."""
    swapped = pairs.rename(columns={"a": "b", "b": "a", "a_set": "b_set", "b_set": "a_set"})
    forth, back = (
        scale.predict(x).eval("p_A_wins - p_B_wins").to_numpy() for x in (pairs, swapped)
    )
    return 0.5 + (forth - back) / 4


def held_out_figures(rows, ordered):
    """Each held-out row's lead, and its chance by each method, for a judge who is not known."""
    ends = [rows.get(f"{side}_set", "") + " " + rows[side] for side in "ab"]
    a, b = pd.factorize(pd.concat(ends))[0].reshape(2, -1)
    y = rows["y_a" if "y_a" in rows else "p_a"].to_numpy()
    size, fold, found = max(a.max(), b.max()) + 1, folds_of(rows), []
    for test in (fold == at for at in range(FOLDS)):
        known = np.isin(a, np.r_[a[~test], b[~test]]) & np.isin(b, np.r_[a[~test], b[~test]])
        asked = test & known
        pairs = rows[asked].filter(["a_set", "a", "b_set", "b"])
        figures = pd.DataFrame({"y": y[asked]})
        for contract in CONTRACTS:
            scale = cjlink.fit_scale(rows[~test], contract=contract, ordered=ordered)
            figures[contract] = np.nan
            if scale.all_valid:
                figures[contract] = in_no_order(scale, pairs)
        assert scale.all_valid
        means = scale.items.set_axis(scale.items["set_id"] + " " + scale.items["item_id"])["mean"]
        figures["lead"] = means[ends[0][asked]].to_numpy() - means[ends[1][asked]].to_numpy()
        theta = np.zeros(size)
        for penalty in PENALTIES:
            theta = penalised_scores(a[~test], b[~test], y[~test], size, penalty, theta)
            figures[penalty] = expit(theta[a[asked]] - theta[b[asked]])
        found.append(figures.dropna(subset="standard@3"))
    return pd.concat(found)


def held_out(*names):
    """Every file is fitted, and each fifth of its judges is predicted from the rest.

    choix gets the penalty that does best on those same folds.
    """
    lines = {}
    for path in [DATA / name for name in names] or files_of_pairs():
        name = str(path.relative_to(DATA))
        try:
            scale, rows, ordered = as_rows(path)
        except cjlink.InputError as error:
            print(f"{name} is refused: {error}")
            continue
        line = lines[name] = {"rows": len(rows), "valid": scale.all_valid}
        line["fell back"] = any(each.part.without for each in scale.fits)
        if len(rows) >= HELD_OUT_FROM:
            found = held_out_figures(rows, ordered)
            y, lead = found.pop("y"), found.pop("lead")
            line["slope"] = observable_unit(lead, y)
            line["slope on chances"] = observable_unit(logit(found["standard@3"]), y)
            losses = found.apply(partial(log_losses, y)).mean(skipna=False)
            line |= {x: losses[x] for x in CONTRACTS}
            line["choix"] = losses[list(PENALTIES)].min()
        print(name, {key: round(float(x), 4) for key, x in line.items()}, flush=True)
    table = pd.DataFrame(lines).T.astype(float)
    print(f"Of {len(table)} files, {table['valid'].sum():.0f} are valid.")
    large = table.dropna(subset="slope")
    both = large.dropna(subset="standard@2")
    for name in "slope", "slope on chances":
        near, ends = large[name].between(0.85, 1.15).sum(), large[name].agg(["min", "max"])
        print(f"{name}: {near} of {len(large)} are 0.85 to 1.15, and all {ends.round(2).tolist()}")
    excess = large["standard@3"] - large["choix"]
    print(
        f"The loss is below choix's in {sum(excess < 0)}, or within 0.001 in {sum(excess < 1e-3)}"
    )
    print(f"Where both contracts fit ({len(both)}):", both.iloc[:, -3:].mean().round(4).to_dict())


def win_rate_errors(data, rounded):
    """Each model's win chance against the baseline less its published rate, in published SEs."""
    folder = data / "alpaca-leaderboard"
    rows, published = (pd.read_csv(folder / f"{x}.csv") for x in ("judgements", "published"))
    if rounded:
        rows["preference"] = (3 + np.sign(rows["preference"] - 1.5)) / 2
    scale, (baseline,) = cjlink.fit_scale(rows), rows["generator_1"].unique()
    published = published.set_index("model").drop(baseline, errors="ignore")
    found = [100 * scale.compare(model, baseline).win_chance for model in published.index]
    rates = published["discrete_win_rate" if rounded else "win_rate"]
    return (found - rates) / published["standard_error"]


def win_rates():
    for rounded in False, True:
        errors = win_rate_errors(DATA, rounded).abs()
        print(f"rounded {rounded}: median {errors.median():.2f} SE, worst {errors.max():.2f} SE")


def elo_of_gpt_4(data):
    """On LLMFAO: by default, with every worker heard, and by plain Bradley-Terry without some."""
    rows = pd.read_csv(data / "llmfao/judgements.csv", dtype=str)
    scale = cjlink.fit_scale(rows, unit="elo")
    everyone = cjlink.fit_scale(rows, unit="elo", overrides={"scale.terms.conduct": False})

    heard = rows[rows["worker"].isin(scale.judges.query("say == 1")["judge"])]
    ends, models = pd.factorize(pd.concat([heard["left"], heard["right"]]))
    won = heard["winner"].map({"left": 1, "tie": 0.5, "right": 0}).to_numpy()
    theta = penalised_scores(*ends.reshape(2, -1), won, len(models), 1e-3, np.zeros(len(models)))
    return {
        "default": scale.items.set_index("item_id")["mean"]["GPT 4"],
        "everyone": everyone.items.set_index("item_id")["mean"]["GPT 4"],
        "plain": 1000 + 400 / np.log(10) * theta[models.get_loc("GPT 4")],
        "workers left out": rows["worker"].nunique() - heard["worker"].nunique(),
    }


def elo():
    print(pd.Series(elo_of_gpt_4(DATA)).round().to_string())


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
