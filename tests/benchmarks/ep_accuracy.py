"""Expectation propagation against long NUTS runs of the same posterior.

python -m tests.benchmarks.ep_accuracy {links,defaults,hard,phase-a} [--cache DIR]

All but `hard` read real data from the folder that CJLINK_REAL_DATA names.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from cjlink.model import FitFailure, Judge
from cjlink_plugins.estimators.joint_offset_mcmc import JointOffsetMcmc
from cjlink_plugins.numerics.nuts import NutsSettings
from cjlink_plugins.ranking.bayes_btl import BayesBtl
from tests.benchmarks.ep_problems import RealData, after_phase_a, ep_link, ep_ranking
from tests.workloads import simulate, sparse, standard

HARD = [(cross, 0.7) for cross in (3, 5, 10, 20, 30)] + [(200, -delta) for delta in (2, 3, 4, 5)]
HARD_RUNS = 8


def cached(folder, name, compute):
    file = folder / f"{name}.npy"
    if not file.exists():
        np.save(file, compute())
    return np.load(file)


def sampled_link(problem, draws):
    """Means and SDs: the offset's, then the items'."""
    fit = JointOffsetMcmc().fit(problem, NutsSettings(chains=2, warmup=500, draws=draws))
    return [np.r_[fit.offset.mean, fit.items.mean], np.r_[fit.offset.sd, fit.items.sd]]


def links(folder):
    problems = {"standard": standard(200).problem(), "sparse": sparse().problem()}
    data = RealData.read("alevel-maths")
    ranking = ep_ranking(data.phase_a())
    for spoke in (1, 2, 3):
        # E3-MCMC takes the judge and the SDs as exact, so E3-EP must too.
        given = after_phase_a(ranking, 0, spoke)
        judge, shape_sd = Judge(0, round(given["judge"].epsilon, 2)), np.round(given["shape_sd"], 1)
        problem = data.link(0, spoke, judge=judge, shape_sd=tuple(shape_sd))
        problems[f"alevel {data.names[0]} to {data.names[spoke]}"] = problem
    for name, problem in problems.items():
        mean, sd = cached(folder, name, partial(sampled_link, problem, 10_000))
        fit = ep_link(problem)
        print(
            f"{name}: offset mean {(fit.offset.mean - mean[0]) / sd[0]:+.3f} SD,"
            f" offset SD × {fit.offset.sd / sd[0]:.3f},"
            f" worst item mean {np.abs((fit.items.mean - mean[1:]) / sd[1:]).max():.3f} SD",
            flush=True,
        )


def defaults(_):
    """What learning the SDs and carrying the judge's SD change. No sampler is run."""
    data = RealData.read("alevel-maths")
    ranking = ep_ranking(data.phase_a())
    for spoke in (1, 2, 3):
        problem = data.link(0, spoke, **after_phase_a(ranking, 0, spoke))
        full = ep_link(problem).offset
        held = ep_link(problem, learn_shape_sd=False, carry_judge_sd=False).offset
        print(
            f"alevel {data.names[0]} to {data.names[spoke]}: {full.mean:.3f} ± {full.sd:.3f},"
            f" against {held.mean:.3f} ± {held.sd:.3f} with Phase A taken as exact:"
            f" {(full.mean - held.mean) / held.sd:+.2f} SD, SD × {full.sd / held.sd:.2f}"
        )


def hard(folder):
    every = []
    for cross, delta in HARD:
        ratios = []
        for seed in range(HARD_RUNS):
            problem = simulate(40, 300, cross, delta, 100 + seed).problem()
            try:
                fit = ep_link(problem)
            except FitFailure:
                continue
            name = f"hard {cross} {delta} {seed}"
            sd = cached(folder, name, partial(sampled_link, problem, 2000))[1, 0]
            ratios.append(fit.offset.sd / sd)
        spread = f", SD × {min(ratios):.2f} to {max(ratios):.2f}" if ratios else ""
        print(f"{cross} cross rows, δ = {delta}: {len(ratios)} of {HARD_RUNS} valid{spread}")
        every += ratios
    print(f"Within 20%: {(np.abs(np.array(every) - 1) <= 0.2).sum()} of {len(every)} valid fits")


def moments(ranking):
    """Means and SDs: β, ε, each set's SD, then the scores."""
    found = [ranking.beta, ranking.epsilon, *ranking.shape_sd]
    means, sds = [one.mean for one in found], [one.sd or np.nan for one in found]
    return np.array([np.r_[means, ranking.points], np.r_[sds, ranking.sd]])


def sampled_ranking(problem):
    return moments(BayesBtl().fit(problem, NutsSettings(chains=2, warmup=500, draws=3000)))


def phase_a(folder):
    data = {"alevel-maths": RealData.read("alevel-maths")}
    for file in ("judgements", "judgements-gpt3", "judgements-gpt4"):
        data[f"llmfao {file}"] = RealData.read("llmfao", f"{file}.csv", sets=False)
    for name in ("proofs", "primary-writing"):
        data[name] = RealData.read(name)
    for name, one in data.items():
        problem = one.phase_a()
        mean, sd = cached(folder, f"phase-a {name}", partial(sampled_ranking, problem))
        ep_mean, ep_sd = moments(ep_ranking(problem))
        away, ratio, scores = np.abs(ep_mean - mean) / sd, ep_sd / sd, 2 + len(problem.sizes)
        print(
            f"{name}: β {away[0]:.2f} SD, ε {away[1]:.2f}, worst set SD {away[2:scores].max():.2f},"
            f" worst score {np.nanmax(away[scores:]):.2f};"
            f" posterior SDs × {np.nanmin(ratio):.2f} to {np.nanmax(ratio):.2f}",
            flush=True,
        )


def main():
    parts = {"links": links, "defaults": defaults, "hard": hard, "phase-a": phase_a}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the NUTS results")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        parts[arguments.part](arguments.cache or Path(scratch))


if __name__ == "__main__":
    main()
