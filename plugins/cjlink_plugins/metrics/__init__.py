"""What a study measures of each fit."""

from cjlink.model import Register, hookimpl
from cjlink_plugins.metrics.costs import CpuTime, FailureRate
from cjlink_plugins.metrics.items import HeldOutLogLoss, ItemRmse, RankCorrelation
from cjlink_plugins.metrics.offset import Bias, Coverage, IntervalWidth, MeanOffset, Rmse


@hookimpl
def register_plugins(register: Register) -> None:
    for metric in (
        *(MeanOffset, Bias, Rmse, Coverage, IntervalWidth),
        *(ItemRmse, RankCorrelation, HeldOutLogLoss),
        *(FailureRate, CpuTime),
    ):
        register(metric())
