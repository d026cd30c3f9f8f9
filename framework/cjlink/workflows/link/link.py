"""One hub, one spoke, one estimator: the result as it is stored."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from attrs import field, frozen

from cjlink.errors import PluginError
from cjlink.model import JOINT, Caveat, Floats, Judge, ScaleConstants, Summary, helmert
from cjlink.model.reliability import reliability
from cjlink.model.stamp import Stamp

Identification = Literal["prior_only", "cross_set", "unidentified", "failed"]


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
    - `class_thinly_joined`: a class has at most two judgements an item with the rest of its set,
      and over four times as many within itself, so it is largely taken to be like the rest.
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
        Each has a `code` and a `message`.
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
    def status(self) -> Literal["linked", "not linked", "invalid"]:
        if not self.diagnostics.fit_valid:
            return "invalid"
        return "linked" if self.offset.identification == "cross_set" else "not linked"

    @property
    def is_joint(self) -> bool:
        """Whether the items' uncertainty was estimated along with the offset's."""
        return self.diagnostics.uncertainty_scope == JOINT

    @property
    def item_keys(self) -> list[tuple[str, str]]:
        hub = [(self.hub_id, item) for item in self.hub_items]
        return hub + [(self.spoke_id, item) for item in self.spoke_items]

    def shape(self, set_id: str) -> tuple[Floats, Floats]:
        """A set's centred scores, and their variances: NaN if the estimator held them fixed.

        A shape sums to zero, so the offset adds just its own variance to the items' on average.
        """
        n_hub, in_hub = len(self.hub_items), set_id == self.hub_id
        own = slice(n_hub) if in_hub else slice(n_hub, None)
        centre, sd = (0, 0) if in_hub else (self.offset.delta_mean, self.offset.delta_sd)
        sds = self.locations.sd[own] * (1 if self.is_joint else np.nan)
        return self.locations.mean[own] - centre, sds**2 - sd**2

    def reliability(self, set_id: str) -> float:
        """The reliability of a set's scores: NaN if the estimator held them fixed."""
        points, variances = self.shape(set_id)
        return reliability(points, float(variances.mean()))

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
