"""One hub, one spoke, one estimator: the result as it is stored."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self, TypeVar

import numpy as np
import pandas as pd
from attrs import field, frozen

from cjlink.errors import CheckError, PluginError
from cjlink.evidence.sets import item_ends
from cjlink.kernel.dispatch import dispatch
from cjlink.kernel.registry import registry
from cjlink.model import (
    JOINT,
    Caveat,
    Estimator,
    FittedLink,
    Floats,
    Judge,
    Mask,
    Pairs,
    ScaleConstants,
    Summary,
    helmert,
)
from cjlink.model.stamp import Stamp

Identification = Literal["prior_only", "cross_set", "unidentified", "failed"]
Status = Literal["linked", "not linked", "invalid"]
BROUGHT = "brought"
"""Among a link's `phase_a_sources`, it stands for scores that were fitted elsewhere."""
OFF_CENTRE = "off_centre"
APART = " (judged apart)"
"""Ends the name of the spoke that a class becomes, if it never met the rest of its set."""


@frozen
class Offset:
    """The spoke's mean less the hub's, in logits.

    Attributes
    ----------
    delta_mean, delta_sd : float
        The estimate and its SD. The estimate is a mode if the estimator reports one.
    delta_lower, delta_upper : float
        The ends of the 95% interval.
    identification : {"cross_set", "prior_only", "unidentified", "failed"}
        Whether judgements across the sets inform the offset, there are none, they carry no
        information, or the estimator gave no numbers.
    """

    delta_mean: float
    delta_sd: float
    delta_lower: float
    delta_upper: float
    identification: Identification

    @classmethod
    def of(cls, found: Summary, identification: Identification) -> Self:
        lower, upper = float(found.lower), float(found.upper)
        return cls(float(found.mean), float(found.sd), lower, upper, identification)

    @property
    def summary(self) -> Summary:
        return Summary(self.delta_mean, self.delta_sd, self.delta_lower, self.delta_upper)

    def status(self, fit_valid: bool) -> Status:
        if not fit_valid:
            return "invalid"
        return "linked" if self.identification == "cross_set" else "not linked"


@frozen(eq=False, kw_only=True)
class Diagnostics:
    """How a fit went. None stands for a field that the estimator does not define.

    Each plugin has its own failure codes. `plugin_error` says that it raised, and
    `plugin_output_invalid` that it returned malformed numbers. These are the codes of the
    warnings:

    - `set_always_first`: one set is nearly always shown first, so the interval is wide.
    - `order_follows_ids`: the sides follow the IDs, so no side bias was fitted to those rows.
    - `class_apart`: some items were judged apart, and are left out.
    - `class_not_joined`: a class of the hub, which is a reference or met another spoke, is not
      joined to this spoke. It stays in the hub, so that all offsets have one origin.
    - `class_thinly_joined`: a class has so few judgements with the rest of its set, beside those
      within itself, that it is largely taken to be like the rest.
    - `class_poorly_placed`: the joint scale gives such a class a level of its own, and so the
      interval is wide.
    - `one_set_always_won`: it won every judgement across, so the offset's size rests on the prior.
    - `one_judge_across`: one judge of a panel made every judgement across.
    - `unit_from_prior`: no judgement contradicts another, so go by the win chance.
    - `conditional_interval`: the joint scale could not widen the interval.
    - `repeats_as_copies`: the fit that weighs repeats failed, so they count once.
    - `off_centre`: a mode lies far from the posterior mean, and its interval was not widened.
    - `few_draws`: E2 was brought fewer draws than it wants.
    - `phase_a_diagnostics`: Phase A's sampler missed `gates.phase_a`.

    Attributes
    ----------
    fit_attempted, fit_valid : bool
        Whether the estimator was run, and whether its result may be used.
    convergence_code : int or None
        The optimiser's own code.
    finite_objective, finite_gradient, hessian_pd, covariance_valid : bool or None
        The numerical checks at the solution; `hessian_pd` means positive definite.
    covariance_jitter : float or None
        What was added to a diagonal so that it could be factorised.
    mode_to_mean : float or None
        How far the offset's posterior mean lies above its reported mode, in SDs.
    warnings : tuple of Caveat
        Each has a `code`, a `message` and what it `concerns`.
    failure_code, failure_message : str or None
        Why the fit is invalid.
    uncertainty_scope : str or None
        Whether the uncertainty covers the offset alone, or the sets' shapes too.
    sampler : dict or None
        A sampler's diagnostics, with the contract's verdict on them as `audit_gate`.
    elapsed_seconds, cpu_seconds : float
        The time that the fit took.
    peak_memory_bytes : None
        It is never measured.
    n_parameters : int
        The number of free coordinates.
    details : dict
        The estimator's own: `quadrature`, `bridge`, `optimization` and the like.
    """

    fit_attempted: bool = True
    fit_valid: bool
    convergence_code: int | None = None
    finite_objective: bool | None = None
    finite_gradient: bool | None = None
    hessian_pd: bool | None = None
    covariance_valid: bool | None
    covariance_jitter: float | None = None
    mode_to_mean: float | None = None
    warnings: tuple[Caveat, ...]
    failure_code: str | None
    failure_message: str | None
    uncertainty_scope: str | None
    sampler: dict[str, Any] | None = field(repr=False)
    elapsed_seconds: float
    cpu_seconds: float
    peak_memory_bytes: int | None = None
    n_parameters: int
    details: dict[str, Any] = field(repr=False)

    @property
    def warning_code(self) -> str | None:
        return self.warnings[0].code if self.warnings else None

    def warns_of(self, code: str) -> bool:
        """Whether one of the warnings has this code."""
        return any(warning.code == code for warning in self.warnings)


@frozen
class Provenance(Stamp):
    counts: dict[str, int | None]
    """Judgements in the likelihood, and those behind Phase A's summaries, where known."""
    phase_a_sources: dict[str, str]
    judge_source: dict[str, str]
    package_commit: str | None = None
    """As the user supplied it. No digest covers it."""


@frozen
class JointCheck:
    """The joint scale's offset for the same two sets. If it is `withheld`, that says why."""

    mean: float
    sd: float
    withheld: str
    stamp: Stamp


def global_item_id(set_id: str, item_id: str) -> str:
    """`set:item`. A colon in the set's name is escaped, so that no two items can share one."""
    return f"{set_id.replace('%', '%25').replace(':', '%3A')}:{item_id}"


def descending_ranks(values: Floats) -> Floats:
    """1 is highest. Values equal to rounding share their average rank."""
    return np.asarray(pd.Series(np.round(values, 10)).rank(ascending=False), np.float64)


@frozen(eq=False, repr=False, kw_only=True)
class Link:
    hub_id: str
    spoke_id: str
    estimator: str
    """The contract's label."""
    hub_items: tuple[str, ...]
    spoke_items: tuple[str, ...]
    judge: Judge
    offset: Offset
    locations: Summary
    """Hub items, then spoke items. `items` gives them as a table."""
    prediction: dict[str, Any]
    """The estimator's state: plain arrays, valid for this plugin version and input alone."""
    diagnostics: Diagnostics
    provenance: Provenance
    own_offset: Offset | None = None
    """As the estimator gave it, where it was then held against the joint scale."""
    joint: JointCheck | None = None
    constants: ScaleConstants | None = None
    """Those of the joint scale, if the estimator fitted that."""

    @property
    def interval_scope(self) -> Literal["joint", "widened", "conditional"]:
        """Whether the interval is the joint scale's, was widened by it, or is the estimator's."""
        if self.joint and not self.joint.withheld:
            return "widened"
        return "joint" if self.constants else "conditional"

    @property
    def excess_variance(self) -> float:
        """What the widening added to the offset's variance, and so to each spoke item's."""
        own = self.own_offset or self.offset
        return float(np.nan_to_num(self.offset.delta_sd**2 - own.delta_sd**2))

    @property
    def mode(self) -> Floats | None:
        """In free coordinates, if the fit is valid and its estimates are a mode."""
        if not (self.diagnostics.fit_valid and self.diagnostics.hessian_pd):
            return None
        return helmert.to_free(self.locations.mean, len(self.hub_items))

    @property
    def estimator_id(self) -> str:
        return self.provenance.plugin.partition("@")[0]

    @property
    def estimator_version(self) -> int:
        return int(self.provenance.plugin.partition("@")[2])

    @property
    def crashed(self) -> bool:
        """Whether its plugin raised an exception, which is no result."""
        return self.diagnostics.failure_code == PluginError.code

    @property
    def status(self) -> Status:
        return self.offset.status(self.diagnostics.fit_valid)

    @property
    def cross(self) -> int:
        """The judgements across that any estimator uses."""
        return self.provenance.counts["cross"] or 0

    @property
    def cross_ties(self) -> int:
        """The ties across that only a joint scale uses."""
        return self.provenance.counts.get("cross_ties") or 0

    @property
    def concerns(self) -> dict[str, tuple[str, ...]]:
        """What a warning about it concerns."""
        return {"sets": (self.spoke_id,), "estimators": (self.estimator,)}

    @property
    def takes_scores_as_exact(self) -> bool:
        """Whether its interval does, with nothing to make up for it."""
        return not self.is_joint and self.interval_scope == "conditional"

    @property
    def is_joint(self) -> bool:
        """Whether the items' uncertainty was estimated along with the offset's."""
        return self.diagnostics.uncertainty_scope == JOINT

    @property
    def item_keys(self) -> list[tuple[str, str]]:
        hub = [(self.hub_id, item) for item in self.hub_items]
        return hub + [(self.spoke_id, item) for item in self.spoke_items]

    @property
    def fitted(self) -> FittedLink:
        """As a check receives it."""
        return FittedLink(
            offset=self.offset.summary,
            items=self.locations,
            n_hub=len(self.hub_items),
            is_linked=self.status == "linked",
            is_joint=self.is_joint,
            judge=self.judge,
            constants=self.constants,
            cross=self.cross,
            cross_ties=self.cross_ties,
        )

    @property
    def items(self) -> pd.DataFrame:
        """A new table each time, so changing it changes no result."""
        keys = self.item_keys
        return pd.DataFrame(
            {
                "set_id": [set_id for set_id, _ in keys],
                "item_id": [item_id for _, item_id in keys],
                "global_item_id": [global_item_id(*key) for key in keys],
                "theta_link_mean": self.locations.mean,
                "theta_link_eap": self.locations.mean,
                "theta_link_sd": self.locations.sd,
                "theta_link_lower": self.locations.lower,
                "theta_link_upper": self.locations.upper,
                "rank_link": descending_ranks(self.locations.mean),
                "estimator_id": self.estimator_id,
                "uncertainty_scope": self.diagnostics.uncertainty_scope,
            }
        )

    def __repr__(self) -> str:
        found: str = self.status
        if found == "linked":
            found = f"offset {self.offset.delta_mean:+.3f} (SD {self.offset.delta_sd:.3f})"
        elif found == "invalid":
            found = f"invalid ({self.diagnostics.failure_code})"
        who = f"{self.spoke_id!r} to {self.hub_id!r} by {self.estimator}"
        return f"<Link of {who}: {found}, under {self.provenance.contract}>"


LinkT = TypeVar("LinkT", bound=Link)


def leading(links: Sequence[LinkT], labels: Iterable[str]) -> list[LinkT]:
    """The linked results of the first of these estimators that has any, which give the answer."""
    for label in labels:
        if linked := [x for x in links if x.estimator == label and x.status == "linked"]:
            return linked
    return []


def score_sources(links: Iterable[Link]) -> set[str]:
    """Where these links got what they know of each set."""
    return {source for link in links for source in link.provenance.phase_a_sources.values()}


def plugin_of(link: Link) -> Estimator[Any]:
    """The very version that fitted the link."""
    plugin: Estimator[Any] = registry().find(link.provenance.plugin, "estimator")
    return plugin


def win_probabilities(link: Link, pairs: Pairs) -> Floats:
    if not link.diagnostics.fit_valid:
        which = f"The {link.estimator} link of {link.spoke_id!r}"
        cause = f"{which} is invalid ({link.diagnostics.failure_code}), so it cannot predict."
        raise CheckError(cause, "Choose another with --estimator.")
    found = dispatch(plugin_of(link), "predict", link.prediction, pairs, link.judge)
    return np.minimum(np.asarray(found, np.float64), 1)


def pairs_in(link: Link, rows: pd.DataFrame) -> tuple[Mask, Pairs]:
    """Which rows have both items in this link, and those rows as positions in it.

    An item that was judged apart is known by the set that it was given in too.
    """
    keys = link.item_keys
    as_given = [(set_id.removesuffix(APART), item) for set_id, item in keys]
    ends = item_ends(rows, [*keys, *as_given])
    a, b = np.where(ends < 0, -1, ends % len(keys))
    inside = (a >= 0) & (b >= 0)
    ordered = rows["ordered"].to_numpy(float) if "ordered" in rows else np.ones(len(rows))
    return inside, Pairs(a[inside], b[inside], ordered[inside])
