"""Expectation propagation for judgements that are linear in Gaussian unknowns.

A `Design` goes in and a `Posterior` comes out: `Propagation(design, settings).fit(epsilon)`.
"""

from cjlink_plugins.numerics.ep.design import Design, Group, RankOne, SparseRows
from cjlink_plugins.numerics.ep.posterior import Posterior
from cjlink_plugins.numerics.ep.propagation import EpSettings, Propagation

__all__ = ["Design", "EpSettings", "Group", "Posterior", "Propagation", "RankOne", "SparseRows"]
