"""Simulated and real problems for the measurements of expectation propagation."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from attrs import frozen

from cjlink.evidence import read_judgements
from cjlink.model import (
    BetaPrior,
    Comparisons,
    Judge,
    LinkProblem,
    LogNormalPrior,
    NormalPrior,
    RankingProblem,
)
from cjlink_plugins.estimators.joint_offset_ep import JointOffsetEp, LinkEpSettings
from cjlink_plugins.ranking.ep_btl import EpBtl, RankingEpSettings

SD_PRIOR = LogNormalPrior(1, 0.5)


def ep_link(problem, **settings):
    return JointOffsetEp().fit(problem, LinkEpSettings(**settings))


def ep_ranking(problem, **settings):
    return EpBtl().fit(problem, RankingEpSettings(**settings))


def ranking_problem(sizes, rows, **given):
    """Phase A under the priors of standard@1."""
    beta = NormalPrior(0, 0.3) if rows.side.any() else 0.0
    priors = {"beta": beta, "epsilon": BetaPrior(2, 20), "shape_sd": SD_PRIOR}
    return RankingProblem(sizes=tuple(sizes), rows=rows, **priors | given)


def after_phase_a(ranking, hub=0, spoke=1):
    """What a link takes from Phase A under standard@1."""
    return {
        "judge": Judge(ranking.beta.mean, ranking.epsilon.mean),
        "judge_sd": Judge(ranking.beta.sd or 0, ranking.epsilon.sd or 0),
        "shape_sd": (ranking.shape_sd[hub].mean, ranking.shape_sd[spoke].mean),
        "shape_sd_prior": SD_PRIOR,
    }


@frozen
class RealData:
    """The decided rows of one file, with the items numbered set by set."""

    names: list
    set_of: np.ndarray
    rows: Comparisons

    @classmethod
    def read(cls, folder, file="judgements.csv", sets=True, **options):
        folder = Path(os.environ["CJLINK_REAL_DATA"]) / folder
        items = folder / "items.csv" if sets else None
        evidence = read_judgements(folder / file, items=items, **options)
        rows = evidence.rows[evidence.rows["outcome"] == "win"]
        index = pd.MultiIndex.from_frame(evidence.items)
        a, b = (
            index.get_indexer(pd.MultiIndex.from_frame(rows[[f"{side}_set", f"{side}_item"]]))
            for side in "AB"
        )
        set_of, names = pd.factorize(evidence.items["set_id"])
        comparisons = Comparisons.of(a, b, rows["y_A"] == 1, rows["ordered"], rows["count"])
        return cls(list(names), set_of, comparisons)

    def _among(self, sets, crossing):
        items = np.concatenate([np.flatnonzero(self.set_of == one) for one in sets])
        number = np.full(len(self.set_of), -1)
        number[items] = np.arange(len(items))
        rows = self.rows
        winner, loser = number[rows.winner], number[rows.loser]
        crosses = self.set_of[rows.winner] != self.set_of[rows.loser]
        kept = (winner >= 0) & (loser >= 0) & (crosses == crossing)
        part = Comparisons(winner[kept], loser[kept], rows.side[kept], rows.count[kept])
        return part + Comparisons.of([], [])

    def phase_a(self, **given):
        rows = self._among(range(len(self.names)), crossing=False)
        return ranking_problem(np.bincount(self.set_of).tolist(), rows, **given)

    def link(self, hub, spoke, **given):
        sizes = np.bincount(self.set_of).tolist()
        return LinkProblem(
            n_hub=sizes[hub],
            n_spoke=sizes[spoke],
            within=self._among((hub, spoke), crossing=False),
            cross=self._among((hub, spoke), crossing=True),
            offset_prior=NormalPrior(0, 5),
            **given,
        )
