"""What the kernel and its plugins share. A plugin needs no other part of cjlink."""

from cjlink.model.arrays import Arrays, Floats, Ints
from cjlink.model.comparisons import Comparisons, Judge, Pairs
from cjlink.model.estimator import JOINT, OFFSET_ONLY, Estimate, Estimator, LinkProblem, Summary
from cjlink.model.plugin import FitFailure, NoSettings, Plugin, Register, hookimpl
from cjlink.model.priors import BetaPrior, LogNormalPrior, NormalPrior
from cjlink.model.ranker import Moments, Ranker, Ranking, RankingProblem
from cjlink.model.sampler import SamplerDiagnostics
from cjlink.model.workers import Workers

__all__ = [
    "JOINT",
    "OFFSET_ONLY",
    "Arrays",
    "BetaPrior",
    "Comparisons",
    "Estimate",
    "Estimator",
    "FitFailure",
    "Floats",
    "Ints",
    "Judge",
    "LinkProblem",
    "LogNormalPrior",
    "Moments",
    "NoSettings",
    "NormalPrior",
    "Pairs",
    "Plugin",
    "Ranker",
    "Ranking",
    "RankingProblem",
    "Register",
    "SamplerDiagnostics",
    "Summary",
    "Workers",
    "hookimpl",
]
