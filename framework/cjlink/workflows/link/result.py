"""A link together with what it was fitted from, and its joint uncertainty."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from attrs import fields, frozen

from cjlink.errors import CheckError
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import dispatch
from cjlink.kernel.registry import registry
from cjlink.model import OFFSET_ONLY, Estimator, Floats, Pairs, helmert
from cjlink.model.stamp import Build
from cjlink.workflows.interface import Result
from cjlink.workflows.link.link import Link, global_item_id
from cjlink.workflows.link.run import LinkRun

if TYPE_CHECKING:
    from cjlink.report.sections import Report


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


@frozen(eq=False)
class Uncertainty:
    """A link's joint uncertainty, built when it is asked for.

    Attributes
    ----------
    basis : list of str
        The names of the free coordinates: the offset, then any shapes.
    covariance : DataFrame or None
        V, over `basis`. It is None if the fit gave no valid covariance.
    item_transform : DataFrame
        T, which takes the free coordinates to the items.
    item_covariance : DataFrame or None
        T V Tᵀ, by global item ID.
    """

    _link: Link

    def contrast_covariance(self, pairs: Pairs) -> Floats:
        """Give the covariance of differences between items.

        Parameters
        ----------
        pairs : Pairs
            Positions `a` and `b` in the link's `items`.

        Returns
        -------
        ndarray
            The covariance of θ[a] − θ[b], with a row and a column for each pair.

        Raises
        ------
        PluginError
            If the estimator cannot give it.
        """
        found = dispatch(plugin_of(self._link), "contrast_covariance", self._link.prediction, pairs)
        along = np.subtract(
            *(np.array([pairs.a, pairs.b]) >= len(self._link.hub_items)).astype(int)
        )
        return np.asarray(found + self._link.excess_variance * np.outer(along, along), np.float64)

    def contrast_gradient(self, pairs: Pairs) -> pd.DataFrame:
        """Give the gradient of each difference θ[a] − θ[b] over the free coordinates.

        Parameters
        ----------
        pairs : Pairs
            Positions of items, with the hub's first.

        Returns
        -------
        DataFrame
            G, with a row for each pair and a column for each of `basis`, so that G·V·Gᵀ is
            `contrast_covariance`.
        """
        transform = self.item_transform.to_numpy()
        return pd.DataFrame(transform[pairs.a] - transform[pairs.b], columns=self.basis)

    @cached_property
    def item_covariance(self) -> pd.DataFrame | None:
        """T V Tᵀ."""
        if not self._link.diagnostics.covariance_valid:
            return None
        n_hub, n_items = len(self._link.hub_items), len(self._item_names)
        # The hub is centred, so a location is a contrast with the first item, less the hub's mean.
        covariance = self.contrast_covariance(Pairs(np.arange(n_items), np.zeros(n_items, np.intp)))
        covariance = covariance - covariance[:n_hub].mean(axis=0)
        covariance -= covariance[:, :n_hub].mean(axis=1, keepdims=True)
        return pd.DataFrame(covariance, self._item_names, self._item_names)

    @property
    def covariance(self) -> pd.DataFrame | None:
        """V, over the free coordinates: delta, the hub's shape, then the spoke's."""
        if self.item_covariance is None:
            return None
        n_hub, size = len(self._link.hub_items), len(self.basis)
        free = helmert.to_free(helmert.to_free(self.item_covariance.to_numpy(), n_hub).T, n_hub)
        return pd.DataFrame(free[:size, :size], self.basis, self.basis)

    @property
    def basis(self) -> list[str]:
        """The names of the free coordinates. Shapes are in the Helmert basis of the sorted IDs."""
        if self._link.diagnostics.uncertainty_scope == OFFSET_ONLY:
            return ["delta"]
        hub = [f"u_H[{j}]" for j in range(1, len(self._link.hub_items))]
        return ["delta", *hub, *(f"u_S[{j}]" for j in range(1, len(self._link.spoke_items)))]

    @property
    def item_transform(self) -> pd.DataFrame:
        """T, which takes the free coordinates to the items."""
        unit = np.eye(len(self.basis), len(self._item_names) - 1)
        transform = helmert.to_items(unit, len(self._link.hub_items)).T
        return pd.DataFrame(transform, self._item_names, self.basis)

    @property
    def _item_names(self) -> list[str]:
        return [global_item_id(*key) for key in self._link.item_keys]


@frozen(eq=False, repr=False, kw_only=True)
class LinkResult(Link, Result):
    """The link of one spoke to the hub by one estimator.

    Attributes
    ----------
    hub_id, spoke_id : str
        The names of the two sets.
    estimator : str
        The estimator's label in the contract.
    status : {"linked", "not linked", "invalid"}
        A valid fit is not linked if no judgement informs its offset.
    offset : Offset
        The spoke's mean less the hub's.
    own_offset, joint, interval_scope
        The offset before widening; the joint scale's `mean` and `sd`; and whether the interval is
        `joint`, `widened` or `conditional`.
    items : DataFrame
        Each item's location on the hub's scale, as `theta_link_mean`, `theta_link_sd`,
        `theta_link_lower` and `theta_link_upper`, with `rank_link` from 1 for the highest. E1's SDs
        for the hub are truly 0, since it holds the hub fixed.
    judge : Judge
        The first-shown bias and lapse rate under which it was fitted.
    uncertainty : Uncertainty
        The joint covariance.
    diagnostics : Diagnostics
        Whether the fit is valid, and its numerical checks.
    provenance : Provenance
        The contract, plugin, seed, and digests and counts of the input.
    prediction : dict of ndarray
        The state from which the estimator predicts.
    mode : ndarray or None
        The posterior mode over δ and the two shapes, from an estimator that finds one.
    continuation : LinkRun
        All that is needed to fit the link again.
    """

    kind = "link"
    continuation: LinkRun

    @classmethod
    def of(cls, link: Link, run: LinkRun) -> Self:
        return cls(**{f.name: getattr(link, f.name) for f in fields(Link)}, continuation=run)

    @property
    def subject(self) -> Result:
        """This link as a session of its own, which is how it is reported and reanalysed."""
        from cjlink.workflows.link.session import LinkSession

        return LinkSession.of(self)

    def report(self, own: "Report | None" = None) -> "Report":
        return self.subject.report(own or self.workflow.report(self.subject))

    @property
    def builds(self) -> list[Build]:
        return self.subject.builds

    @property
    def contract(self) -> Contract:
        return self.continuation.contract

    @property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty(self)

    @property
    def theta_link_eap(self) -> "pd.Series[float]":
        """Another name for `theta_link_mean`, which is a mode for E2 and E3-MAP."""
        return self.items["theta_link_eap"]
