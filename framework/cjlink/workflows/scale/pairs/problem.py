"""A scale's parts, and its items that nobody has judged, as one problem for a selector."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from cjlink.errors import CheckError, InputError
from cjlink.evidence.sets import as_items, item_ends
from cjlink.model import Ints, PairProblem
from cjlink.model.columns import coded, factorize, representatives
from cjlink.model.selector import Goal
from cjlink.workflows.scale.inputs import JUDGE
from cjlink.workflows.scale.keys import scale_section
from cjlink.workflows.scale.pairs.options import refuse_twin_judges
from cjlink.workflows.scale.problems import Part, part_from
from cjlink.workflows.scale.state import ScaleState
from cjlink.workflows.scale.traits import traits_of

_COPIES_FROM = 0.5  # Below this ρ, repeats by judges who are not named are separate occasions.


@frozen(eq=False)
class Pool:
    """`items` and `judges` have the names behind the problem's numbers."""

    problem: PairProblem
    items: pd.DataFrame
    judges: list[str]


def pool_of(
    scale: ScaleState, goal: Goal, between: Sequence[str], judges: Sequence[str], seed: int
) -> Pool:
    """Its problem asks for no pairs yet."""
    for fitted in (x for x in scale.fits if not x.found):
        cause = f"The fit of part {fitted.part.number} is invalid, so it cannot guide the choice."
        raise CheckError(cause, "`cjlink pairs --items FILE` gives an even batch without one.")
    section, evidence = scale_section(scale.contract), scale.input.evidence
    items, (set_of, names) = evidence.items, factorize(evidence.items["set_id"])
    part_of, (mean, own, level, spread) = np.zeros(len(items), np.intp), np.zeros((4, len(items)))
    largest = scale.by_part[0].fit
    assert largest
    spread[:] = np.exp(np.log(largest.constants.item_sd).mean())
    judged = np.zeros(len(items), bool)
    for tables in scale.by_part:
        part, fit = tables.part, tables.fit
        assert fit
        at, of_set = part.items, (fit.sets.sd**2)[part.set_of]
        part_of[at], judged[at], spread[at] = (
            part.number,
            tables.judged,
            fit.constants.item_sd[part.set_of],
        )
        mean[at] = fit.items.mean - fit.items.mean[tables.judged].mean()
        # From an origin, one set has no variance. The others then stand for it.
        level[at] = np.where(of_set > 1e-12, of_set, np.mean(fit.sets.sd**2))
        own[at] = np.maximum(fit.centred_sd**2 - level[at], fit.centred_sd**2 / 4)
    own[part_of == 0] = spread[part_of == 0] ** 2
    # An item with no part goes with the largest that holds some of its set.
    home = pd.Series(part_of).where(part_of > 0).groupby(set_of).transform("min").fillna(0)
    group = coded(np.where(part_of > 0, part_of, home.to_numpy(int)), set_of)
    order = np.argsort(group, kind="stable")
    group, first = group[order], order[representatives(group[order], group.max() + 1)]
    joined = _as_one_part(scale, order, group, tuple(names[at] for at in set_of[first]))

    apart, prior = len(scale.fits) > 1 or not part_of.all(), section.priors.set_sd.median
    known = dict(zip(scale.parts[0]["clusters"], largest.constants.cluster_sd, strict=True))
    constants = evolve(
        largest.constants,
        item_sd=spread[first],
        set_sd=prior if len(scale.fits) > 1 else largest.constants.set_sd,
        cluster_sd=np.array([known.get(x.name, 0.0) for x in joined.used_clusters]),
    )
    everyone = _with_new(joined.judges, judges, evidence.reading.exclude_judges)
    goal_of = pd.Index(between).get_indexer(pd.Index(items["set_id"])) if between else set_of
    unnamed = joined.judges == ("",) and not judges
    problem = PairProblem(
        scale=joined.problem(section, None, seed),
        constants=constants,
        nest_sd=largest.nest_sd,
        part_of=np.where(judged, part_of, -1 - np.arange(len(items)))[order],
        mean=mean[order],
        own_variance=own[order],
        level_variance=level[first] + prior**2 * apart * (part_of[first] != 1),
        goal=goal,
        goal_of=goal_of[order],
        count=0,
        max_per_item=section.pairs.max_per_item,
        judges=pd.Index(everyone).get_indexer(pd.Index(judges or joined.judges)),
        afresh=any(x.name != JUDGE for x in joined.used_clusters)
        or (unnamed and constants.rho < _COPIES_FROM),
    )
    return Pool(problem, items.iloc[order].reset_index(drop=True), everyone)


def _as_one_part(scale: ScaleState, order: Ints, group: Ints, names: tuple[str, ...]) -> Part:
    evidence, choices = scale.input.evidence, scale.choices
    if len(scale.fits) == 1 and np.array_equal((part := scale.fits[0].part).items, order):
        return part
    # Only which pairs were judged matters here, and not who won.
    rows = evidence.rows[evidence.rows["y_A"].notna()]
    rows = rows.assign(margin=1.0, y_A=1.0, outcome="win")
    ends, section = (
        item_ends(rows, as_items(evidence.items.iloc[order])),
        scale_section(scale.contract),
    )
    part = part_from(rows, ends, names, group, choices.clusters, section, choices.adjust)
    return evolve(part, traits=traits_of(scale.input, choices).take(order))


def _with_new(present: Sequence[str], asked: Sequence[str], excluded: Sequence[str]) -> list[str]:
    everyone = list(dict.fromkeys([*present, *asked]))
    refuse_twin_judges(everyone)
    for name in (name for name in asked if name in excluded):
        cause = f"The judge {name!r} is excluded from this scale, so their work would not count."
        raise InputError(cause, "Leave them out of --judges.")
    return everyone
