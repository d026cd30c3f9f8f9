"""How often E3-EP's 95% interval covers the true offset.

python -m tests.benchmarks.ep_coverage [--runs 100]
"""

import argparse
from functools import partial

import numpy as np
from attrs import evolve
from threadpoolctl import threadpool_limits

from cjlink.model import FitFailure, Judge
from tests.benchmarks.ep_problems import after_phase_a, ep_link, ep_ranking, ranking_problem
from tests.workloads import simulate, sparse, standard

WORKLOADS = {
    "standard, 100 items a set": partial(standard, 100),
    "sparse": sparse,
    "four rows in five cross": partial(simulate, 150, 190, 1520, -1.0),
}


def sparse_with_any_judge(seed):
    return sparse(seed, judge=Judge(0.1, np.random.default_rng([seed, 1]).beta(2, 20)))


def known(workload):
    return {"judge and SD known": workload.problem()}


def estimated(workload):
    within = workload.problem().within
    ranking = ep_ranking(ranking_problem((workload.n,) * 2, within), draws=2)
    problem = workload.problem(**after_phase_a(ranking))
    held = evolve(problem, shape_sd_prior=None, judge_sd=Judge())
    return {"standard@1": problem, "Phase A taken as exact": held}


def measure(name, make, problems_of, runs):
    errors = {}
    for seed in range(runs):
        workload = make(seed=seed)
        for way, problem in problems_of(workload).items():
            found = errors.setdefault(way, [])
            try:
                offset = ep_link(problem).offset
            except FitFailure:
                continue
            found.append((offset.mean - workload.theta[workload.n :].mean(), offset.sd))
    for way, found in errors.items():
        error, sd = np.transpose(found)
        print(
            f"{name}; {way}: covers {np.mean(np.abs(error) < 1.96 * sd):.1%},"
            f" bias {error.mean():+.3f}, RMSE {np.sqrt(np.mean(error**2)):.3f},"
            f" mean SD {sd.mean():.3f}, invalid {runs - len(found)} of {runs}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="three times as many if known")
    runs = parser.parse_args().runs
    measure("sparse", sparse, known, 3 * runs)
    for name, make in WORKLOADS.items():
        for sd in (0.5, 1, 2):
            measure(f"{name}, true SD {sd}", partial(make, sd=sd), estimated, runs)
    measure("sparse, ε drawn from its prior", sparse_with_any_judge, estimated, 2 * runs)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
