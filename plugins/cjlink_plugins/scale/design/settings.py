"""The thresholds of the rules that choose a model."""

from attrs import frozen
from attrs.validators import ge, gt, le

from cjlink.model.plugin import later_setting


@frozen
class DesignSettings:
    judged_apart_from: int = later_setting(5, ge(2))
    """So many items of one set that met only each other form a part of their own."""
    judge_cluster_from: float = later_setting(5.0, ge(1))
    """The judge is a cluster where a judge sees an item in so many pairs or scenes, on average."""
    column_cluster_from: float = later_setting(1.5, ge(1))
    """A column such as `prompt` is a cluster where each value has so many pairs and judges, on
    average, or where an item in a typical row has so many under the same value."""
    lopsided_from: float = later_setting(0.9, gt(0.5))
    """Where one set is first in this share of the rows between two, those get a side bias of their
    own."""
    id_order_from: float = later_setting(0.98, gt(0.5))
    """Where this share of the pairs follow the order of the IDs, no side bias is fitted."""
    min_order_rows: int = later_setting(10, ge(1))
    """Those two rules need so many rows."""
    rows_to_lean: int = later_setting(5, ge(1))
    """A judge has a side bias of their own from so many ordered rows. In fewer it cannot be told
    from noise, and would only stretch the unit."""
    blanks_vary_above: float = later_setting(0.2, [ge(0), le(1)])
    """Items that lack a group or a mark get a variance of their own where more than this share of
    their set has both. Otherwise the rows could not tell it from the set's own SD."""
