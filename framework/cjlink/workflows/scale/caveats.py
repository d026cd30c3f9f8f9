"""What a scale's intervals hold for, and which of its figures should not be trusted."""

from collections.abc import Iterable, Iterator

import numpy as np

from cjlink.errors import listed, some
from cjlink.evidence.row_forms import of_kinds
from cjlink.kernel.registry import registry
from cjlink.model.scale_model import repeat_weight
from cjlink.report.blocks import Paragraph
from cjlink.report.text import counted, number, percent
from cjlink.workflows.scale import order, tables
from cjlink.workflows.scale.clusters import NOT_ASKED, ONE_LEVEL
from cjlink.workflows.scale.consistency import NEVER_ERRS, never_errs
from cjlink.workflows.scale.equivalent import NO_EQUIVALENT, NOT_STRAIGHT, OUTSIDE
from cjlink.workflows.scale.inputs import JUDGE
from cjlink.workflows.scale.keys import scale_section
from cjlink.workflows.scale.state import ScaleState

FLAG_WORDS = {
    tables.WON_ALL: "won all",
    tables.LOST_ALL: "lost all",
    tables.SELF_CHECK: "rough interval",
    tables.ONE_SIDED: "one-sided",
    tables.THIN_SET: "thin set",
    tables.INVALID: "invalid",
    tables.NOT_LINKED: "not linked",
    tables.NOT_JUDGED: "not judged",
    OUTSIDE: "outside the sample",
    NOT_STRAIGHT: "curved",
    NO_EQUIVALENT: "no equivalent",
}
_MANY_LAPSES = 0.25
_ONLY_THE_PRIOR = "The judgements set no limit on how far apart such sets lie."


def flag_text(flags: Iterable[str]) -> str:
    return ", ".join(FLAG_WORDS[flag] for flag in flags)


def scope_blocks(scale: ScaleState) -> Iterator[Paragraph]:
    """Parts that are alike in a respect share its sentence."""
    parts: dict[str, list[str]] = {}
    valid = [each for each in scale.by_part if each.fit]
    for each in valid:
        for sentence in (*_judge_scope(scale, each), *_cluster_scope(each)):
            parts.setdefault(sentence, []).append(str(each.part.number))
    for sentence, numbers in parts.items():
        yield Paragraph(_where(numbers, len(valid)) + sentence)
    if len(valid) == 1 or len(scale.differences):
        yield from _owed_to_judges(scale)


def _where(numbers: list[str], of: int) -> str:
    return f"Part{'s' * (len(numbers) > 1)} {_few(numbers)}: " * (len(numbers) < of)


def _few(names: list[str]) -> str:
    return listed(names if len(names) <= 8 else [*names[:7], f"{len(names) - 7:,} more"])


def _judge_scope(scale: ScaleState, each: tables.PartTables) -> Iterator[str]:
    part, constants = each.part, each.fit and each.fit.constants
    if len(part.judges) == 1:
        whose = (
            "There is one judge" if part.judges[0] else "No judges are named, so they count as one"
        )
        yield f"{whose}. The intervals hold for that judge only, and another might differ."
    elif any(cluster.name == JUDGE for cluster in part.used_clusters):
        yield (
            "The intervals hold for judges like these. The judge is a cluster: each has a view of "
            "each item, which counts once however often that judge saw it."
        )
    elif len(part.sets) == 1 or (constants and constants.taste_sd):
        yield "The intervals hold for judges like these."
    else:
        yield "The intervals hold for these judges only, since the contract leaves out taste."


def _cluster_scope(each: tables.PartTables) -> Iterator[str]:
    for cluster in each.part.clusters:
        name = cluster.name
        values = "judges" if name == JUDGE else f"values of {name!r}"
        values = f"{name}s" if name in ("prompt", "instruction", "scene") else values
        values = "questions" if name == "question_id" else values
        if not cluster.left_out and name != JUDGE:
            yield (
                f"The intervals hold for {values} like these, since {name!r} is a cluster: an item "
                "may do better in one than in another. --cluster none gives intervals for these "
                f"{values} only."
            )
        elif cluster.left_out in (NOT_ASKED, ONE_LEVEL):
            why = (
                "there is only one" if cluster.left_out == ONE_LEVEL else "they are no cluster here"
            )
            yield f"The intervals hold for these {values} only, since {why}."
        elif cluster.left_out:
            yield f"The column {name!r} is not a cluster, since {cluster.left_out}."


def _owed_to_judges(scale: ScaleState) -> Iterator[Paragraph]:
    shares, what = scale.differences["from_judges"].dropna(), "a difference between sets"
    share = shares.median() if len(shares) else scale.parts[0].get("items_from_judges", np.nan)
    if share >= 0.01:
        narrower = percent(1 - np.sqrt(1 - share))
        yield Paragraph(
            f"For {what if len(shares) else 'an item'}, typically {percent(share)} of the "
            f"variance is owed to judges differing: without that, the interval would be {narrower} "
            "narrower. More judges reduce that part, and more work by the same judges hardly does."
        )


def warning_blocks(scale: ScaleState) -> Iterator[Paragraph]:
    sets, plugin = scale.sets, registry().plugins.get(scale.stamp.plugin)
    rough = "The posterior is far from the bell shape that the intervals assume, so they are rough."
    for flag, what, why in (
        (tables.WON_ALL, "Won every judgement against other sets", _ONLY_THE_PRIOR),
        (tables.LOST_ALL, "Lost every judgement against other sets", _ONLY_THE_PRIOR),
        (tables.SELF_CHECK, "Failed the self-check", f"{rough} {getattr(plugin, 'advice', '')}"),
    ):
        if names := [
            x for x, flags in zip(sets["set_id"], sets["flags"], strict=True) if flag in flags
        ]:
            yield Paragraph(f"{what}: {some(names)}. {why}".strip(), "warning")
    if one_sided := sum(tables.ONE_SIDED in flags for flags in scale.differences["flags"]):
        said = f"One-sided: {counted(one_sided, 'difference')}, with no chain of wins both ways."
        yield Paragraph(f"{said} Judge more pairs of items that are closely matched.", "warning")
    placed = sets["set_id"][sets["part"].notna() & (sets["set_id"] != "")]
    if len(split := placed[placed.duplicated()].unique()):
        yield Paragraph(
            f"Split between parts: {some(split)}. Some of such a set's items met only each other, "
            "as a class that was judged apart does, so nothing places them against the rest.",
            "warning",
        )
    parts = [each.part for each in scale.fits if each.found]
    for said, which in (
        (NEVER_ERRS, [x for x in parts if never_errs(x.rows.a, x.rows.b, x.rows.score)]),
        (order.BY_IDS, [x for x in parts if x.follows_ids]),
        (order.LOPSIDED, [x for x in parts if (x.rows.lopsided >= 0).any()]),
    ):
        if which:
            yield Paragraph(_where([str(x.number) for x in which], len(parts)) + said, "warning")
    if (lapses := max(np.nan_to_num(x["epsilon"]) for x in scale.parts)) > _MANY_LAPSES:
        yield Paragraph(
            f"As many as {percent(lapses)} of the judgements look random. The scale discounts "
            "them, so its gaps are wider than the wins suggest. Check the judges, if they are "
            "named, and go by the order and the win chance.",
            "warning",
        )
    rows = scale.input.evidence.rows
    if scale.choices.top_response is None and len(graded := rows[of_kinds(rows, "graded")[0]]):
        tops = listed(f"{top:g}" for top in graded.groupby("file")["y_A"].max().unique())
        yield Paragraph(
            f"The responses were taken to run from 0 to {tops}, the highest given, with no "
            "preference halfway. If a judge could have given a higher one, add --top-response.",
            "warning",
        )
    if idle := int((scale.items["judgements"] == 0).sum()):
        yield Paragraph(
            f"Listed but never judged, and so not placed: {counted(idle, 'item')}.", "warning"
        )


def panel_blocks(scale: ScaleState) -> Iterator[Paragraph]:
    """What the model found of the judging as a whole, where there is one part to tell of."""
    if len(scale.fits) > 1 or not (facts := scale.parts[0])["valid"]:
        return
    display, rows, said = scale.display, scale.fits[0].part.rows, []
    graded = of_kinds(scale.input.evidence.rows, "graded")[0]
    prior = scale_section(scale.contract).priors.epsilon
    if facts["epsilon_sd"] < prior.sd / 2:  # Otherwise it is mostly the prior that speaks.
        said.append(f"About {percent(facts['epsilon'], 1)} of the judgements look random.")
    if not np.isnan(bias := facts["side_bias"]):
        side, size = "first" if bias > 0 else "second", display.number(abs(bias))
        said.append(f"Being shown {side} is worth {size} {display.units}, which is allowed for.")
    if not graded.any() and (ties := rows.count[rows.margin == 0].sum()):
        said.append(f"Ties, {percent(ties / rows.count.sum(), 1)} in all, count as evidence.")
    if not np.isnan(rho := facts["rho"]):
        sizes = rows.repeats
        worth = float(sizes @ repeat_weight(sizes, rho))
        if worth < 0.99 * sizes.sum():
            said.append(
                "Repeats of a pair agree more than fresh judgements would, so the "
                f"{sizes.sum():,.0f} judgements weigh as {number(worth, 0)}."
            )
    if said:
        yield Paragraph(" ".join(said))
