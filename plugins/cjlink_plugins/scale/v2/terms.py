"""The table of version 2's terms, of which most are version 1's."""

from collections.abc import Iterator

import numpy as np
from attrs import evolve

from cjlink.model import Columns, Key, LogNormalPrior, Mask, ScalePairs, ScaleProblem, Term
from cjlink.model.scale_problem import ALWAYS_FIRST
from cjlink_plugins.scale import terms as first
from cjlink_plugins.scale.terms import CLUSTER, LOPSIDED, SET, SHARED_SIDE_BIAS, TASTE


def _levels(problem: ScaleProblem, _: ScalePairs) -> Iterator[Columns]:
    level = problem.level_of
    yield Columns([level], np.full(problem.n_items, level.any()))


def _views(problem: ScaleProblem, pairs: ScalePairs) -> Iterator[Columns]:
    return (columns for columns in first.showings(problem, pairs) if columns.of_judges)


def _tastes(problem: ScaleProblem, pairs: ScalePairs) -> Iterator[Columns]:
    return first.tastes_for(problem.body_of, pairs)


def _item_is_first(problem: ScaleProblem, pairs: ScalePairs) -> Mask:
    if problem.circle_of is None:
        return np.zeros(len(pairs), bool)
    return np.asarray((pairs.lopsided >= 0) & (problem.circle_of[pairs.a] == ALWAYS_FIRST))


def _sets_first(problem: ScaleProblem, pairs: ScalePairs) -> Iterator[Columns]:
    yield Columns([pairs.lopsided], (pairs.lopsided >= 0) & ~_item_is_first(problem, pairs))


def _items_first(problem: ScaleProblem, pairs: ScalePairs) -> Iterator[Columns]:
    yield Columns([pairs.lopsided], _item_is_first(problem, pairs))


def _rungs(problem: ScaleProblem, _: ScalePairs) -> Iterator[Columns]:
    if problem.rungs is not None:
        yield Columns([np.zeros(problem.n_items, np.intp)], problem.rungs != 0, problem.rungs)


# Its prior is narrower than a set's, since a baseline is often listed first and not shown so.
ITEM_FIRST = Term(
    name="item_first",
    priors=(Key("item_first", "The SD of a further side bias for an item always first.", float),),
    acts_on="side",
    columns=_items_first,
    sentence="a side bias for any item that was nearly always first",
)
LADDER = Term(
    name="ladder",
    priors=(Key("ladder", "The SD of the slope along a ladder, for one SD of its rungs.", float),),
    present=lambda problem: problem.rungs is not None,
    acts_on="location",
    columns=_rungs,
    sentence="a slope along the order in which the items met their neighbours",
)
JUDGES_CONDUCT = Term(
    name="conduct",
    switch=Key(
        "conduct", "Whether a judge who guesses, keeps to one side or chooses the worse has no say."
    ),
    present=lambda problem: problem.n_judges > 1 or len(problem.rows.periods) > 0,
    sentence="no say for a judge who was found to guess, keep to one side or choose the worse",
)
_SET_CLUSTER_SD = Key(
    "set_cluster_sd", "Of the SD of a whole set's showing under one prompt.", LogNormalPrior
)
_REPLACED = {
    SET: Term(
        name=SET,
        switch=first.SET_LEVELS,
        acts_on="location",
        columns=_levels,
        sentence="a level for each set, and for any circle of items that were judged mostly apart, "
        "with a Normal prior on the difference between each two that met",
    ),
    CLUSTER: Term(
        name=CLUSTER,
        switch=first.CLUSTERS,
        priors=(first.CLUSTER_SD, _SET_CLUSTER_SD),
        acts_on="quality",
        columns=_views,
        sentence="each judge's own view of each item",
    ),
}
_PRIORS = {
    SHARED_SIDE_BIAS: Key(
        "shared_side_bias_sd", "Of the SD of the side bias that all judges share.", LogNormalPrior
    ),
    LOPSIDED: Key("lopsided", "The SD of a further side bias for a set always first.", float),
}


def _in_version_2(term: Term) -> Term:
    if term.name == LOPSIDED:
        term = evolve(term, columns=_sets_first)
    if term.name in _PRIORS:
        return evolve(term, priors=(_PRIORS[term.name],))
    if term.name == TASTE:
        return evolve(term, columns=_tastes)
    return _REPLACED.get(term.name, term)


# Version 1 has two terms for the sets' levels, and both become the same one.
TERMS = (*dict.fromkeys(map(_in_version_2, first.TERMS)), ITEM_FIRST, LADDER, JUDGES_CONDUCT)
