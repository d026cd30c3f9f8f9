"""Covariances from resampling judges: the one-step jackknife, and the bootstrap."""

import numpy as np
from attrs import evolve

from cjlink.errors import InputError
from cjlink.model import EquatingProblem, Floats, Note, Panel
from cjlink.model.calibrator import counted_clusters
from cjlink.model.equater import Resampling
from cjlink_plugins.equating.common_set import SIDES, CommonSet
from cjlink_plugins.equating.sandwich import floored
from cjlink_plugins.equating.settings import DriftSettings

Panels = dict[int, Panel]
"""By the number of their side."""
Roots = dict[int, Floats]
"""For each side, a replicates × objects matrix A with covariance AᵀA. Rows match across sides."""


def resampled(
    problem: EquatingProblem, settings: DriftSettings
) -> tuple[CommonSet, Resampling | None, Note | None]:
    """The sides with the errors that the settings ask for, and an account of any resampling."""
    se = np.array([side.se[at] for side, at in zip(problem.sides, problem.common, strict=True)])
    plain = CommonSet(problem.sides, problem.common, problem.independent, se**2)
    panels = {at: side.panel for at, side in enumerate(problem.sides) if side.panel}
    shared = 0
    if problem.independent is False and len(panels) == 2:
        shared = len(set(panels[0].judges) & set(panels[1].judges))
    if (method := _method(problem, panels, shared, settings)) == "none":
        return plain, None, None
    judges = tuple(len(panels[at].judges) if at in panels else 0 for at in (0, 1))
    record = Resampling(method, judges, shared, 0, 0, withheld=True)
    fewest = min(panels, key=lambda at: judges[at])
    if judges[fewest] < settings.min_resampled_judges:
        side, clusters = SIDES[fewest], counted_clusters(judges[fewest], panels[fewest].cluster)
        why = f"the {side} side has {clusters}, and {settings.min_resampled_judges} are needed"
        mend = f"Add more, or draw conclusions about these alone with --{side}-cluster none."
        return plain, record, _withheld(method, why, mend)

    if method == "jackknife":
        roots = _jackknife(panels, problem)
        record = evolve(record, resamples=sum(judges) - shared)
        lost, at = max((np.isnan(root).any(axis=0).mean(), at) for at, root in roots.items())
        one = counted_clusters(1, panels[at].cluster)
        why = f"{lost:.0%} of the {SIDES[at]} side's objects hang on {one}"
        mend = f"Have each object seen by several, or use --{SIDES[at]}-cluster none."
    else:
        roots, tried, failed = _bootstrap(panels, bool(shared), problem, settings)
        record = evolve(record, resamples=tried, failed=failed)
        lost = failed / settings.bootstrap_resamples
        why = f"{failed:,} of the first {tried:,} resamples had no finite estimate"
        mend = "Use --resampling jackknife."
    if lost > settings.max_failed:
        return plain, record, _withheld(method, why, mend)
    return _with_roots(plain, panels, roots, bool(shared)), evolve(record, withheld=False), None


def _method(problem: EquatingProblem, panels: Panels, shared: int, settings: DriftSettings) -> str:
    if (method := settings.resampling) == "auto":
        needed = shared or any(problem.sides[at].covariance is None for at in panels)
        return "jackknife" if problem.from_command and needed else "none"
    if method != "none" and not panels:
        cause = f"The {method} resamples judges, and neither side is clustered by them."
        raise InputError(cause, "Name the judge column with --cluster, or leave resampling out.")
    return method


def _withheld(method: str, why: str, mend: str) -> Note:
    text = f"The {method} is withheld, and with it the SEs and the drift tests: {why}. {mend}"
    return Note("resampling_withheld", text, warning=True)


def _pooled_judges(panels: Panels) -> tuple[int, dict[int, list[int]]]:
    """The number of distinct names, and the place of each side's judges among them."""
    names = sorted({name for panel in panels.values() for name in panel.judges})
    place = {name: at for at, name in enumerate(names)}
    return len(names), {at: [place[name] for name in panel.judges] for at, panel in panels.items()}


def _jackknife(panels: Panels, problem: EquatingProblem) -> Roots:
    size, places = _pooled_judges(panels)
    roots = {}
    for at, panel in panels.items():
        judges, moves = len(panel.judges), []
        for judge in range(judges):
            moves.append(panel.without(judge))
            problem.workers.progress(f"Deleting each judge of side {at + 1}", judge + 1, judges)
        roots[at] = np.zeros((size, len(moves[0])))
        roots[at][places[at]] = (moves - np.mean(moves, axis=0)) * np.sqrt(1 - 1 / judges)
    return roots


def _bootstrap(
    panels: Panels, together: bool, problem: EquatingProblem, settings: DriftSettings
) -> tuple[Roots, int, int]:
    """The roots, the resamples tried, and those that failed. Stops once too many have."""
    random, (size, places) = np.random.default_rng(problem.seed), _pooled_judges(panels)
    wanted, kept = settings.bootstrap_resamples, []

    def draw(judges: int) -> np.ndarray:
        return np.bincount(random.integers(judges, size=judges), minlength=judges)

    for tried in range(1, wanted + 1):
        jointly = draw(size)
        moves = {
            at: panel.repeated(jointly[places[at]] if together else draw(len(panel.judges)))
            for at, panel in panels.items()
        }
        if all(move is not None for move in moves.values()):
            kept.append(moves)
        failed = tried - len(kept)
        too_many = failed / wanted > settings.max_failed
        problem.workers.progress("Resampling judges", wanted if too_many else tried, wanted)
        if too_many:
            return {}, tried, failed
    roots = {}
    for at, panel in panels.items():
        drawn, judges = np.array([moves[at] for moves in kept]), len(panel.judges)
        roots[at] = (drawn - drawn.mean(axis=0)) * np.sqrt(judges / (judges - 1) / (len(kept) - 1))
    return roots, wanted, failed


def _with_roots(plain: CommonSet, panels: Panels, roots: Roots, together: bool) -> CommonSet:
    """Weights come from the information: a resampled variance is too noisy to weight by."""
    sides, variance = list(plain.sides), plain.weighting_variance.copy()
    for at, root in roots.items():
        covariance = root.T @ root
        if (least := panels[at].least_variance) is not None:
            covariance = floored(covariance, least, sides[at].arbitrary_origin)
        se, df = np.sqrt(covariance.diagonal()), len(panels[at].judges) - 1.0
        sides[at] = evolve(sides[at], se=se, covariance=covariance, df=df)
        variance[at] = panels[at].information_variance[plain.index[at]]
    cross = roots[0].T @ roots[1] if together else None
    return evolve(plain, sides=(sides[0], sides[1]), weighting_variance=variance, cross=cross)
