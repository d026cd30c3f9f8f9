"""The joint scale's terms, and how items use those that are part of their location."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cjlink.model import Floats, Ints, LogNormalPrior, Mask, ScaleProblem
from cjlink.model.traits import Polynomials

TASTE, SIDE_BIAS, SHARED_SIDE_BIAS, LEVEL = "taste", "side bias", "shared side bias", "level"
LOPSIDED, NEST, BLANK = "side bias across", "nest", "blank"
SAMPLED = NEST, BLANK
"""The terms that are drawn afresh for other work like this."""
_FEW_KNOWN = 0.2


class Use(NamedTuple):
    """How pairs or items use a term: two keys for a difference, or one, and which of them do."""

    name: str
    keys: Sequence[Ints]
    active: Mask
    prior: LogNormalPrior | float
    of_judges: bool = False
    stride: int = 0
    """If not zero, a key over this is its judge or its cluster's level."""
    values: Floats | float = 1.0
    """What multiplies the unknown of each key."""


def trait_uses(problem: ScaleProblem) -> Iterator[Use]:
    """In order from the widest terms to the narrowest."""
    traits, priors, set_of = problem.traits, problem.priors, problem.set_of
    lacks = np.zeros(problem.n_items, np.intp)
    if traits.group is not None:
        lacks += traits.group < 0
        yield Use("group", [traits.group], traits.group >= 0, priors.group)
    if traits.covariate is not None:
        lacks += 2 * np.isnan(traits.covariate)
        polynomials = Polynomials(traits.covariate, set_of, problem.counted)
        line, bends = np.split(polynomials.at(traits.covariate, set_of), [1])
        yield Use("shared slope", [0 * set_of], line[0] != 0, priors.slope, values=line)
        if polynomials.present[0].sum() > 1:
            yield Use("slope", [set_of], line[0] != 0, priors.slope_sd, values=line)
        keys, bending = (
            [2 * set_of, 2 * set_of + 1],
            np.asarray(bends.any(axis=0) & problem.terms.bends),
        )
        yield Use("bend", keys, bending, priors.bend_sd, values=bends)
    # Items with a blank may be unlike the rest of their set, and vary by what it would explain.
    kind, sizes = 4 * set_of + lacks, np.bincount(set_of, problem.counted)
    alike = np.bincount(kind, problem.counted)[kind] == sizes[set_of]
    yield Use("blank level", [kind], (lacks > 0) & ~alike, priors.group)
    # Where nearly all are blank, the set's own SD takes that up. The rows could not tell it from a
    # second SD, and the fit would not settle.
    known_share = np.bincount(set_of, problem.counted & (lacks == 0)) / sizes.clip(1)
    owner, varies = np.arange(problem.n_items), known_share[set_of] > _FEW_KNOWN
    if (nest := traits.nest) is not None:
        yield Use(NEST, [nest], nest >= 0, priors.nest_sd)
        known = [np.nan_to_num(x) for x in (traits.group, traits.covariate) if x is not None]
        # Where the values are those of whole scripts, so is what a blank leaves unexplained.
        if np.unique([nest, lacks, *known], axis=1).shape[1] == len(np.unique(nest)):
            owner, varies = nest, nest >= 0
    yield Use(BLANK, [owner], (lacks > 0) & varies, priors.blank_sd)
