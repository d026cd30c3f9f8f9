"""The table of the joint scale's terms.

The Normal ones are laid end to end in this order. It runs from the widest to the narrowest, since
the sampler does best with the terms that may nearly vanish at the end.
"""

from collections.abc import Iterator

import numpy as np

from cjlink.model import (
    BetaPrior,
    Columns,
    Floats,
    Ints,
    Key,
    LogNormalPrior,
    Mask,
    ScalePairs,
    ScaleProblem,
    Term,
    Traits,
)
from cjlink.model.literature import BRADLEY_TERRY_LUCE, RAO_KUPPER

SET, NEST, BLANK, TASTE, CLUSTER = "set", "nest", "blank", "taste", "cluster"
ADJUSTMENT, LOPSIDED = "adjustment", "side_bias_across"
SHARED_SIDE_BIAS, SIDE_BIAS = "shared_side_bias", "side_bias"
SHARPNESS, CAUTION = "sharpness", "caution"


def _everywhere(size: int) -> Mask:
    return np.ones(size, bool)


def _one_unknown(size: int) -> list[Ints]:
    return [np.zeros(size, np.intp)]


# Terms of an item's location.


def _set_levels(problem: ScaleProblem, _: ScalePairs) -> Iterator[Columns]:
    yield Columns([problem.set_of], _everywhere(problem.n_items))


def _offset(problem: ScaleProblem, _: ScalePairs) -> Iterator[Columns]:
    yield Columns([problem.set_of], problem.set_of == 1)


def _groups(problem: ScaleProblem, _: ScalePairs) -> Iterator[Columns]:
    if problem.traits.group is not None:
        yield Columns([problem.traits.group], problem.traits.group >= 0)


def _line_and_bends(problem: ScaleProblem) -> list[Floats]:
    assert problem.traits.covariate is not None
    return np.split(problem.polynomials.at(problem.traits.covariate, problem.set_of), [1])


def _has_covariate(problem: ScaleProblem) -> bool:
    return problem.traits.covariate is not None


def _has_several_slopes(problem: ScaleProblem) -> bool:
    return _has_covariate(problem) and bool(problem.polynomials.present[0].sum() > 1)


def _shared_slope(problem: ScaleProblem, _: ScalePairs) -> Iterator[Columns]:
    line = _line_and_bends(problem)[0]
    yield Columns(_one_unknown(problem.n_items), line[0] != 0, line)


def _slopes(problem: ScaleProblem, _: ScalePairs) -> Iterator[Columns]:
    line = _line_and_bends(problem)[0]
    yield Columns([problem.set_of], line[0] != 0, line)


def _bends(problem: ScaleProblem, _: ScalePairs) -> Iterator[Columns]:
    bends = _line_and_bends(problem)[1]
    quadratic, cubic = 2 * problem.set_of, 2 * problem.set_of + 1
    yield Columns([quadratic, cubic], np.asarray(bends.any(axis=0)), bends)


def _blanks(traits: Traits, n_items: int) -> Ints:
    """For each item: 0 if it lacks nothing, 1 for its group, 2 for its mark, and 3 for both."""
    blanks = np.zeros(n_items, np.intp)
    if traits.group is not None:
        blanks += traits.group < 0
    if traits.covariate is not None:
        blanks += 2 * np.isnan(traits.covariate)
    return blanks


def _blank_levels(problem: ScaleProblem, _: ScalePairs) -> Iterator[Columns]:
    """Items with a blank may be unlike the rest of their set, unless they are the whole of it."""
    blanks, set_of = _blanks(problem.traits, problem.n_items), problem.set_of
    kind = 4 * set_of + blanks
    of_kind = np.bincount(kind, problem.counted)[kind]
    of_set = np.bincount(set_of, problem.counted)[set_of]
    yield Columns([kind], (blanks > 0) & (of_kind != of_set))


def _nests(problem: ScaleProblem, _: ScalePairs) -> Iterator[Columns]:
    if problem.traits.nest is not None:
        yield Columns([problem.traits.nest], problem.traits.nest >= 0)


def _unexplained(problem: ScaleProblem, _: ScalePairs) -> Iterator[Columns]:
    """Items with a blank also vary by whatever it would have explained."""
    traits, blanks = problem.traits, _blanks(problem.traits, problem.n_items)
    if traits.nest is not None:
        values = [np.nan_to_num(x) for x in (traits.group, traits.covariate) if x is not None]
        kinds = np.unique([traits.nest, blanks, *values], axis=1).shape[1]
        # Where the values are those of whole scripts, so is what a blank leaves unexplained.
        if kinds == len(np.unique(traits.nest)):
            yield Columns([traits.nest], (blanks > 0) & (traits.nest >= 0))
            return
    known = np.bincount(problem.set_of, problem.counted & (blanks == 0))
    known_share = known / np.bincount(problem.set_of, problem.counted).clip(1)
    varies = known_share[problem.set_of] > problem.needs.get(BLANK, 0)
    yield Columns([np.arange(problem.n_items)], (blanks > 0) & varies)


# Terms of the side on which an item is shown.


def _has_order(problem: ScaleProblem) -> bool:
    return bool(problem.rows.ordered.any())


def may_lean(problem: ScaleProblem) -> Mask:
    """The judges who can have a side bias of their own. A lone judge's is the shared one."""
    rows = problem.rows
    ordered = np.bincount(rows.judge, rows.count * rows.ordered)
    enough = (ordered > 0) & (ordered >= problem.needs.get(SIDE_BIAS, 0))
    return np.asarray(enough & (problem.n_judges > 1))


def _lopsided(problem: ScaleProblem, pairs: ScalePairs) -> Iterator[Columns]:
    yield Columns([pairs.lopsided], pairs.lopsided >= 0)


def _shared_side_bias(problem: ScaleProblem, pairs: ScalePairs) -> Iterator[Columns]:
    yield Columns(_one_unknown(len(pairs)), pairs.ordered)


def _own_side_biases(problem: ScaleProblem, pairs: ScalePairs) -> Iterator[Columns]:
    learnt_from = problem.rows.ordered & may_lean(problem)[problem.rows.judge]
    yield Columns([pairs.judge], pairs.ordered, learnt_from=learnt_from, block=("judge", 1))


# Terms of the difference in quality that a judge sees.


def difference_sizes(problem: ScaleProblem) -> Floats:
    """The root mean square of each adjustment's differences, in which its prior is stated."""
    rows = problem.rows
    return np.asarray(np.sqrt(rows.differences**2 @ rows.count / rows.count.sum()))


def _adjustments(problem: ScaleProblem, pairs: ScalePairs) -> Iterator[Columns]:
    sizes = difference_sizes(problem)[: len(pairs.differences)]
    for at in np.flatnonzero(sizes):
        values = pairs.differences[at] / sizes[at]
        yield Columns(_one_unknown(len(pairs)), _everywhere(len(pairs)), values, label=str(at))


def showings(problem: ScaleProblem, pairs: ScalePairs) -> Iterator[Columns]:
    for at, level in enumerate(pairs.clusters):
        of_judges = bool(problem.judge_clusters[at])
        yield Columns(
            [level * problem.n_items + pairs.a, level * problem.n_items + pairs.b],
            _everywhere(len(pairs)),
            label=str(at),
            of_judges=of_judges,
            block=("judge" if of_judges else f"cluster {at}", problem.n_items),
        )


def _tastes(problem: ScaleProblem, pairs: ScalePairs) -> Iterator[Columns]:
    return tastes_for(problem.set_of, pairs)


def tastes_for(set_of: Ints, pairs: ScalePairs) -> Iterator[Columns]:
    n_sets = int(set_of.max()) + 1
    for_a = pairs.judge * n_sets + set_of[pairs.a]
    for_b = pairs.judge * n_sets + set_of[pairs.b]
    yield Columns([for_a, for_b], for_a != for_b, of_judges=True, block=("judge", n_sets))


# Terms of the likelihood.


def _has_thresholds(problem: ScaleProblem) -> bool:
    return bool((np.abs(problem.rows.margin) != 1).any())


CLUSTERS = Key("clusters", "Each item's showing in each cluster, u.")
CLUSTER_SD = Key("cluster_sd", "Of the SD of an item's showing in a cluster.", LogNormalPrior)
_GROUPS = Key("groups", "Each group's level, γ.")
_GROUP = Key("group", "The SD of a group's level, γ.", float)
_SLOPES = Key("slopes", "Each set's slope on the covariate.")
_SIDE_BIAS = Key("side_bias", "Each judge's liking for the item that is shown first, β.")
_SHARED_SIDE_BIAS = Key("shared_side_bias", "The SD of the side bias that all judges share.", float)

ITEMS = Term(
    name="item",
    priors=(
        Key("item_sd", "Of σ̄, the typical SD of a set's items.", LogNormalPrior),
        Key("item_sd_spread", "The SD of each set's log σ about log σ̄.", float),
    ),
    sentence="the Bayesian Bradley–Terry–Luce form (Bradley & Terry, 1952; Luce, 1959), in which "
    "items' locations were Normal with an SD that was estimated",
    credit=BRADLEY_TERRY_LUCE,
)
SHARPNESSES = Term(
    name=SHARPNESS,
    switch=Key("sharpness", "How surely each judge tells better from worse, s."),
    priors=(Key("sharpness_sd", "Of the SD of a judge's log sharpness.", LogNormalPrior),),
    present=lambda problem: problem.n_judges > 1,
    sentence="each judge's sharpness",
)
CAUTIONS = Term(
    name=CAUTION,
    switch=Key("caution", "How large a difference each judge needs to avoid a tie."),
    priors=(Key("caution_sd", "Of the SD of a judge's log caution.", LogNormalPrior),),
    present=lambda problem: problem.n_judges > 1 and _has_thresholds(problem),
    sentence="each judge's own width of the thresholds",
)
LAPSES = Term(
    name="lapse",
    switch=Key("lapse", "The share of judgements that ignore the items, ε."),
    priors=(Key("epsilon", "Of the lapse rate.", BetaPrior),),
    sentence="a lapse rate",
)
REPEATS = Term(
    name="repeats",
    switch=Key("repeats", "Whether repeats weigh less than independent rows."),
    present=lambda problem: bool((problem.rows.repeats > 1).any()),
    sentence="weights for a judge's repeats of a pair, from their estimated correlation",
)
SET_LEVELS = Key("set_levels", "Each set's own level, μ.")

TERMS = (
    ITEMS,
    Term(
        name=SET,
        switch=SET_LEVELS,
        priors=(Key("set_sd", "Of the SD of the sets' levels, μ.", LogNormalPrior),),
        present=lambda problem: problem.n_sets > 1 and problem.stated.offset is None,
        acts_on="location",
        columns=_set_levels,
        sentence="a level for each set",
    ),
    # A link states the prior of its offset, so the second set's level has none of its own.
    Term(
        name=SET,
        present=lambda problem: problem.stated.offset is not None,
        acts_on="location",
        columns=_offset,
        sentence="an offset between the two sets",
    ),
    Term(
        name="group",
        switch=_GROUPS,
        priors=(_GROUP,),
        acts_on="location",
        columns=_groups,
        sentence="a level for each $by within each set",
    ),
    Term(
        name="shared_slope",
        switch=_SLOPES,
        priors=(Key("slope", "The SD of the slope on the covariate that all sets share.", float),),
        present=_has_covariate,
        acts_on="location",
        columns=_shared_slope,
        sentence="a straight line in the $covariate",
    ),
    Term(
        name="slope",
        switch=_SLOPES,
        priors=(Key("slope_sd", "Of the SD of each set's own slope about it.", LogNormalPrior),),
        present=_has_several_slopes,
        acts_on="location",
        columns=_slopes,
        sentence="each set's own slope for that line",
    ),
    Term(
        name="bend",
        switch=Key("bends", "Each set's departure from a straight line in the covariate."),
        priors=(Key("bend_sd", "Of the SD of the coefficients of the bends.", LogNormalPrior),),
        present=_has_covariate,
        acts_on="location",
        columns=_bends,
        sentence="each set's quadratic and cubic departures from it",
    ),
    Term(
        name="blank_level",
        priors=(_GROUP,),
        acts_on="location",
        columns=_blank_levels,
        sentence="a level for the items with a blank value",
    ),
    Term(
        name=NEST,
        switch=Key("nests", "What the items of a nest share, v."),
        priors=(Key("nest_sd", "Of the SD of what a nest shares, v.", LogNormalPrior),),
        acts_on="location",
        columns=_nests,
        sampled=True,
        sentence="a random effect for each $nested",
    ),
    Term(
        name=BLANK,
        priors=(Key("blank_sd", "Of the SD of what a blank leaves unexplained.", LogNormalPrior),),
        acts_on="location",
        columns=_unexplained,
        sampled=True,
        sentence="a further variance for the items with a blank value",
    ),
    Term(
        name=LOPSIDED,
        priors=(_SHARED_SIDE_BIAS,),
        acts_on="side",
        columns=_lopsided,
        sentence="a side bias for any two sets of which one was nearly always first",
    ),
    Term(
        name=SHARED_SIDE_BIAS,
        switch=_SIDE_BIAS,
        priors=(_SHARED_SIDE_BIAS,),
        present=_has_order,
        acts_on="side",
        columns=_shared_side_bias,
        sentence="a bias towards the item shown first",
    ),
    Term(
        name=SIDE_BIAS,
        switch=_SIDE_BIAS,
        priors=(Key("side_bias_sd", "Of the SD of each judge's own about it.", LogNormalPrior),),
        present=lambda problem: bool(may_lean(problem).any()),
        acts_on="side",
        columns=_own_side_biases,
        sentence="each judge's own departure from that bias",
    ),
    Term(
        name=ADJUSTMENT,
        switch=Key("adjustments", "The worth, w, of a row's difference in, say, length."),
        priors=(Key("adjustment", "The SD of the worth of an adjustment, w.", float),),
        acts_on="quality",
        columns=_adjustments,
        sentence="a term for each pair's difference in $adjustment_{}",
    ),
    Term(
        name=CLUSTER,
        switch=CLUSTERS,
        priors=(CLUSTER_SD,),
        acts_on="quality",
        columns=showings,
        sentence="an effect for each item within each $cluster_{}",
    ),
    Term(
        name=TASTE,
        switch=Key("taste", "Each judge's liking for each set, t."),
        priors=(Key("taste_sd", "Of the SD of the judges' tastes, t.", LogNormalPrior),),
        present=lambda problem: problem.n_judges > 1,
        acts_on="quality",
        columns=_tastes,
        sentence="each judge's taste for each set",
    ),
    SHARPNESSES,
    Term(
        name="thresholds",
        priors=(
            Key("threshold_gap", "Of the gap below each threshold, or to zero.", LogNormalPrior),
        ),
        present=_has_thresholds,
        sentence="symmetric thresholds for ties and grades of preference (Rao & Kupper, 1967)",
        credit=(RAO_KUPPER,),
    ),
    CAUTIONS,
    LAPSES,
    REPEATS,
)
