"""The next batch for a fitted scale."""

import math
from collections import defaultdict
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
from attrs import evolve

from cjlink.errors import InputError, some
from cjlink.evidence import Source, read_pairs, unknown_id
from cjlink.evidence.options import Values, texts
from cjlink.evidence.row_forms import of_kinds
from cjlink.evidence.sets import as_items, item_ends
from cjlink.kernel.dispatch import plugin_for
from cjlink.model import Ints, PairProblem
from cjlink.model.selector import Goal
from cjlink.model.workers import one_blas_thread
from cjlink.workflows.scale.choices import NONE
from cjlink.workflows.scale.inputs import JUDGE, cluster_column
from cjlink.workflows.scale.keys import SELECTOR
from cjlink.workflows.scale.pairs.handout import Pair, handout
from cjlink.workflows.scale.pairs.options import MOST_PAIRS, checked_seed, named_judges, whole
from cjlink.workflows.scale.pairs.outlook import Outlook
from cjlink.workflows.scale.pairs.problem import pool_of
from cjlink.workflows.scale.pairs.result import NextPairs

if TYPE_CHECKING:
    from cjlink.workflows.scale.result import Scale


def next_pairs(
    scale: "Scale",
    count: int | None,
    *,
    goal: str | None,
    between: Values | None,
    judges: Values | None,
    max_per_item: int | None,
    target_sd: float | None,
    among: Source | None,
    selector: str | None,
    seed: int | None,
    encoding: str | None,
) -> NextPairs:
    if count is None and target_sd is None:
        raise InputError("Nothing was asked for.", "Give --count N, or --target-sd X.")
    if target_sd is not None and not (isinstance(target_sd, Real) and 0 < target_sd < math.inf):
        raise InputError(f"--target-sd is {target_sd!r}.", "Give a number above zero.")
    asked = 0 if count is None else whole(count, "--count", MOST_PAIRS)
    most = None if max_per_item is None else whole(max_per_item, "--max-per-item")
    names, seed, two = named_judges(judges), checked_seed(seed), texts(between)
    aim = _goal(goal, two, sets := scale.input.evidence.sets)
    contract = scale.contract.amended({f"{SELECTOR}.plugin": selector} if selector else {})
    plugin, settings = plugin_for(contract, SELECTOR)
    pool = pool_of(scale, aim, two, names, seed)
    problem, factor = pool.problem, scale.by_part[0].line.factor
    if len(pool.judges) == 1:  # Read back without the name, the rows would be a second judge's.
        names = list(filter(None, pool.judges))
    if among is not None:
        listed = read_pairs(among, pool.items, encoding=encoding)
        problem = evolve(problem, among=item_ends(listed, as_items(pool.items)))
    sd, rng = _present_sd(scale, aim, two), np.random.default_rng(seed)
    with one_blas_thread():
        outlook = Outlook(problem, plugin, settings, sd / factor)
        chosen = outlook.chosen(asked, most) if asked else np.zeros((2, 0), np.intp)
        seen = _seen(problem, chosen)
        table, pairs, judge = handout(
            pool.items, chosen, names, None if problem.afresh else seen, rng
        )
        judge = (
            judge
            if names
            else rng.permutation(max(len(judge), len(problem.judges)))[: len(judge)]
            % len(problem.judges)
        )
        after = outlook.sd_after(pairs, problem.judges[judge]) if len(judge) else math.nan
        need = None if target_sd is None else outlook.need(target_sd / factor)
    if need and math.isnan(need.least_sd):
        raise InputError(
            f"{plugin.key} makes no forecast.", "For --target-sd, use another --selector."
        )
    keys, rows = problem.keys(*pairs), problem.scale.rows
    fresh = len(np.setdiff1d(keys, problem.keys(rows.a, rows.b)))
    return NextPairs(
        pairs=table,
        asked=asked,
        goal=aim,
        between=two or (tuple(sets) if aim == "sets" and len(sets) == 2 else ()),
        sd=sd,
        expected_sd=factor * after,
        need=need and evolve(need, target_sd=target_sd or 0, least_sd=factor * need.least_sd),
        repeats=(len(keys) - fresh) * (problem.afresh or not names or "" in pool.judges),
        to_add=_to_add(scale, judge=not names and any(pool.judges)),
        units=scale.display.units,
        selector=plugin.key,
        contract=contract.stamp,
        seed=seed,
    )


def _to_add(scale: "Scale", judge: bool) -> tuple[str, ...]:
    """The columns that new rows need, to be fitted like the scale's own."""
    graded = of_kinds(scale.input.evidence.rows, "graded")[0].any()
    clusters = [*scale.choices.clusters, *(x for part in scale.parts for x in part["clusters"])]
    headings = {cluster_column(x): x for x in reversed(clusters) if x not in (NONE, JUDGE)}
    numbers = [heading for x in scale.choices.adjust for heading in (x.first, x.second)]
    further = [*[JUDGE] * judge, *sorted(headings.values()), *numbers]
    return ("response" if graded else "y_a", *dict.fromkeys(further))


def _goal(goal: str | None, between: Sequence[str], sets: Sequence[str]) -> Goal:
    if goal not in (None, "sets", "items"):
        raise InputError(f"--goal is {goal!r}.", "Give sets or items.")
    if (between or goal == "sets") and len(sets) < 2:
        raise InputError("The scale has no two sets to compare.", "Use --goal items.")
    if between and (len(set(between)) != 2 or len(between) != 2 or goal == "items"):
        raise InputError("--between takes two sets, for the goal `sets`.", "Name two that differ.")
    for name in (name for name in between if name not in sets):
        raise unknown_id(name, sets, "this scale", f"Use {some(sets)}.", what="set")
    return "items" if goal == "items" or len(sets) < 2 else "sets"


def _present_sd(scale: "Scale", goal: Goal, between: Sequence[str]) -> float:
    """In the unit that is shown, or NaN if the goal spans parts."""
    sets = scale.sets[scale.sets["set_id"].isin(between)] if between else scale.sets
    parts = sets["part"].dropna().unique()
    if len(parts) != 1 or (
        goal == "sets" and sets["set_id"][sets["part"].notna()].nunique() < sets["set_id"].nunique()
    ):
        return math.nan
    tables = scale.by_part[parts[0] - 1]
    assert tables.fit
    if between:
        return scale.compare({"set": between[0]}, {"set": between[1]}).sd
    sds = tables.fit.centred_sd[tables.judged]
    if goal == "sets":
        # With very many sets, their errors are all but independent. An origin's is in each already.
        sds = tables.fit.sets.sd * (math.sqrt(2) if scale.choices.origin is None else 1)
        sds = tables.fit.differences.estimate.sd if len(scale.differences) else sds
    return float(tables.line.factor * np.sqrt(np.mean(sds**2)))


def _seen(problem: PairProblem, pairs: Ints) -> dict[Pair, set[int]]:
    """For each of these pairs, the positions among the judges of those who have met it."""
    rows, seen = problem.scale.rows, defaultdict[Pair, set[int]](set)
    place = {judge: at for at, judge in enumerate(problem.judges.tolist())}
    met = np.isin(problem.keys(rows.a, rows.b), problem.keys(*pairs)) & np.isin(
        rows.judge, problem.judges
    )
    for a, b, judge in np.array([rows.a, rows.b, rows.judge])[:, met].T.tolist():
        seen[min(a, b), max(a, b)].add(place[judge])
    return seen
