"""Selectors, which choose the pairs to be judged next."""

from cjlink.model import Register, hookimpl
from cjlink_plugins.selection.random_pairs import RandomPairs
from cjlink_plugins.selection.variance_reduction import VarianceReduction, VarianceReduction2


@hookimpl
def register_plugins(register: Register) -> None:
    register(VarianceReduction())
    register(VarianceReduction2())
    register(RandomPairs())
