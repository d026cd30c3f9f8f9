"""A link together with what it was fitted from, and its joint uncertainty."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import fields, frozen

from cjlink.errors import CheckError
from cjlink.kernel.dispatch import dispatch
from cjlink.kernel.registry import registry
from cjlink.model import OFFSET_ONLY, Estimator, Floats, Pairs, helmert
from cjlink.workflows.interface import Result
from cjlink.workflows.link.link import Link, global_item_id
from cjlink.workflows.link.run import LinkRun


def plugin_of(link: Link) -> Estimator[Any]:
    """The very version that fitted the link."""
    plugin: Estimator[Any] = registry().find(link.provenance.plugin, "estimator")
    return plugin


def win_probabilities(link: Link, pairs: Pairs) -> Floats:
    if not link.diagnostics.fit_valid:
        cause = f"The {link.estimator} link of {link.spoke_id!r} is invalid"
        raise CheckError(
            f"{cause} ({link.diagnostics.failure_code}), so it cannot predict.",
            "Choose another with --estimator.",
        )
    found = dispatch(plugin_of(link), "predict", link.prediction, pairs, link.judge)
    return np.minimum(np.asarray(found, np.float64), 1)


@frozen(eq=False)
class Uncertainty:
    """Joint uncertainty, built when it is asked for. A fit that failed has none."""

    _link: Link

    def contrast_covariance(self, pairs: Pairs) -> Floats:
        """The covariance of θ[a] − θ[b], by position in the link's `items`."""
        found = dispatch(plugin_of(self._link), "contrast_covariance", self._link.prediction, pairs)
        return np.asarray(found, np.float64)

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
    kind = "link"
    continuation: LinkRun

    @classmethod
    def of(cls, link: Link, run: LinkRun) -> Self:
        return cls(**{f.name: getattr(link, f.name) for f in fields(Link)}, continuation=run)

    @property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty(self)

    @property
    def theta_link_eap(self) -> "pd.Series[float]":
        """Another name for `theta_link_mean`, which is a mode for E2 and E3-MAP."""
        return self.items["theta_link_eap"]
