"""The interface of a plugin that guards a link against designs and inputs that would mislead it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar

import numpy as np
from attrs import frozen

from cjlink.model.arrays import Floats, Ints
from cjlink.model.calibrator import Note
from cjlink.model.comparisons import Comparisons, Judge
from cjlink.model.estimator import Summary
from cjlink.model.outputs import (
    require,
    require_finite,
    require_interval,
    require_sds,
    require_type,
)
from cjlink.model.plugin import OutputChecks, Plugin, SettingsT
from cjlink.model.priors import BetaPrior, LogNormalPrior, NormalPrior
from cjlink.model.scale_model import ScalePriors, ScaleTerms, Stated
from cjlink.model.scale_problem import ScaleProblem
from cjlink.model.scaler import ScaleFit

ONE_JUDGE_ACROSS = "one_judge_across"
"""The code of the warning to which a link adds the judge's name."""


@frozen(kw_only=True)
class LinkModel:
    """What a link's contract, its Phase A and its reference say of a hub, a spoke and the judge.

    Attributes
    ----------
    offset_prior, beta_prior : NormalPrior
    epsilon_prior : BetaPrior
    shape_sd : float or None
        The SD of each set's scores, if the contract fixes it.
    shape_sd_prior : LogNormalPrior
    judge : Judge
    judge_sources : mapping of str to str
        For `beta` and for `epsilon`: `estimated`, `given`, `absent`, `no_order` or `prior`.
    has_reference : bool
        Whether the hub is a reference, whose rubric was calibrated in the unit of its scores.
    terms : ScaleTerms
        The contract's, for a scale.
    priors : ScalePriors
        Likewise.
    """

    offset_prior: NormalPrior
    beta_prior: NormalPrior
    epsilon_prior: BetaPrior
    shape_sd: float | None
    shape_sd_prior: LogNormalPrior
    judge: Judge
    judge_sources: Mapping[str, str]
    has_reference: bool
    terms: ScaleTerms
    priors: ScalePriors


@frozen(kw_only=True)
class JointModel:
    """The joint scale of a hub and a spoke.

    Attributes
    ----------
    takes_ties : bool
        Whether ties are outcomes of their own. Otherwise the link's rule for them holds.
    modelled_terms : ScaleTerms
        Those for which the contract's modeller is to prepare the rows.
    terms, priors, stated
        As in `ScaleProblem`.
    """

    takes_ties: bool
    modelled_terms: ScaleTerms
    terms: ScaleTerms
    priors: ScalePriors
    stated: Stated


@frozen
class OffsetOnScale:
    """The spoke's mean less the hub's, on their joint scale.

    Attributes
    ----------
    mean, sd : float
    withheld : str
        Why it cannot widen an interval, as the end of a sentence, or "" if it can.
    """

    mean: float
    sd: float
    withheld: str = ""


@frozen(eq=False)
class Locations:
    """What an estimator found.

    Attributes
    ----------
    offset : Summary
    items : Summary
        The hub's, and then the spoke's.
    n_hub : int
    """

    offset: Summary
    items: Summary
    n_hub: int


@frozen(eq=False, kw_only=True)
class RepeatProblem:
    """The rows within one set, or those across two.

    Attributes
    ----------
    sets : tuple of str
        The name of the set, or those of the two.
    a, b : ndarray of int
        The two items of each row.
    levels : ndarray of int, of shape (columns, rows)
        Each row's judge, and its value in each column that could be a cluster.
    count : ndarray of float
        The judgements that each row stands for.
    min_share : float
        The contract's `safeguards.min_repeated_share`.
    terms : ScaleTerms
        The contract's, for a scale.
    rho : callable
        Given some terms, it fits the joint scale of those sets and returns its ρ. It raises
        `FitFailure` if that fit fails.
    """

    sets: tuple[str, ...]
    a: Ints
    b: Ints
    levels: Ints
    count: Floats
    min_share: float
    terms: ScaleTerms
    rho: Callable[[ScaleTerms], float]


@frozen(eq=False)
class RowWeights:
    """What the rows weigh, for an estimator that takes each as independent.

    Attributes
    ----------
    weights : ndarray of float
        That of one judgement of each row, above 0 and up to 1.
    warnings : tuple of Note
    """

    weights: Floats
    warnings: tuple[Note, ...] = ()


@frozen(eq=False, kw_only=True)
class LinkDesign:
    """How a hub and a spoke were judged. Each pair of values is the hub's, and then the spoke's.

    Attributes
    ----------
    sets : tuple of str
    sizes : tuple of int
        The numbers of their items.
    rows : Comparisons
        Those that the link uses, within the sets and across them, with no weights.
    has_ties : bool
        Whether there is a tie among their judgements, used or not.
    judges, judges_across : int
        How many gave their judgements, and how many gave those across.
    unit_is_given : bool
        Whether brought scores, or a spread that the contract fixes, set the unit.
    left_out : tuple of int
        The items that were judged apart, and so are no longer in the set.
    unjoined : int
        The items that are still in the sets, and that the modeller keeps apart from the rows
        across.
    least_class : int
        The modeller's fewest items for a class.
    decisions : tuple of Note
        What the modeller decided of these rows.
    is_divided : tuple of bool
        Whether the joint scale gives classes within the set levels of their own.
    """

    sets: tuple[str, str]
    sizes: tuple[int, int]
    rows: Comparisons
    has_ties: bool
    judges: int
    judges_across: int
    unit_is_given: bool
    left_out: tuple[int, int]
    unjoined: int
    least_class: int
    decisions: tuple[Note, ...]
    is_divided: tuple[bool, bool] = (False, False)


@frozen(eq=False, kw_only=True)
class BroughtScores:
    """Scores that were fitted elsewhere, beside the judgements of a hub and a spoke.

    Attributes
    ----------
    scores : ndarray of float
        The hub's, and then the spoke's. They are zero in a set for which none were brought.
    n_hub : int
    rows : Comparisons
        Within the sets and across them.
    max_unit_ratio, contradiction_z : float
        The contract's, under `safeguards`.
    """

    scores: Floats
    n_hub: int
    rows: Comparisons
    max_unit_ratio: float
    contradiction_z: float


@frozen
class Contradiction:
    """How the judgements contradict some brought scores.

    Attributes
    ----------
    sets : tuple of int
        0 stands for the hub, and 1 for the spoke.
    logits_per_unit : float
        What one unit of the scores is worth.
    is_reversed : bool
        Whether items with higher scores lose more often.
    """

    sets: tuple[int, ...]
    logits_per_unit: float
    is_reversed: bool


def _check_joint_model(model: JointModel | None, *_: object) -> None:
    if model is not None:
        require_type(model, JointModel)
        require(model.stated.offset is not None, "a joint model with no prior for the offset")


def _check_offset(found: OffsetOnScale, *_: object) -> None:
    require_type(found, OffsetOnScale)
    if not found.withheld:
        require_finite([found.mean, found.sd], (2,), "an offset")
        require(found.sd > 0, "an offset whose SD is not positive")


def _check_widened(wide: Locations, own: Locations, *_: object) -> None:
    require_type(wide, Locations)
    for name in ("offset", "items"):
        before: Summary = getattr(own, name)
        after: Summary = getattr(wide, name)
        require(np.array_equal(after.mean, before.mean), f"{name} with other estimates")
        require_sds(after.sd, before.sd.shape, name)
        require_interval(after.lower, after.upper, before.sd.shape, name)
        require(~(after.sd < before.sd * (1 - 1e-12)), f"{name} with a smaller SD")


def _check_warnings(warnings: tuple[Note, ...], *_: object) -> None:
    require_type(warnings, tuple)
    require([isinstance(each, Note) for each in warnings], "a warning that is no Note")


def _check_weights(found: RowWeights, problem: RepeatProblem, _: object) -> None:
    require_type(found, RowWeights)
    require_finite(found.weights, problem.count.shape, "weights")
    require((found.weights > 0) & (found.weights <= 1), "weights outside 0 to 1")
    _check_warnings(found.warnings)


def _check_contradiction(found: Contradiction | None, *_: object) -> None:
    if found is not None:
        require_type(found, Contradiction)
        require(found.sets in ((0,), (1,), (0, 1)), "a contradiction in neither set")


class Safeguard(Plugin[SettingsT], ABC):
    """The base class of a plugin that guards a link. `describe` receives no facts.

    The switches in a contract's `safeguards` say which of its methods are called.
    """

    kind = "safeguard"
    output_checks: ClassVar[OutputChecks] = {
        "joint_model": _check_joint_model,
        "offset_on_scale": _check_offset,
        "widen": _check_widened,
        "weigh_repeats": _check_weights,
        "check_design": _check_warnings,
        "check_scores": _check_contradiction,
    }

    @abstractmethod
    def joint_model(self, link: LinkModel, settings: SettingsT) -> JointModel | None:
        """Put the joint scale under a link's own priors.

        Parameters
        ----------
        link : LinkModel
            What the link takes as known, and its priors for the rest.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        JointModel or None
            There is none if the rows can say nothing under that judge.
        """

    @abstractmethod
    def offset_on_scale(
        self, problem: ScaleProblem, fit: ScaleFit, settings: SettingsT
    ) -> OffsetOnScale:
        """Take the offset from a joint scale, and decide whether it may widen an interval.

        Parameters
        ----------
        problem : ScaleProblem
            Its first set is the hub, and its second the spoke.
        fit : ScaleFit
            By the contract's method for a scale.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        OffsetOnScale
        """

    @abstractmethod
    def widen(self, own: Locations, joint: OffsetOnScale, settings: SettingsT) -> Locations:
        """Widen the intervals of an estimator that took the judge as known.

        Parameters
        ----------
        own : Locations
            The estimator's.
        joint : OffsetOnScale
            One that is not withheld.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        Locations
            With the same estimates. The variance that the offset gains must go to each item of the
            spoke, and to none of the hub, since a link's covariances take it to.
        """

    @abstractmethod
    def weigh_repeats(self, problem: RepeatProblem, settings: SettingsT) -> RowWeights:
        """Weigh the judgements that one judge made of one pair.

        Parameters
        ----------
        problem : RepeatProblem
            Some rows, and the means to measure how far their repeats are copies.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        RowWeights
        """

    @abstractmethod
    def check_design(self, design: LinkDesign, settings: SettingsT) -> tuple[Note, ...]:
        """Warn of a design that can mislead a link, however it is estimated.

        Parameters
        ----------
        design : LinkDesign
            The rows of one link.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        tuple of Note
            The link's warnings, with those of the modeller's that bear on it.
        """

    @abstractmethod
    def check_scores(self, brought: BroughtScores, settings: SettingsT) -> Contradiction | None:
        """Test brought scores against the judgements. A contradiction refuses the link.

        Parameters
        ----------
        brought : BroughtScores
            The scores and rows of one link.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        Contradiction or None
        """
