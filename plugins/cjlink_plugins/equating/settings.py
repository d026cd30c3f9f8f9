"""The settings that both ways of equating share."""

from typing import Literal

from attrs import field, frozen
from attrs.validators import ge, gt, le, lt

from cjlink_plugins.equating.p_adjust import Method


@frozen
class DriftSettings:
    alpha: float = field(default=0.05, validator=[gt(0), lt(1)])
    p_adjust: Method = "holm"
    confidence: float = field(default=0.95, validator=[gt(0), lt(1)])
    resampling: Literal["auto", "none", "jackknife", "bootstrap"] = "auto"
    """`auto` is `none` in `btl_equate`, and a jackknife where the command needs one."""
    min_resampled_judges: int = field(default=5, validator=ge(3))
    bootstrap_resamples: int = field(default=1000, validator=[ge(20), le(20_000)])
    max_failed: float = field(default=0.1, validator=[ge(0), le(0.5)])
    purify: bool = False
    purify_keep_over: float = field(default=0.5, validator=[ge(0.5), lt(1)])
