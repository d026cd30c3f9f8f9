"""Covariances from resampling judges: the one-step jackknife, and the bootstrap."""

from typing import TypeAlias

import numpy as np
from attrs import evolve, frozen

from cjlink.errors import InputError
from cjlink.model import EquatingProblem, Floats, Ints, Note, Panel
from cjlink.model.calibrator import counted_clusters
from cjlink.model.equater import Resampling
from cjlink_plugins.equating.common_set import SIDES, CommonSet
from cjlink_plugins.equating.sandwich import floored
from cjlink_plugins.equating.settings import DriftSettings

Panels: TypeAlias = dict[int, Panel]
"""By the position of their side."""


@frozen(eq=False, kw_only=True)
class _Replicates:
    """What resampling gave."""

    roots: dict[int, Floats]
    """By side: a replicates × objects matrix A, with covariance AᵀA. Rows match across sides."""
    resamples: int = 0
    failed: int = 0
    fault: str = ""
    """Why they cannot be used, and what to do, if they cannot."""


def with_errors(
    problem: EquatingProblem, settings: DriftSettings
) -> tuple[CommonSet, Resampling | None, Note | None]:
    """The sides, with the errors that the settings ask for.

    Returns
    -------
    common : CommonSet
    resampling : Resampling or None
        An account of any that was tried.
    failure : Note or None
        Why it is withheld, if it is. The sides then keep their own errors.
    """
    se = np.array([side.se[at] for side, at in zip(problem.sides, problem.common, strict=True)])
    as_given = CommonSet(problem.sides, problem.common, problem.independent, se**2)
    panels = {at: side.panel for at, side in enumerate(problem.sides) if side.panel}
    n_shared = 0
    if problem.independent is False and len(panels) == 2:
        n_shared = len(set(panels[0].judges) & set(panels[1].judges))
    together = n_shared > 0
    method = _method(problem, panels, together, settings)
    if method == "none":
        return as_given, None, None

    if fault := _too_few_judges(panels, settings):
        found = _Replicates(roots={}, fault=fault)
    elif method == "jackknife":
        found = _jackknife(panels, n_shared, problem, settings)
    else:
        found = _bootstrap(panels, together, problem, settings)
    account = Resampling(
        method=method,
        judges=tuple(len(side.panel.judges) if side.panel else 0 for side in problem.sides),
        shared_judges=n_shared,
        resamples=found.resamples,
        failed=found.failed,
        withheld=bool(found.fault),
    )
    if found.fault:
        text = f"The {method} is withheld, and with it the SEs and the drift tests: {found.fault}"
        return as_given, account, Note("resampling_withheld", text, warning=True)
    return _with_roots(as_given, panels, found.roots, together), account, None


def _method(
    problem: EquatingProblem, panels: Panels, together: bool, settings: DriftSettings
) -> str:
    method = settings.resampling
    if method == "auto":
        needed = together or any(problem.sides[at].covariance is None for at in panels)
        return "jackknife" if problem.from_command and needed else "none"
    if method != "none" and not panels:
        cause = f"The {method} resamples judges, and neither side is clustered by them."
        raise InputError(cause, "Name the judge column with --cluster, or leave resampling out.")
    return method


def _too_few_judges(panels: Panels, settings: DriftSettings) -> str:
    at = min(panels, key=lambda at: len(panels[at].judges))
    smallest = panels[at]
    if len(smallest.judges) >= settings.min_resampled_judges:
        return ""
    clusters = counted_clusters(len(smallest.judges), smallest.cluster)
    return (
        f"the {SIDES[at]} side has {clusters}, and {settings.min_resampled_judges} are needed. "
        f"Add more, or draw conclusions about these alone with --{SIDES[at]}-cluster none."
    )


def _pooled_judges(panels: Panels) -> tuple[int, dict[int, list[int]]]:
    """The number of distinct names, and the place of each side's judges among them."""
    names = sorted({name for panel in panels.values() for name in panel.judges})
    place = {name: at for at, name in enumerate(names)}
    return len(names), {at: [place[name] for name in panel.judges] for at, panel in panels.items()}


def _jackknife(
    panels: Panels, n_shared: int, problem: EquatingProblem, settings: DriftSettings
) -> _Replicates:
    n_names, places = _pooled_judges(panels)
    roots = {}
    for at, panel in panels.items():
        n_judges = len(panel.judges)
        moves = []
        for judge in range(n_judges):
            moves.append(panel.without(judge))
            problem.workers.progress(f"Deleting each judge of side {at + 1}", judge + 1, n_judges)
        deviations = moves - np.mean(moves, axis=0)
        roots[at] = np.zeros((n_names, deviations.shape[1]))
        roots[at][places[at]] = deviations * np.sqrt(1 - 1 / n_judges)

    resamples = sum(len(panel.judges) for panel in panels.values()) - n_shared
    lost, worst = max((np.isnan(root).any(axis=0).mean(), at) for at, root in roots.items())
    fault = ""
    if lost > settings.max_failed:
        one_judge = counted_clusters(1, panels[worst].cluster)
        fault = (
            f"{lost:.0%} of the {SIDES[worst]} side's objects hang on {one_judge}. Have each "
            f"object seen by several, or use --{SIDES[worst]}-cluster none."
        )
    return _Replicates(roots=roots, resamples=resamples, fault=fault)


def _bootstrap(
    panels: Panels, together: bool, problem: EquatingProblem, settings: DriftSettings
) -> _Replicates:
    """It stops once too many resamples have failed."""
    random = np.random.default_rng(problem.seed)
    n_names, places = _pooled_judges(panels)
    wanted = settings.bootstrap_resamples

    def times_drawn(n_judges: int) -> Ints:
        return np.bincount(random.integers(n_judges, size=n_judges), minlength=n_judges)

    kept = []
    failed = 0
    for tried in range(1, wanted + 1):
        jointly = times_drawn(n_names)
        moves = {}
        for at, panel in panels.items():
            times = jointly[places[at]] if together else times_drawn(len(panel.judges))
            moves[at] = panel.repeated(times)
        if any(move is None for move in moves.values()):
            failed += 1
        else:
            kept.append(moves)
        too_many = failed / wanted > settings.max_failed
        problem.workers.progress("Resampling judges", wanted if too_many else tried, wanted)
        if too_many:
            fault = (
                f"{failed:,} of the first {tried:,} resamples had no finite estimate. "
                "Use --resampling jackknife."
            )
            return _Replicates(roots={}, resamples=tried, failed=failed, fault=fault)

    roots = {}
    for at, panel in panels.items():
        n_judges = len(panel.judges)
        drawn = np.array([moves[at] for moves in kept])
        small_sample = n_judges / (n_judges - 1)
        roots[at] = (drawn - drawn.mean(axis=0)) * np.sqrt(small_sample / (len(kept) - 1))
    return _Replicates(roots=roots, resamples=wanted, failed=failed)


def _with_roots(
    as_given: CommonSet, panels: Panels, roots: dict[int, Floats], together: bool
) -> CommonSet:
    """Weights come from the information: a resampled variance is too noisy to weight by."""
    sides = list(as_given.sides)
    variance = as_given.weighting_variance.copy()
    for at, panel in panels.items():
        covariance = roots[at].T @ roots[at]
        if panel.least_variance is not None:
            covariance = floored(covariance, panel.least_variance, sides[at].arbitrary_origin)
        if panel.further_covariance is not None:
            covariance = covariance + panel.further_covariance
        se = np.sqrt(covariance.diagonal())
        sides[at] = evolve(sides[at], se=se, covariance=covariance, df=len(panel.judges) - 1.0)
        variance[at] = panel.information_variance[as_given.index[at]]
    cross = roots[0].T @ roots[1] if together else None
    return evolve(as_given, sides=(sides[0], sides[1]), weighting_variance=variance, cross=cross)
