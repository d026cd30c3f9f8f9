"""Rubric calibrations: from scores to the probability of each grade."""

from cjlink.model import Register, hookimpl
from cjlink_plugins.rubric.ordinal_linear import OrdinalLinear
from cjlink_plugins.rubric.ordinal_marginal import OrdinalMarginal


@hookimpl
def register_plugins(register: Register) -> None:
    register(OrdinalLinear(), role="points")
    register(OrdinalMarginal())
