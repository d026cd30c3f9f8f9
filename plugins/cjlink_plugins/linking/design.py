"""Designs that can mislead a link, however it is estimated."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cjlink.model import Comparisons, Floats, Ints, LinkDesign, Mask, Note
from cjlink.model.arrays import components, sum_by
from cjlink.model.safeguard import ONE_JUDGE_ACROSS
from cjlink.model.stamp import DEFAULT_SEED
from cjlink_plugins.linking.settings import SafeguardSettings
from cjlink_plugins.scale.design.order import LOPSIDED
from cjlink_plugins.scale.design.scale_design import NEVER_ERRS

_LONE_JUDGE = Note(
    ONE_JUDGE_ACROSS,
    "One judge of the panel made every judgement across, so the offset is only as good as that "
    "judge.",
    warning=True,
)


def design_warnings(design: LinkDesign, settings: SafeguardSettings) -> Iterator[Note]:
    """Those about all the rows, then those about classes, and then those about the rows across."""
    decided = [note for note in design.decisions if note.warning]
    # A tie contradicts any order, even if the modeller was not given it.
    if design.unit_is_given or design.has_ties:
        decided = [note for note in decided if note.code != NEVER_ERRS.code]
    yield from (note for note in decided if note.code != LOPSIDED.code)
    if design.judges_across:
        yield from _classes_apart(design)
        yield from _classes_thinly_joined(design, settings)
    yield from (note for note in decided if note.code == LOPSIDED.code)
    if design.judges_across == 1 and design.judges > 1:
        yield _LONE_JUDGE


def one_way_warnings(design: LinkDesign) -> Iterator[Note]:
    spoke_won, spoke_lost = np.array([design.rows.winner, design.rows.loser]) >= design.sizes[0]
    winners = np.unique(spoke_won[spoke_won != spoke_lost])
    if len(winners) == 1:
        said = (
            f"{design.sets[int(winners[0])]} won every judgement across that was decided, so how "
            "far ahead it lies rests on the prior. Judge its weakest items against the other "
            "set's best."
        )
        yield Note("one_set_always_won", said, warning=True)


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _classes_apart(design: LinkDesign) -> Iterator[Note]:
    for name, items in zip(design.sets, design.left_out, strict=True):
        if items:
            said = (
                f"This leaves out {_counted(items, 'item')} of {name} that met neither the "
                "rest of it nor the other set. To link them, judge some against either."
            )
            yield Note("class_apart", said, warning=True)
    if design.unjoined:
        said = (
            f"No chain of this link's judgements joins {_counted(design.unjoined, 'item')} to the "
            "other set, so the offset takes them to be like the rest of their own. If they are "
            "not, it holds for the rest alone. To join them, judge some against the rest or the "
            "other set."
        )
        yield Note("class_not_joined", said, warning=True)


def _classes_thinly_joined(design: LinkDesign, settings: SafeguardSettings) -> Iterator[Note]:
    set_of = np.repeat([0, 1], design.sizes)
    for at, name in enumerate(design.sets):
        thin = thin_join(design.rows, set_of == at, design.least_class, settings)
        if thin is None:
            continue
        joined = (
            f"A group of {_counted(thin.items, 'item')} of {name} is joined to all the others by "
            f"only {_counted(thin.judgements, 'judgement')}"
        )
        mend = "Judge more of it against the others, or name it as a set of its own."
        if design.is_divided[at]:
            said = (
                f"{joined}, so little is known of its level. The joint scale allows for that, "
                f"which widens the offset's interval. {mend}"
            )
            yield Note("class_poorly_placed", said, warning=True)
        else:
            said = (
                f"{joined}, so it is largely taken to be like the rest of its set. If it is a "
                "stronger or a weaker class, the offset and any grades are wrong by more than "
                f"their intervals allow. {mend}"
            )
            yield Note("class_thinly_joined", said, warning=True)


class ThinJoin(NamedTuple):
    items: int
    judgements: int
    """Those that join the items to all the others."""


class _Cut(NamedTuple):
    """The thinnest cut is the least."""

    judgements_per_item: float
    items: int
    judgements: float


def thin_join(
    rows: Comparisons, in_set: Mask, least: int, settings: SafeguardSettings
) -> ThinJoin | None:
    """The most thinly joined group of `least` or more items of one set, if it is too thin.

    The other set stands as one node, the last. A random walk evens out within a class long before
    it does between classes, so the cuts to try are those along its values (a spectral sweep).
    """
    other_set = int(in_set.sum())
    node = np.where(in_set, in_set.cumsum() - 1, other_set)
    a, b = node[rows.winner], node[rows.loser]
    group = components(a, b, other_set + 1)
    kept = (a != b) & (group[a] == group[other_set])
    if not kept.any():
        return None
    ends = np.unique(np.r_[a[kept], b[kept]], return_inverse=True)[1].reshape(2, -1)
    count = rows.count[kept]
    values = _walked(ends, count, settings.walk_steps)
    cuts = [
        *_thin_cuts(values, ends, count, least, settings),
        *_thin_cuts(-values, ends, count, least, settings),
    ]
    if not cuts:
        return None
    thinnest = min(cuts)
    return ThinJoin(thinnest.items, max(round(thinnest.judgements), 1))


def _walked(ends: Ints, count: Floats, steps: int) -> Floats:
    """Random values, after each node has again and again moved towards those that it met."""
    size = int(ends.max()) + 1
    own, met = ends.ravel(), ends[::-1].ravel()
    weight = np.tile(count, 2)
    degree = sum_by(own, weight, size)
    values = np.random.default_rng(DEFAULT_SEED).random(size)
    for _ in range(steps):
        values = (values + 2 * sum_by(own, weight * values[met], size) / degree) / 3
    return values


def _thin_cuts(
    values: Floats, ends: Ints, count: Floats, least: int, settings: SafeguardSettings
) -> Iterator[_Cut]:
    """Each group that is tried is the nodes up to some value, short of the other set."""
    size = len(values)
    place = np.argsort(np.argsort(values))
    n_groups = place[-1]
    low, high = np.sort(place[ends], axis=0)
    inside = sum_by(high, count, size).cumsum()[:n_groups]
    out = sum_by(low, count, size).cumsum()[:n_groups] - inside
    items = np.arange(1, n_groups + 1)
    other_items = size - 1 - items
    fewer = np.minimum(items, other_items)
    # A chain takes one judgement an item just to hold together, and is no class.
    spare = np.minimum(inside - items, count.sum() - inside - out - other_items)

    is_thin = (fewer >= least) & (out <= settings.thin_up_to * fewer)
    is_class = settings.inside_for_each_out * out <= spare
    for at in np.flatnonzero(is_thin & is_class):
        yield _Cut(float(out[at] / fewer[at]), int(items[at]), float(out[at]))
