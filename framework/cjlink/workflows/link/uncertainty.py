"""A link's joint uncertainty, over its items and over the free coordinates."""

from functools import cached_property

import numpy as np
import pandas as pd
from attrs import frozen

from cjlink.kernel.dispatch import dispatch
from cjlink.model import OFFSET_ONLY, Floats, Pairs, helmert
from cjlink.workflows.link.link import Link, global_item_id, plugin_of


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
        link = self._link
        own = dispatch(plugin_of(link), "contrast_covariance", link.prediction, pairs)
        a_in_spoke, b_in_spoke = np.array([pairs.a, pairs.b]) >= len(link.hub_items)
        along_offset = a_in_spoke.astype(int) - b_in_spoke.astype(int)
        widening = link.excess_variance * np.outer(along_offset, along_offset)
        return np.asarray(own + widening, np.float64)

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
