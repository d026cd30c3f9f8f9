"""The interface of a plugin that checks links. What it finds is reported, and moves no fit."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, get_args

import numpy as np
from attrs import field, frozen
from attrs.validators import ge, gt, le

from cjlink.model.arrays import Floats, Ints, Mask
from cjlink.model.comparisons import Judge, Pairs
from cjlink.model.estimator import Summary
from cjlink.model.outputs import require, require_finite, require_type
from cjlink.model.plugin import OutputChecks, Plugin, SettingsT
from cjlink.model.scale_model import ScaleConstants

StoppingVerdict = Literal["met", "not met", "blocked"]


@frozen(eq=False, kw_only=True)
class FittedLink:
    """A valid link, with its intervals as they are reported.

    Attributes
    ----------
    offset : Summary
    items : Summary
        The hub's, and then the spoke's.
    n_hub : int
    is_linked : bool
        Whether any judgement informs the offset.
    is_joint : bool
        Whether the items' uncertainty was estimated along with the offset's.
    judge : Judge
    constants : ScaleConstants or None
        Those of the joint scale, if the estimator fitted that.
    cross, cross_ties : int
        The judgements across that any estimator uses, and the ties that only a joint scale does.
    """

    offset: Summary
    items: Summary
    n_hub: int
    is_linked: bool
    is_joint: bool
    judge: Judge
    constants: ScaleConstants | None = None
    cross: int
    cross_ties: int = 0


@frozen
class StoppingGate:
    """When a spoke has been judged enough: the contract's `gates.stopping`."""

    max_offset_sd: float = field(validator=gt(0))
    """A spoke is judged enough when its offset's SD is at most this, and the next two hold."""
    max_offset_change: float = field(validator=ge(0))
    """The most that the offset may have moved since the last fit."""
    min_reliability: float = field(validator=[ge(0), le(1)])
    """The least reliability of the spoke's linked scores."""


@frozen
class Stopping:
    """Advice on whether a spoke has been judged enough.

    Attributes
    ----------
    verdict : {"met", "not met", "blocked"}
        It is blocked if a figure is missing.
    reasons : tuple of str
        What is missing, or not met.
    offset_sd, offset_change, reliability : float
    """

    verdict: StoppingVerdict
    reasons: tuple[str, ...]
    offset_sd: float
    offset_change: float
    reliability: float


@frozen(eq=False)
class Predictions:
    """Judgements, each beside the chance that a link gave it.

    Attributes
    ----------
    pairs : Pairs
    chance : ndarray of float
        That A wins.
    a_won : ndarray of float
        1, 0, or the probability that a soft outcome gives.
    count : ndarray of float
    """

    pairs: Pairs
    chance: Floats
    a_won: Floats
    count: Floats


@frozen
class HeldOutScore:
    """Mean scores on judgements that no fit has seen. An SE is NaN where it cannot be found.

    Attributes
    ----------
    log_loss, log_loss_se, brier, brier_se : float
    beats_a_coin : bool
        Whether the predictions are shown to be better than a coin's.
    """

    log_loss: float
    log_loss_se: float
    brier: float
    brier_se: float
    beats_a_coin: bool


@frozen(eq=False)
class JudgedSet:
    """A hub or a spoke.

    Attributes
    ----------
    items : ndarray of int
    points, sd : ndarray of float, or None
        Their scores from Phase A, if it was fitted.
    """

    items: Ints
    points: Floats | None = None
    sd: Floats | None = None


@frozen(eq=False)
class SpokeLink:
    """One of the links between the sets.

    Attributes
    ----------
    spoke : int
        Its position among the sets.
    link : FittedLink
    was_brought : tuple of bool
        Whether it started from brought scores, for the hub and for the spoke.
    """

    spoke: int
    link: FittedLink
    was_brought: tuple[bool, bool] = (False, False)


@frozen(eq=False, kw_only=True)
class JudgedSets:
    """A hub and its spokes, with the rows within them and those between the hub and a spoke.

    Attributes
    ----------
    n_items : int
    sets : tuple of JudgedSet
        The hub is the first.
    links : tuple of SpokeLink
        The valid ones, with each spoke's in the order in which their estimators were asked for.
    pairs : Pairs
        The two items of each row.
    a_won, count : ndarray of float
        As in `Predictions`. A tie that is kept is a half.
    soft : ndarray of bool
        Whether the outcome is a probability.
    judge : Judge
    shape_sd : float or None
        The SD of each set's scores, if the contract fixes it.
    max_shape_sd_z : float
        The contract's, under `gates.warnings`.
    """

    n_items: int
    sets: tuple[JudgedSet, ...]
    links: tuple[SpokeLink, ...]
    pairs: Pairs
    a_won: Floats
    count: Floats
    soft: Mask
    judge: Judge
    shape_sd: float | None
    max_shape_sd_z: float


@frozen(eq=False, kw_only=True)
class SetFindings:
    """What is found of one set. A reliability is NaN where the scores have no uncertainty.

    Attributes
    ----------
    link : int or None
        The position of the link whose scores were used. Without one, they are Phase A's, if any.
    judgements_per_item : float
    reliability, phase_a_reliability : float
    parts : tuple of int
        The sizes of the groups of judged items that the rows behind the scores join.
    cut_off : ndarray of int
        The judged items outside the largest group.
    spread : {"wider", "narrower", ""}
        How its scores contradict a fixed SD, if they do.
    """

    link: int | None
    judgements_per_item: float
    reliability: float
    phase_a_reliability: float
    parts: tuple[int, ...]
    cut_off: Ints
    spread: str = ""


@frozen(eq=False, kw_only=True)
class JudgingFindings:
    """What is found of a hub and its spokes.

    Attributes
    ----------
    sets : tuple of SetFindings
    judgements : ndarray of float
        How often each item was judged.
    always_won, always_lost : ndarray of bool
        For each item.
    chance, fit : ndarray
        For each row, as in `FittedRows`. The chance is NaN in a row that cannot test its judge.
    """

    sets: tuple[SetFindings, ...]
    judgements: Floats
    always_won: Mask
    always_lost: Mask
    chance: Floats
    fit: Ints


def _require_chances(chances: Floats, shape: tuple[int, ...], name: str) -> None:
    """NaN is allowed, since it marks a chance that is not known."""
    known = np.where(np.isnan(chances), 0.5, chances)
    require_finite(known, shape, name)
    require(np.abs(known - 0.5) <= 0.5 + 1e-12, f"{name} outside 0 to 1")


def _check_win_chances(chances: Floats, *_: object) -> None:
    _require_chances(chances, (3,), "win chances")


def _check_stopping(found: Stopping, *_: object) -> None:
    require_type(found, Stopping)
    require(found.verdict in get_args(StoppingVerdict), "an unknown verdict")


def _check_left_out(chances: Floats, _: FittedLink, pairs: Pairs, *__: object) -> None:
    _require_chances(chances, (len(pairs),), "chances")


def _check_calibration(bins: Floats, *_: object) -> None:
    _require_chances(bins, (4, np.shape(bins)[1]), "groups")


def _check_score(score: HeldOutScore, *_: object) -> None:
    require_type(score, HeldOutScore)
    require([score.log_loss >= 0, 0 <= score.brier <= 1], "a score that no prediction can have")


def _check_sets(found: JudgingFindings, problem: JudgedSets, _: object) -> None:
    require_type(found, JudgingFindings)
    require(len(found.sets) == len(problem.sets), "findings that are not one for each set")
    for each in found.sets:
        require(each.link in (None, *range(len(problem.links))), "scores from an unknown link")
    for values in (found.judgements, found.always_won, found.always_lost):
        require_finite(values, (problem.n_items,), "figures of the items")
    _require_chances(found.chance, problem.count.shape, "chances")
    require_finite(found.fit, problem.count.shape, "fits")


class LinkCheck(Plugin[SettingsT], ABC):
    """The base class of a plugin that checks fitted links. `describe` receives no facts."""

    kind = "link_check"
    output_checks: ClassVar[OutputChecks] = {
        "win_chances": _check_win_chances,
        "stopping": _check_stopping,
        "left_out": _check_left_out,
        "calibration": _check_calibration,
        "score": _check_score,
        "check_sets": _check_sets,
    }

    @abstractmethod
    def win_chances(self, link: FittedLink, settings: SettingsT) -> Floats:
        """Give the chance that a random item of the spoke beats one of the hub.

        Parameters
        ----------
        link : FittedLink
            One that is linked.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        ndarray of shape (3,)
            At the lower end of the offset's interval, over its posterior, and at the upper end.
        """

    @abstractmethod
    def stopping(
        self, link: FittedLink, earlier: float, gate: StoppingGate, settings: SettingsT
    ) -> Stopping:
        """Advise whether a spoke has been judged enough.

        Parameters
        ----------
        link : FittedLink
            One that is linked.
        earlier : float
            The offset at the fit before, or NaN if there was none that was linked.
        gate : StoppingGate
            The contract's.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        Stopping
        """

    @abstractmethod
    def left_out(
        self, link: FittedLink, pairs: Pairs, a_won: Floats, settings: SettingsT
    ) -> Floats:
        """Predict each of some judgements as if the link had not been fitted to it.

        Parameters
        ----------
        link : FittedLink
            One that is linked.
        pairs : Pairs
            Those of its rows across.
        a_won : ndarray of float
            Their outcomes.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        ndarray of float
            The chance that A wins each. It is NaN if the link has no uncertainty.
        """

    @abstractmethod
    def calibration(
        self, chance: Floats, won: Floats, count: Floats, settings: SettingsT
    ) -> Floats:
        """Set groups of like predictions beside what was observed.

        Parameters
        ----------
        chance, won, count : ndarray of float
            For each row: the chance of a win, its share of one, and its judgements.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        ndarray of shape (4, groups)
            The mean prediction, the share that was won, and the ends of that share's 95% interval.
        """

    @abstractmethod
    def score(self, held_out: Predictions, settings: SettingsT) -> HeldOutScore:
        """Score a link on judgements that it has not seen.

        Parameters
        ----------
        held_out : Predictions
            At least one.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        HeldOutScore
        """

    @abstractmethod
    def check_sets(self, problem: JudgedSets, settings: SettingsT) -> JudgingFindings:
        """Check each set's scores, and give the chances against which the judges are checked.

        Parameters
        ----------
        problem : JudgedSets
            The sets, their rows and their links.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        JudgingFindings
        """
