"""From the evidence to each part's problem, as a plugin takes it."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from cjlink.evidence.identity import error_at
from cjlink.evidence.row_forms import of_kinds
from cjlink.evidence.sets import as_items, item_ends
from cjlink.model import Floats, Ints, Mask, ScaleProblem, ScaleRows, Traits, Workers
from cjlink.model.columns import coded, factorize, representatives
from cjlink.model.evidence import Evidence
from cjlink.workflows.scale.adjustments import row_values
from cjlink.workflows.scale.choices import Adjustment, Choices
from cjlink.workflows.scale.clusters import Cluster, part_clusters
from cjlink.workflows.scale.inputs import JUDGE
from cjlink.workflows.scale.keys import ScaleSection
from cjlink.workflows.scale.order import follows_ids, lopsided_rows
from cjlink.workflows.scale.parts import part_of_items


@frozen(eq=False, kw_only=True)
class Part:
    """Items that share a scale, and their rows.

    Attributes
    ----------
    number : int
        From 1.
    items : ndarray of int
        Their positions among the evidence's items.
    sets, judges : tuple of str
        The names behind the numbers in `set_of` and in `rows`.
    set_of : ndarray of int
    clusters : tuple of Cluster
        Those that are not left out belong, in order, to the rows' clusters.
    rows : ScaleRows
    traits : Traits
    follows_ids : bool
        Whether the file's order was set aside, since it follows the IDs.
    """

    number: int
    items: Ints
    sets: tuple[str, ...]
    set_of: Ints
    judges: tuple[str, ...]
    clusters: tuple[Cluster, ...]
    rows: ScaleRows
    traits: Traits = field(factory=Traits)
    follows_ids: bool = False

    @property
    def used_clusters(self) -> list[Cluster]:
        return [cluster for cluster in self.clusters if not cluster.left_out]

    def by_item(self, for_a: Floats, for_b: Floats) -> Floats:
        """Each item's total, over its judgements, of what each side gets."""
        rows = self.rows
        values = np.r_[rows.count * for_a, rows.count * for_b]
        return np.bincount(np.r_[rows.a, rows.b], values, len(self.items)).astype(float)

    @cached_property
    def judgements(self) -> Floats:
        """How often each item was judged."""
        return self.by_item(*np.ones((2, len(self.rows))))

    def problem(
        self, section: ScaleSection, origin: str | None, seed: int, workers: Workers | None = None
    ) -> ScaleProblem:
        return ScaleProblem(
            set_of=self.set_of,
            rows=self.rows,
            traits=self.traits,
            judge_clusters=np.array([x.name == JUDGE for x in self.used_clusters], bool),
            origin=self.sets.index(origin) if origin in self.sets else -1,
            terms=section.terms,
            priors=section.priors,
            seed=seed,
            workers=workers or Workers(),
        )


def parts_of(
    evidence: Evidence,
    choices: Choices,
    section: ScaleSection,
    traits: Traits,
    chosen: Mask | bool = True,
) -> Iterator[tuple[Part, pd.DataFrame]]:
    """Each part that has rows, with those rows of the evidence. Only `chosen` rows count."""
    kept = evidence.rows["y_A"].notna().to_numpy() & chosen
    rows = evidence.rows if kept.all() else evidence.rows[kept]
    a, b = item_ends(rows, as_items(evidence.items))
    set_of, sets = pd.factorize(evidence.items["set_id"].to_numpy(object))
    named, apart_from = set_of if any(sets) else None, section.design.judged_apart_from
    part_of = part_of_items(named, a, b, len(set_of), apart_from)
    by_part = pd.Series(part_of).groupby(part_of)
    members, place = by_part.indices, by_part.cumcount().to_numpy()
    for number, at in pd.Series(a).groupby(part_of[a]).indices.items():
        items, own = np.asarray(members[number]), rows.iloc[at] if len(at) < len(rows) else rows
        ends = place[np.array([a[at], b[at]])]
        if by_ids := not evidence.reading.ordered and follows_ids(own, section.design):
            own = own.assign(ordered=False)
        own = own if "margin" in own else _with_margins(own, rows, choices.top_response)
        own_sets, own_set_of = np.unique(set_of[items], return_inverse=True)
        names, asked = tuple(sets[own_sets]), choices.clusters
        part = part_from(own, ends, names, own_set_of, asked, section, choices.adjust)
        part = evolve(part, number=int(str(number)) + 1, items=items, traits=traits.take(items))
        yield evolve(part, follows_ids=by_ids), own


def part_from(
    rows: pd.DataFrame,
    ends: Ints,
    sets: tuple[str, ...],
    set_of: Ints,
    clusters: Sequence[str],
    section: ScaleSection,
    adjust: Sequence[Adjustment] = (),
) -> Part:
    """`rows` have their margins, and `ends` has the positions in `set_of` of their A and B."""
    judge, judges = factorize(rows["judge"], sort=True)
    found = part_clusters(rows, _lower_first(ends), judge, clusters, section)
    lopsided = lopsided_rows(rows, section.design) if section.terms.side_bias else 0 * judge - 1
    return Part(
        number=1,
        items=np.arange(len(set_of)),
        sets=sets,
        set_of=set_of,
        judges=tuple(judges),
        clusters=tuple(cluster for cluster, _ in found),
        rows=_gathered(rows, ends, judge, found, lopsided, row_values(rows, ends, adjust)),
    )


def _lower_first(ends: Ints) -> Ints:
    return np.array([ends.min(axis=0), ends.max(axis=0)])


def with_margins(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(margin=_margins(rows))


def _with_margins(own: pd.DataFrame, rows: pd.DataFrame, top: int | None) -> pd.DataFrame:
    """A small part may lack the extreme responses that the rest of its files show."""
    graded = of_kinds(own, "graded")[0].any()
    alike = rows[rows["file"].isin(own["file"].unique())] if graded else own
    return own.assign(margin=pd.Series(_margins(alike, top), alike.index))


def _margins(rows: pd.DataFrame, top: int | None = None) -> Floats:
    """How far each outcome favours A. Graded responses are level at half of the highest."""
    y, graded = rows["y_A"].to_numpy(float), of_kinds(rows, "graded")[0]
    plain: Floats = np.sign(y - 0.5)
    if not graded.any():
        return plain
    if top is None and y[graded].min() > 0:
        cause = f"The lowest response is {y[graded].min():g}, so the middle cannot be told."
        mend = "Number the responses from 0. If they already are, add --top-response."
        raise error_at(rows, int(graded.argmax()), cause, mend)
    if top is not None and (y[graded] > top).any():
        at = int((graded & (y > top)).argmax())
        raise error_at(
            rows,
            at,
            f"The response {y[at]:g} is above --top-response {top}.",
            "Correct one of them.",
        )
    return np.where(graded, y - (y[graded].max() if top is None else top) / 2, plain)


def _gathered(
    rows: pd.DataFrame,
    ends: Ints,
    judge: Ints,
    clusters: list[tuple[Cluster, Ints]],
    lopsided: Ints,
    values: Floats,
) -> ScaleRows:
    """Equal rows become one, in an order that owes nothing to the file's."""
    y, (graded, soft, tie) = rows["y_A"].to_numpy(float), of_kinds(rows, "graded", "soft", "tie")
    if graded.any() and not graded.all():
        cause = "This row is graded, and others on the same scale are plain wins or ties."
        mend = "Give them all the same kind of outcome, or fit them apart."
        raise error_at(rows, int(graded.argmax()), cause, mend)
    ordered, margin = rows["ordered"].to_numpy(bool), rows["margin"].to_numpy(float)
    # From a judge who gives probabilities, one half is a probability too.
    soft = soft | (tie & np.isin(judge, judge[soft]))
    margin = np.where(soft & (margin == 0), 1, margin)
    differences = values[0] - values[1]
    turned = ~ordered & (ends[0] > ends[1])
    a, b = np.where(turned, ends[::-1], ends)
    # A grade that neither side was given has no thresholds to learn.
    grade = np.searchsorted(np.union1d([0], np.abs(pd.unique(margin))), np.abs(margin))
    margin = grade * np.where(turned == (margin > 0), -1, 1)
    share = np.where(soft, np.round(np.maximum(y, 1 - y), 12), 1)
    # Rows about different prompts are no repeats, even if the model leaves the prompts out.
    # Nor are those whose answers differ in length.
    lower_first = np.where(ends[0] > ends[1], values[::-1], values).reshape(-1, len(rows))
    lengths = (pd.factorize(each, sort=True)[0] for each in lower_first)
    repeat = coded(judge, *_lower_first(ends), *(level for _, level in clusters), *lengths)
    entry = coded(repeat, a, ordered.astype(int), margin, pd.factorize(share, sort=True)[0])
    first = representatives(entry, entry.max() + 1)
    levels = [level[first] for cluster, level in clusters if not cluster.left_out]
    return ScaleRows(
        a=a[first],
        b=b[first],
        judge=judge[first],
        ordered=ordered[first],
        clusters=np.array(levels, np.intp).reshape(-1, len(first)),
        lopsided=lopsided[first],
        differences=np.where(turned, -differences, differences)[:, first],
        margin=margin[first],
        share=share[first],
        count=np.bincount(entry, rows["count"].to_numpy(float)).astype(float),
        repeat=repeat[first],
    )
