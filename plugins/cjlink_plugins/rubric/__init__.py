"""From scores to the chance of each grade, and the rules that make grades and shares of those."""

from cjlink.model import Register, hookimpl
from cjlink_plugins.rubric.grading.mean_chances import MeanChances
from cjlink_plugins.rubric.ordinal_linear import OrdinalLinear
from cjlink_plugins.rubric.ordinal_marginal import OrdinalMarginal


@hookimpl
def register_plugins(register: Register) -> None:
    register(OrdinalLinear(), role="points")
    register(OrdinalMarginal())
    register(MeanChances(), role="grading")
