"""The interface of a Phase A plugin, which scores each set from its own rows."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from attrs import field, frozen

from cjlink.model.arrays import Floats
from cjlink.model.comparisons import Comparisons
from cjlink.model.outputs import require, require_finite, require_type, storable
from cjlink.model.plugin import OutputChecks, Plugin, SettingsT
from cjlink.model.priors import BetaPrior, LogNormalPrior, NormalPrior
from cjlink.model.sampler import SamplerDiagnostics, check_sampler
from cjlink.model.workers import Workers


@frozen(eq=False, kw_only=True)
class RankingProblem:
    """Sets to score from their own judgements, under one shared judge.

    Items are numbered from 0, one set after another. For `beta`, `epsilon` and `shape_sd`, a number
    is to be held fixed, and a prior asks for an estimate.

    Attributes
    ----------
    sizes : tuple of int
        The number of items in each set.
    rows : Comparisons
        The judgements within the sets.
    beta : float or NormalPrior
        The judge's presentation bias.
    epsilon : float or BetaPrior
        The judge's lapse probability.
    shape_sd : float or LogNormalPrior
        The SD of the Normal prior on a set's scores. If it is estimated, each set has its own.
    min_draws : int
        The fewest posterior draws to return.
    seed : int
        The seed for anything random.
    workers : Workers
        Runs tasks in parallel, and shows progress.
    """

    sizes: tuple[int, ...]
    rows: Comparisons
    beta: float | NormalPrior
    epsilon: float | BetaPrior
    shape_sd: float | LogNormalPrior
    min_draws: int = 0
    seed: int = 0
    workers: Workers = field(factory=Workers)


@frozen
class Moments:
    """The posterior mean and SD of one parameter.

    Attributes
    ----------
    mean : float
        The mean, or the value at which the parameter was held.
    sd : float or None
        The SD, or None for a parameter that was held fixed.
    """

    mean: float
    sd: float | None = None


@frozen(eq=False, kw_only=True)
class Ranking:
    """What a ranker found. Asking for more draws must not move the summaries.

    Attributes
    ----------
    points, sd : ndarray of float
        The posterior mean and SD of each item's score, centred within its set.
    draws : ndarray of float
        Joint draws of those scores, as draws × items. There are at least `min_draws` of them.
    beta, epsilon : Moments
        The judge's presentation bias and lapse probability.
    shape_sd : tuple of Moments
        The SD of each set's scores.
    sampler : SamplerDiagnostics or None
        A sampler's report on its run.
    diagnostics : dict
        Plain JSON values and numeric arrays.
    """

    points: Floats
    sd: Floats
    draws: Floats
    beta: Moments
    epsilon: Moments
    shape_sd: tuple[Moments, ...]
    sampler: SamplerDiagnostics | None = None
    diagnostics: dict[str, Any] = field(factory=dict)


def _check_ranking(ranking: Ranking, problem: RankingProblem, _: object) -> None:
    require_type(ranking, Ranking)
    shape, shape_sds = (sum(problem.sizes),), [sd.mean for sd in ranking.shape_sd]
    require_finite(ranking.points, shape, "scores")
    require_finite(ranking.sd, shape, "SDs")
    require_finite(ranking.draws.sum(axis=0), shape, "draws")
    require_finite(shape_sds, (len(problem.sizes),), "sets' SDs")
    require(min(shape_sds) > 0 and ranking.sd.min() >= 0, "an SD that is not positive")
    require(len(ranking.draws) >= max(problem.min_draws, 2), "too few draws")
    require(np.isfinite(ranking.beta.mean) and 0 <= ranking.epsilon.mean <= 1, "no usable judge")
    sds = [each.sd or 0 for each in (ranking.beta, ranking.epsilon, *ranking.shape_sd)]
    require_finite(sds, (len(sds),), "SDs of the judge or the sets")
    check_sampler(ranking.sampler)
    require(storable(ranking.diagnostics), "diagnostics that cannot be stored")


class Ranker(Plugin[SettingsT], ABC):
    """The base class of a Phase A plugin, which scores each set from its own rows.

    `describe` receives no facts.
    """

    kind = "ranker"
    output_checks: ClassVar[OutputChecks] = {"fit": _check_ranking}

    @abstractmethod
    def fit(self, problem: RankingProblem, settings: SettingsT) -> Ranking:
        """Estimate the scores, and whatever the problem gives a prior for.

        Parameters
        ----------
        problem : RankingProblem
            The sets, their judgements and the priors.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        Ranking
            Its scores, SDs, draws and β must be finite, and it must have at least two draws. No
            item's SD may be negative, each set's SD must be positive, and ε must be from 0 to 1.

        Raises
        ------
        FitFailure
            If the numerics fail.
        """
