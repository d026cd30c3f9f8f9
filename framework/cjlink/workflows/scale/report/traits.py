"""Groups, marks and adjustments, in words and tables."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from cjlink.errors import listed, some
from cjlink.report.blocks import Fold, Long, OnPage, Paragraph, Part, Table
from cjlink.report.sections import Section
from cjlink.report.text import MISSING, counted, number
from cjlink.workflows.scale.boundaries import saved_boundaries
from cjlink.workflows.scale.marks import Relation, mark_lines
from cjlink.workflows.scale.report.layout import (
    equivalent_figures,
    estimate_columns,
    group_order,
    mark_text,
    table_of,
)
from cjlink.workflows.scale.state import ScaleState
from cjlink.workflows.scale.traits import values_of
from cjlink.workflows.scale.warnings import flag_text, in_parts

_MOST_TOLD, _MOST_BOUNDARIES = 6, 100


def blank_notes(scale: ScaleState) -> Iterator[Paragraph]:
    judged = scale.are_judged.to_numpy()
    for heading in scale.options.item_columns.values():
        if blanks := int((judged & (values_of(scale.input, heading) == "")).sum()):
            said = f"With no {heading}, and kept in the fit: {counted(blanks, 'judged item')}."
            yield Paragraph(said, "aside")


def adjustment_answer(scale: ScaleState) -> Iterator[Paragraph]:
    display, names = scale.display, [each.name for each in scale.options.adjust]
    told = scale.adjustments.head(max(_MOST_TOLD, len(names))).dropna(subset="mean")
    for row in told.to_dict("records"):
        name, rows = row["name"], scale.tables_of(row["part"]).fitted.part.rows
        usual = np.abs(rows.differences[names.index(name)]).mean()
        step = 10.0 ** round(math.log10(usual))
        said = (
            f"{in_parts([row['part']], scale.n_parts)}The figures are adjusted for {name}. "
            f"A lead of {step:,g} in {name} is worth "
            f"{display.number(step * row['mean'])} {display.units} "
            f"(95% interval {display.interval(step * row['lower'], step * row['upper'])})"
        )
        if step != 1:
            said += f", or {row['mean']:.3g} for each unit"
        yield Paragraph(f"{said}.")
    if not names:
        return
    said = f"An adjustment also removes whatever merit goes with {' or '.join(names)}"
    if scale.anchoring:
        yield Paragraph(
            f"{said}. That worth is learnt from the new judgements alone, and the earlier scores "
            "keep their own. An anchored scale has no unadjusted figures."
        )
    else:
        yield Paragraph(f"{said}, so the tables give the unadjusted figures too.")


def group_section(scale: ScaleState) -> Section:
    def plots() -> Iterator[Part]:
        from cjlink.workflows.scale.report.trait_plots import group_plots

        return group_plots(scale)

    table = Long.of("groups", _group_table(scale), "groups.csv")
    return Section(f"By {scale.options.by}", [OnPage(plots), table, _group_note(scale)])


def _group_table(scale: ScaleState) -> Table:
    groups = scale.groups
    place = pd.Index(group_order(groups)).get_indexer(pd.Index(groups["group"]))
    groups = groups.assign(place=place).sort_values(["part", "place"], kind="stable")
    figures = estimate_columns(scale, groups, "mean") | {
        "items": map("{:,}".format, groups["items"])
    }
    if nested := scale.options.nested:
        of = {"group": scale.options.by, "nest": nested}
        items = scale.placed_items.assign(**{k: values_of(scale.input, x) for k, x in of.items()})
        judged = items[scale.are_judged & (items["nest"] != "")]
        keys = ["part", "set_id", "group"]
        nests = judged.groupby(keys)["nest"].nunique()
        own = nests.reindex(pd.MultiIndex.from_frame(groups[keys]), fill_value=0)
        figures[f"{nested} count"] = map("{:,}".format, own)
    heading = f"{scale.options.by} "
    words = {heading: groups["group"], "set": groups["set_id"]}
    return table_of(words, figures, {heading: _rising_groups(scale)})


def _rising_groups(scale: ScaleState) -> list[str]:
    return group_order(scale.groups)[::-1]


def _group_note(scale: ScaleState) -> Paragraph:
    by, lone = scale.options.by, scale.groups[scale.groups["items"] == 1]
    said = (
        "Each is the mean of the items that were judged. `cjlink compare` says whether two differ, "
        "and also allows for the sampling of the work."
    )
    if _has_sets_to_compare(scale):
        said += f" A set's own mean depends on its mix of {by}."
    if len(lone):
        names = (lone["set_id"] + " " + lone["group"]).str.strip()
        said += f" With only one item, which says little of such work: {some(names)}."
    return Paragraph(said, "aside")


def _has_sets_to_compare(scale: ScaleState) -> bool:
    return any(x.part.compares_sets for x in scale.fits)


def equivalent_answer(
    scale: ScaleState, marks: pd.DataFrame, from_set: str, to_set: str
) -> Iterator[Paragraph]:
    if marks["part"].nunique() < 2:
        yield _in_one_part(marks, from_set, to_set)
        return
    said = "These sets were judged in parts that never met, such as papers. Each has its answer."
    yield Paragraph(said, "answer")
    first_items = scale.placed_items.groupby("part")["item_id"].first()
    for part, own in marks.groupby("part"):
        found = _in_one_part(own, from_set, to_set).text
        yield Paragraph(f"Part {part}, which holds {first_items[part]}: {found}", "answer")


def _in_one_part(marks: pd.DataFrame, from_set: str, to_set: str) -> Paragraph:
    rows = marks.dropna(subset="mean").head(_MOST_TOLD).to_dict("records")
    if not rows:
        return Paragraph(f"No equivalent can be given in {to_set}.", "answer")
    given = listed(f"{x['from_mark']:g}" for x in rows)
    found = [
        "{} ({} to {})".format(*(mark_text(x[k], x["sd"]) for k in ("mean", "lower", "upper")))
        for x in rows
    ]
    if all(row.get("begins") for row in rows):
        named = listed(f"{own} for {x['begins']}" for x, own in zip(rows, found, strict=True))
        what, were = ("boundary", "it was") if len(rows) == 1 else ("boundaries", "they were")
        said = f"To keep the standard of {from_set}, the {what} in {to_set} would be {named}. "
        said += f"In {from_set} {were} {given}."
    else:
        said = f"{'A boundary' if len(rows) == 1 else 'Boundaries'} at {given} in {from_set} would "
        said += f"keep the same standard at {listed(found)} in {to_set}."
    said += " Brackets hold 95% intervals."
    if flags := dict.fromkeys(flag for row in rows for flag in row["flags"]):
        said += f" Flagged: {flag_text(flags)}."
    return Paragraph(said, "answer")


def boundary_answer(scale: ScaleState) -> Iterator[Paragraph]:
    """Boundaries that were saved are what the user came for."""
    for from_set, to_set, marks in saved_boundaries(scale):
        yield from equivalent_answer(scale, marks, from_set, to_set)


def mark_section(scale: ScaleState) -> Section:
    def plots() -> Iterator[Part]:
        from cjlink.workflows.scale.report.trait_plots import mark_plots

        return mark_plots(scale)

    parts = [OnPage(plots), *_mark_parts(scale)]
    return Section(f"Quality against {scale.options.covariate}", parts, about="marks")


def _mark_parts(scale: ScaleState) -> Iterator[Part]:
    own = [(lines, at) for lines in mark_lines(scale) for at in lines.sets]
    relations = relation_table(scale, (lines.relation(at) for lines, at in own))
    yield Long.of("sets", relations, "marks.csv", _MOST_BOUNDARIES)
    if saved := saved_boundaries(scale):
        others = scale.boundaries.drop(index=[at for x in saved for at in x.marks.index])
        if len(others):
            table = equivalent_table(others)
            rows = Long.of("marks", table, "boundaries.csv", _MOST_BOUNDARIES)
            yield Fold("The same marks, carried to the other sets", [rows])
    elif len(scale.boundaries):
        yield Paragraph(
            "Work with each mark below is as good as work with its equivalent. These marks are "
            "only examples from the sample, since cjlink has not been told your grade boundaries."
        )
        table = equivalent_table(scale.boundaries, "lowest sampled in")
        yield Long.of("marks", table, "boundaries.csv", _MOST_BOUNDARIES)
    if _has_sets_to_compare(scale):
        said = "`cjlink equivalent` carries a boundary, or any other mark, from one set to another."
        yield Paragraph(said, "aside")


def relation_table(scale: ScaleState, relations: Iterable[Relation]) -> Table:
    found, heading = list(relations), scale.options.covariate
    words = {
        "set": [x.set_id for x in found],
        "part": [x.part for x in found] if scale.n_parts > 1 else None,
        "relation": [
            ("straight" if x.straight else "curved") if x.predicts else "too weak" for x in found
        ],
    }
    figures = {
        f"{heading} sampled": [f"{x.lowest:g} to {x.highest:g}" for x in found],
        f"{scale.display.units} for each": [
            MISSING if math.isnan(x.slope) else f"{x.slope:.3g}" for x in found
        ],
        "correlation": [number(x.correlation, 2) for x in found],
    }
    return table_of(words, figures)


def equivalent_table(marks: pd.DataFrame, of_grades: str = "begins") -> Table:
    mean, ends = equivalent_figures(marks)
    words = {
        "from": marks["from_set"],
        "to": marks["to_set"],
        "part": marks["part"] if marks["part"].nunique() > 1 else None,
        of_grades: marks.get("begins"),
        "flags": map(flag_text, marks["flags"]),
    }
    given = map("{:g}".format, marks["from_mark"])
    rising = list(marks.sort_values("from_mark", kind="stable").get("begins", ()))
    figures = {"mark": given, "equivalent": mean, "95% interval": ends}
    return table_of(words, figures, {of_grades: rising})
