"""Expectation propagation for judgements that are linear in Gaussian unknowns.

A `Design` goes in and a `Posterior` comes out: `Propagation(design, settings).fit(Wins(epsilon))`.
"""

from cjlink_plugins.numerics.ep.design import Design, Group, Pool, RankOne, Sites, SparseRows
from cjlink_plugins.numerics.ep.factors import Wins
from cjlink_plugins.numerics.ep.posterior import Posterior
from cjlink_plugins.numerics.ep.propagation import EpSettings, Propagation

__all__ = [
    "Design",
    "EpSettings",
    "Group",
    "Pool",
    "Posterior",
    "Propagation",
    "RankOne",
    "Sites",
    "SparseRows",
    "Wins",
]
