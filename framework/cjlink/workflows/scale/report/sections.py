"""A scale's sections, for the terminal and the page."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.evidence.sets import as_items
from cjlink.report.blocks import MOST_ITEMS, Long, OnPage, Paragraph, Part, Table, Technical
from cjlink.report.provenance import stamped_report
from cjlink.report.samplers import sampler_parts
from cjlink.report.sections import Report, Section, after_finding
from cjlink.report.text import MISSING, counted, interval, number, percent, percent_interval
from cjlink.workflows.lineage import Conclusion
from cjlink.workflows.reading import judging_text, reading_blocks, soft_judgements, soft_text
from cjlink.workflows.scale.anchoring.footing import footing_of
from cjlink.workflows.scale.anchoring.report import anchor_section, anchored_answer
from cjlink.workflows.scale.anchoring.results import laid_to_rest
from cjlink.workflows.scale.findings import scale_steps
from cjlink.workflows.scale.options import Adjustment
from cjlink.workflows.scale.report import baseline, traits
from cjlink.workflows.scale.report.answer import answer_parts, higher_first
from cjlink.workflows.scale.report.boundaries import boundary_section, boundary_title
from cjlink.workflows.scale.report.circles import circle_section
from cjlink.workflows.scale.report.judges import judge_section
from cjlink.workflows.scale.report.layout import estimate_columns, table_of
from cjlink.workflows.scale.report.methods import scale_methods
from cjlink.workflows.scale.report.reliability import reliability_sections
from cjlink.workflows.scale.report.scope import scope_section
from cjlink.workflows.scale.selectors import NO_SETS
from cjlink.workflows.scale.sharing.report import sharing_answer, sharing_sections
from cjlink.workflows.scale.sharing.results import judged_elsewhere
from cjlink.workflows.scale.state import ScaleState
from cjlink.workflows.scale.tables import UNADJUSTED
from cjlink.workflows.scale.warnings import flag_text

_BRIEF_FROM = 3000  # Items.
_MOST_PLOTS, _ENDS_ON_PAGE = 8, 50
_MOST_OPEN_DIFFERENCES = 28  # Those of eight sets. More would fill page after printed page.


def scale_report(scale: ScaleState) -> Report:
    title = "One scale for the sets" if has_sets(scale) else "The items, ranked"
    title = boundary_title(scale) or title
    steps, methods = scale_steps(scale), partial(scale_methods, scale)
    return stamped_report(
        "Scale", title, scale_sections(scale), scale.contract, steps, scale.stamp.digests, methods
    )


def scale_sections(scale: ScaleState) -> Iterator[Section]:
    answer, boundaries = list(answer_parts(scale)), list(boundary_section(scale))
    # How the samples compare says nothing of the boundaries, so it does not stand before them.
    told = after_finding(answer) if boundaries and has_sets(scale) else len(answer)
    lead = [
        *answer[:told],
        *baseline.baseline_answer(scale),
        *anchored_answer(scale),
        *sharing_answer(scale),
        *traits.adjustment_answer(scale),
        *traits.blank_notes(scale),
        *_of_one_set(scale),
    ]
    yield Section("", lead)
    yield from boundaries
    if scale.n_parts > 1:
        yield Section("The parts", [Long.of("parts", _part_table(scale))])
    if any(each.found for each in scale.fits):
        if baseline.baseline_tables(scale):
            yield _win_rate_section(scale)
        if has_sets(scale):
            yield _set_section(scale, answer[told:])
        yield from anchor_section(scale)
        if scale.options.by:
            yield traits.group_section(scale)
        if scale.options.covariate:
            yield traits.mark_section(scale)
        yield from circle_section(scale)
        yield _item_section(scale)
        yield from sharing_sections(scale)
        yield judge_section(scale)
        yield from reliability_sections(scale)
        yield scope_section(scale)
    yield Section("The evidence", _evidence_parts(scale))
    yield Section("The sampler", [Technical([OnPage(partial(_sampler_parts, scale))])])


def _of_one_set(scale: ScaleState) -> Iterator[Paragraph]:
    """The table of items has other columns, and one of those may have been meant for its sets."""
    if len(scale.input.item_columns.columns) and not scale.placed_items["set_id"].any():
        yield Paragraph(f"All the items were taken as one set. {NO_SETS}", "aside")


def has_sets(scale: ScaleState) -> bool:
    return any(each.found and each.part.compares_sets for each in scale.fits)


def _part_table(scale: ScaleState) -> Table:
    parts, leaders = pd.DataFrame(scale.parts), scale.items[scale.items["rank"] == 1]
    sets = scale.sets.groupby("part")["set_id"].agg(["first", "size"]).reindex(parts["part"])
    names = [
        name + (f" and {size - 1:,} more" if size > 1 else "") for name, size in sets.to_numpy()
    ]
    first = leaders.groupby("part")["item_id"].first().reindex(parts["part"]).fillna(MISSING)
    figures = {name: [f"{n:,}" for n in parts[name]] for name in ("items", "judgements")}
    figures["reliability"] = [number(value, 2) for value in parts["reliability"]]
    return table_of({"part": parts["part"], "sets": names, "first item": first}, figures)


def _win_rate_section(scale: ScaleState) -> Section:
    rated = baseline.rated_items(scale)
    up_to = partial(_all_or_ends, scale, "items", rated, baseline.win_rate_table)
    parts: list[Part] = [Long("win rates", up_to), baseline.win_rate_note(scale)]
    return Section("Win rates", parts)


def _set_section(scale: ScaleState, opening: list[Paragraph]) -> Section:
    def plots() -> list[Part]:
        from cjlink.workflows.scale.report.plots import set_plots

        parts = [x.part.number for x in scale.fits if x.found and x.part.compares_sets]
        return [plot for number in parts[:_MOST_PLOTS] for plot in set_plots(scale, number)]

    sets = scale.sets.sort_values(["part", "mean"], ascending=[True, False], kind="stable")
    spread = "true locations, which is more than that of their estimates"
    if any(each.found and not each.found.fit.is_posterior for each in scale.fits):
        spread = "estimates, which includes their error"
    key = Paragraph(
        f"A set's spread is the SD of its items' {spread}. The win chance is how often a random "
        "item of the one set would be chosen over a random item of the other, with a tie as half.",
        "aside",
    )
    differences = Long.of("differences", _difference_table(scale), "differences.csv")
    parts: list[Part] = [
        *opening,
        OnPage(plots),
        Long("sets", partial(_all_or_ends, scale, "sets", sets, _set_table)),
        evolve(differences, is_shut=len(scale.differences) > _MOST_OPEN_DIFFERENCES),
        OnPage(lambda: [key]),
    ]
    return Section("The sets", parts)


def _item_section(scale: ScaleState) -> Section:
    def plots() -> Iterator[Part]:
        from cjlink.workflows.scale.report.plots import distribution_plots, item_plots
        from cjlink.workflows.scale.report.trait_plots import adjustment_plots

        parts = [each.part.number for each in scale.fits if each.found]
        for part in parts[:_MOST_PLOTS]:
            yield from item_plots(scale, part)
        yield from distribution_plots(scale)
        yield from adjustment_plots(scale)

    def up_to(most: int) -> list[Paragraph | Table]:
        items = scale.items
        if len(items) > most:
            items = items[items["rank"].notna()]
        return _all_or_ends(scale, "items", items, _item_table, most)

    return Section(
        "The items", [OnPage(plots), Long("items", up_to, MOST_ITEMS), _unit_note(scale)]
    )


def _all_or_ends(
    scale: ScaleState,
    what: str,
    rows: pd.DataFrame,
    as_table: Callable[[ScaleState, pd.DataFrame], Table],
    most: int,
) -> list[Paragraph | Table]:
    """All the rows, in order, or else the ends of the first part's, with a note that says so."""
    if len(rows) <= most:
        return [as_table(scale, rows)]
    if most >= 2 * _ENDS_ON_PAGE:
        top = bottom = _ENDS_ON_PAGE
    else:
        top, bottom = (10, 5) if len(scale.placed_items) < _BRIEF_FROM else (3, 3)
    part = rows["part"].iloc[0]
    shown, which = rows[(rows["part"] == part) & rows["mean"].notna()], f"the {what}"
    if len(shown) > most:
        shown = pd.concat([shown[:top], shown[-bottom:]])
        which = f"the first {top:,} and the last {bottom:,}"
    if scale.n_parts > 1:
        which += f" of part {part}"
    where = f"{what}.csv" if scale.folder else "--out or --json"
    note = Paragraph(f"These are {which}. For all {len(rows):,}, see {where}.", "aside")
    return [as_table(scale, shown), note]


def _set_table(scale: ScaleState, sets: pd.DataFrame) -> Table:
    figures = estimate_columns(scale, sets, "mean") | {
        "spread": map(scale.display.number, sets["spread"])
    }
    figures["unadjusted"] = (
        map(scale.display.number, sets[UNADJUSTED]) if UNADJUSTED in sets else None
    )
    figures["reliability"] = [number(value, 2) for value in sets["reliability"]]
    words = {"set": sets["set_id"], "flags": map(flag_text, sets["flags"])}
    return table_of(words, figures | {"items": map("{:,}".format, sets["items"])})


def _difference_table(scale: ScaleState) -> Table:
    """From the widest down."""
    pairs = higher_first(scale.differences)
    pairs = pairs.sort_values(["part", "mean"], ascending=[True, False], kind="stable")
    words = {
        scale.wording.word: pairs["first"],
        "than": pairs["second"],
        "flags": map(flag_text, pairs["flags"]),
    }
    figures = estimate_columns(scale, pairs, "by") | {
        "win chance": map(percent, pairs["win_chance"]),
        "its interval": map(percent_interval, pairs["win_chance_lower"], pairs["win_chance_upper"]),
    }
    return table_of(words, figures)


def _item_table(scale: ScaleState, items: pd.DataFrame) -> Table:
    ranks = items[["rank", "rank_lower", "rank_upper"]].to_numpy(float, na_value=float("nan"))
    words = {
        "rank": [number(rank, 0) for rank in ranks[:, 0]],
        "item": items["item_id"],
        "set": items["set_id"],
        "flags": map(flag_text, items["flags"]),
    }
    ranges: dict[str, Any] = {
        "rank range": [interval(low, high, 0) for _, low, high in ranks],
        "judged": map("{:,}".format, items["judgements"]),
    }
    if UNADJUSTED in items:
        plain = items["unadjusted_rank"].to_numpy(float, na_value=float("nan"))
        ranges["unadjusted"] = map(scale.display.number, items[UNADJUSTED])
        ranges["its rank"] = [number(rank, 0) for rank in plain]
    table = table_of(words, estimate_columns(scale, items, "estimate") | ranges)
    return evolve(table, items=as_items(items))


def _unit_note(scale: ScaleState) -> Paragraph:
    display, origin = scale.display, scale.options.origin
    whose = "all the items" if scale.n_parts == 1 else "a part's items"
    if origin is not None:
        whose = f"the items of {origin}"
        if scale.n_parts > 1:
            whose += " (in another part, its own items)"
    if footing := footing_of(scale.input):
        whose = "the given scores" if footing.rounds.scores else "the items that were scaled first"
        whose = whose if origin is None else f"the first items of {origin}"
    tables = baseline.baseline_tables(scale)
    zero = (
        baseline.baseline_id(scale)
        if tables and tables.baseline and tables.baseline.is_origin
        else None
    )
    elsewhere = " In another part, that is the mean of its items." if scale.n_parts > 1 else ""
    if own := display.own_scale:
        said = (
            f"The scale is set so that {whose} have a mean of {own[0]:g} and an SD of {own[1]:g}."
        )
        if footing and footing.rounds.scores:
            mean, sd = map(display.number, own)
            said = f"On this scale {whose} have a mean of {mean} and an SD of {sd}."
        if zero:
            said = f"The scale is set so that {whose} have an SD of {own[1]:g}, "
            said += f"and {zero} is at {own[0]:g}.{elsewhere}"
    else:
        line = display.line(np.zeros(0))
        said = f"Figures are in {display.units}, and the mean of {whose} is {line.shift:g}."
        if zero:
            said = f"Figures are in {display.units}, and {zero} is at {line.shift:g}.{elsewhere}"
        if scale.in_observable_unit:
            said += (
                f" An item that leads by {line.factor:.0f} wins about 73% of its pairs, with a tie "
                "as half, and apart from any advantage of being first."
            )
        else:
            said += (
                f" An item that leads by {line.factor:.0f} wins about 73% of its pairs in one "
                "judge's view, ties and lapses aside."
            )
    return Paragraph(
        f"{said} An item's true rank lies in its rank range with 95% probability.", "aside"
    )


def _evidence_parts(scale: ScaleState) -> Iterator[Part]:
    evidence, rows = scale.input.evidence, scale.rows
    yield from reading_blocks(evidence.reading)
    if soft := soft_judgements(evidence.rows):
        yield Paragraph(soft_text(soft))
    judging = judging_text(rows["judgements"], rows.get("rankings", 0))
    judged = (scale.are_judged | judged_elsewhere(scale)) & ~laid_to_rest(scale)
    used = f"{judging} of {counted(int(judged.sum()), 'item')}"
    if len(scale.updates) > 1:
        yield from (Paragraph("These are the folder's fits so far."), _history(scale))
    said = f"Fitted to {used} by {scale.stamp.plugin}, under {scale.contract.stamp}."
    yield Technical([Paragraph(said)])


def _history(scale: ScaleState) -> Table:
    """Each fit of the folder, with the first difference between sets that the latest one has."""
    history = scale.updates
    words = {
        "fit": range(1, len(history) + 1),
        "by": [_as_typed(update.options) for update in history],
    }
    figures = {
        "judgements": [f"{update.judgements:,}" for update in history],
        "items": [f"{update.items:,}" for update in history],
    }
    if latest := next((x for x in history[-1].conclusions if " − " in x.name), None):
        sign = -1 if latest.estimate < 0 else 1
        factor = sign * scale.by_fit[0].line.factor
        found = [
            next((x for x in each.conclusions if x.name == latest.name), None) for each in history
        ]
        heading = " − ".join(latest.name.split(" − ")[::sign])
        figures[heading] = [_restated(scale, x, factor) if x else MISSING for x in found]
    return table_of(words, figures)


def _as_typed(options: dict[str, Any]) -> str:
    """The method, and the options that shaped the model."""
    flags = [f"--cluster {name}" for name in options["clusters"]]
    flags += [f"--{x} {options[x]}" for x in ("by", "covariate", "nested") if options[x]]
    flags += [f"--adjust {Adjustment(**each)}" for each in options["adjust"]]
    if options.get("each"):
        flags.append(f"--each {options['each']}")
    if options.get("proxy_judges"):  # A page names no judge unasked.
        flags.append("--proxy-judge")
    return " ".join([options["method"], *flags])


def _restated(scale: ScaleState, found: Conclusion, factor: float) -> str:
    ends = sorted([factor * found.lower, factor * found.upper])
    return f"{scale.display.number(factor * found.estimate)} ({scale.display.interval(*ends)})"


def _sampler_parts(scale: ScaleState) -> Iterator[Part]:
    audits = [(f"part {x.part.number}", x.diagnostics.get("audit_gate")) for x in scale.fits]
    if audited := [(name, audit) for name, audit in audits if audit]:
        yield from sampler_parts(audited)
