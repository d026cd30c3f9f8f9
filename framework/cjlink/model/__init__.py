"""What the kernel and its plugins share. A plugin needs no other part of cjlink."""

from cjlink.model.arrays import Arrays, Floats, Ints, Mask
from cjlink.model.calibrator import Calibration, CalibrationProblem, Calibrator, Note, Panel
from cjlink.model.comparisons import Comparisons, Judge, Pairs
from cjlink.model.equater import Comparison, Equater, EquatingProblem, Side
from cjlink.model.estimator import JOINT, OFFSET_ONLY, Estimate, Estimator, LinkProblem, Summary
from cjlink.model.metric import Metric, Trial
from cjlink.model.plugin import WHEN_ABSENT, FitFailure, NoSettings, Plugin, Register, hookimpl
from cjlink.model.priors import BetaPrior, LogNormalPrior, NormalPrior
from cjlink.model.ranker import Moments, Ranker, Ranking, RankingProblem
from cjlink.model.rubric import (
    Cohort,
    GradedScores,
    Rubric,
    RubricCalibration,
    RubricSettings,
    SimulatedGrades,
)
from cjlink.model.sampler import SamplerDiagnostics
from cjlink.model.scale_model import ScaleConstants, ScalePriors, ScaleTerms, Stated
from cjlink.model.scaler import Contrasts, ScaleFit, ScalePairs, ScaleProblem, Scaler, ScaleRows
from cjlink.model.selector import Batch, PairProblem, Selector
from cjlink.model.simulator import Rows, Sample, Simulator
from cjlink.model.traits import Traits
from cjlink.model.workers import Workers

__all__ = [
    "JOINT",
    "OFFSET_ONLY",
    "WHEN_ABSENT",
    "Arrays",
    "Batch",
    "BetaPrior",
    "Calibration",
    "CalibrationProblem",
    "Calibrator",
    "Cohort",
    "Comparison",
    "Comparisons",
    "Contrasts",
    "Equater",
    "EquatingProblem",
    "Estimate",
    "Estimator",
    "FitFailure",
    "Floats",
    "GradedScores",
    "Ints",
    "Judge",
    "LinkProblem",
    "LogNormalPrior",
    "Mask",
    "Metric",
    "Moments",
    "NoSettings",
    "NormalPrior",
    "Note",
    "PairProblem",
    "Pairs",
    "Panel",
    "Plugin",
    "Ranker",
    "Ranking",
    "RankingProblem",
    "Register",
    "Rows",
    "Rubric",
    "RubricCalibration",
    "RubricSettings",
    "Sample",
    "SamplerDiagnostics",
    "ScaleConstants",
    "ScaleFit",
    "ScalePairs",
    "ScalePriors",
    "ScaleProblem",
    "ScaleRows",
    "ScaleTerms",
    "Scaler",
    "Selector",
    "Side",
    "SimulatedGrades",
    "Simulator",
    "Stated",
    "Summary",
    "Traits",
    "Trial",
    "Workers",
    "hookimpl",
]
