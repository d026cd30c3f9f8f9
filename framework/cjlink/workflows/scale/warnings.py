"""A scale's warnings. They follow from its fit, and are stored with it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from cjlink.errors import listed, some
from cjlink.evidence.rankings import count_judgements
from cjlink.evidence.row_forms import of_kinds
from cjlink.evidence.strengths import are_centred
from cjlink.kernel.registry import registry
from cjlink.model import Caveat, Note, Scaler
from cjlink.model.columns import factorize
from cjlink.model.evidence import CLUSTER
from cjlink.model.modeller import JUDGE
from cjlink.model.personal import Personal
from cjlink.model.questions import (
    HANDFUL,
    LOST_ALL,
    ONE_SIDED,
    PICKED_ANCHORS,
    RESTS_ON_PRIOR,
    SELF_CHECK,
    THIN_SET,
    WON_ALL,
)
from cjlink.report.text import counted, percent
from cjlink.store.later import Later
from cjlink.workflows.judges.report import JUDGES_AGREE, judge_warnings
from cjlink.workflows.reading import reading_warnings
from cjlink.workflows.scale.anchoring.results import anchor_warnings
from cjlink.workflows.scale.inputs import cluster_column
from cjlink.workflows.scale.keys import scale_section, term_keys
from cjlink.workflows.scale.marks import NO_EQUIVALENT, NOT_STRAIGHT, OUTSIDE, mark_lines
from cjlink.workflows.scale.options import NONE
from cjlink.workflows.scale.sharing.results import judged_elsewhere, sharing_warnings
from cjlink.workflows.scale.state import ScaleState
from cjlink.workflows.scale.tables import INVALID, NOT_JUDGED, NOT_LINKED
from cjlink.workflows.scale.traits import values_of

_FLAG_WORDS = {
    WON_ALL: "won all",
    LOST_ALL: "lost all",
    SELF_CHECK: "rough interval",
    ONE_SIDED: "one-sided",
    THIN_SET: "thin set",
    RESTS_ON_PRIOR: "rests on the prior",
    INVALID: "invalid",
    NOT_LINKED: "not linked",
    NOT_JUDGED: "not judged",
    OUTSIDE: "outside the sample",
    NOT_STRAIGHT: "curved",
    NO_EQUIVALENT: "no equivalent",
}
_OF_MARKS = {
    OUTSIDE: "A mark is outside the sample if it, or its equivalent, lies beyond the marks of the "
    "judged work. Its figure then assumes that the line goes on, which nothing here can check.",
    NOT_STRAIGHT: "The relation between mark and quality is not straight in at least one of the "
    "sets, so the equivalents follow its curve. They are least sure where it is flat. Look at the "
    "page's chart, and judge more work near any boundary whose interval is too wide.",
    NO_EQUIVALENT: "Where there is no equivalent, the marks say too little of quality to give one.",
}
_ONLY_THE_PRIOR = "The judgements set no limit on how far apart such sets lie."


def flag_text(flags: Iterable[str]) -> str:
    return ", ".join(_FLAG_WORDS.get(flag, flag.replace("_", " ")) for flag in flags)


def in_parts(numbers: Sequence[int], of: int) -> str:
    """What opens a sentence that holds for these parts, unless they are all."""
    if len(numbers) == of:
        return ""
    names = [str(number) for number in numbers]
    if len(names) > 8:
        names = [*names[:7], f"{len(names) - 7:,} more"]
    return f"{'Part' if len(numbers) == 1 else 'Parts'} {listed(names)}: "


def scale_warnings(scale: ScaleState) -> Iterator[Caveat]:
    """Those of the fit, and those of how it was last read."""
    yield from scale.caveats
    yield from reading_warnings(scale.input.evidence.reading)


def scale_checks(scale: ScaleState) -> Iterator[str]:
    found = [each.found for each in scale.fits if each.found]
    if any(each.fit_check for each in found):
        yield "the scores match the wins between groups of items"
    if len(scale.checked_judges) > 1:
        yield JUDGES_AGREE
    if any(each.fit.items_from_prior is not None for each in found):
        yield "each figure has enough judging behind it"
    if scale.anchoring:
        yield "each anchor agrees with its published score"
    yield "the judgements can show how far apart the items are"


def found_warnings(scale: ScaleState) -> Sequence[Caveat]:
    """They cost more than a small fit, so they wait to be read, when its plugin may be gone."""
    return Later(partial(_found_warnings, scale, registry().plugins.get(scale.stamp.plugin)))


def _found_warnings(scale: ScaleState, plugin: object) -> tuple[Caveat, ...]:
    return (
        *_of_invalid_parts(scale),
        *anchor_warnings(scale),
        *sharing_warnings(scale),
        *_of_sets(scale, plugin),
        *_of_priors(scale),
        *_of_misfits(scale),
        *_of_terms(scale, plugin),
        *_of_decisions(scale),
        *_of_outcomes(scale),
        *_of_absent_columns(scale),
        *_of_traits(scale),
        *_of_boundaries(scale),
        *judge_warnings(scale.checked_judges, of_the_fit=True, unnamed=scale.unnamed_judges),
    )


def _of_invalid_parts(scale: ScaleState) -> Iterator[Caveat]:
    for fitted in (each for each in scale.fits if not each.found):
        numbers = fitted.part.numbers
        said = f"{in_parts(numbers, scale.n_parts)}The fit is invalid, so it gives no figures."
        yield Caveat("invalid_fit", f"{said} {fitted.failure_message}", {"parts": numbers})


def _having(table: pd.DataFrame, flag: str) -> pd.DataFrame:
    return table[np.array([flag in flags for flags in table["flags"]], bool)]


def _of_sets(scale: ScaleState, plugin: object) -> Iterator[Caveat]:
    sets = scale.sets
    rough = "The posterior is far from the bell shape that the intervals assume, so they are rough."
    for flag, what, why in (
        (WON_ALL, "Won every judgement against other sets", _ONLY_THE_PRIOR),
        (LOST_ALL, "Lost every judgement against other sets", _ONLY_THE_PRIOR),
        (SELF_CHECK, "Failed the self-check", f"{rough} {getattr(plugin, 'advice', '')}"),
    ):
        if names := list(_having(sets, flag)["set_id"]):
            yield Caveat(flag, f"{what}: {some(names)}. {why}".strip(), {"sets": names})

    few = _having(sets, HANDFUL)
    if len(few):
        sizes = [f"{name} ({size:,})" for name, size in few[["set_id", "items"]].to_numpy()]
        yield Caveat(
            HANDFUL,
            f"Only a handful of items were judged in {listed(sizes[:8])}. The figures are about "
            "those few, which may be unlike the rest of their set. If they are anchors from an "
            "earlier scale, give its folder, or a table of all its scores, as --anchors, which "
            "compares the whole sets.",
            {"sets": few["set_id"]},
        )
    one_sided = _having(scale.differences, ONE_SIDED)
    if len(one_sided):
        yield Caveat(
            ONE_SIDED,
            f"One-sided: {counted(len(one_sided), 'difference')}, with no chain of wins both ways. "
            "Judge more pairs of items that are closely matched.",
            {"sets": dict.fromkeys([*one_sided["first"], *one_sided["second"]])},
        )
    picked = _having(scale.differences, PICKED_ANCHORS)
    if len(picked):
        yield Caveat(
            PICKED_ANCHORS,
            f"Picked anchors: {counted(len(picked), 'difference')} between sets that met only "
            "through a few of the best, or worst, of one. If those were picked by these same "
            "judgements, that is allowed for. If they were picked by marks, the figures are "
            "biased: give the marks with --covariate, or link by work from across the range.",
            {"sets": dict.fromkeys([*picked["first"], *picked["second"]])},
        )
    placed = sets["set_id"][sets["part"].notna() & (sets["set_id"] != "")]
    if split := list(placed[placed.duplicated()].unique()):
        yield Caveat(
            "split_between_parts",
            f"Split between parts: {some(split)}. Some of such a set's items met only each other, "
            "as a class that was judged apart does, so nothing places them against the rest.",
            {"sets": split},
        )


def _of_priors(scale: ScaleState) -> Iterator[Caveat]:
    items, pairs = (_having(x, RESTS_ON_PRIOR) for x in (scale.placed_items, scale.differences))
    sets = _having(scale.sets, RESTS_ON_PRIOR)
    what = [
        counted(len(table), name)
        for table, name in ((pairs, "difference"), (sets, "set"), (items, "item"))
        if len(table)
    ]
    if what:
        yield Caveat(
            RESTS_ON_PRIOR,
            f"The judgements say too little of {listed(what)}, whose figures rest mostly on the "
            "prior and are flagged. Judge more pairs between the sets or circles that hardly met.",
            {
                "sets": dict.fromkeys([*pairs["first"], *pairs["second"], *sets["set_id"]]),
                "items": items["item_id"],
            },
        )


def _of_misfits(scale: ScaleState) -> Iterator[Caveat]:
    for tables in scale.by_fit:
        check = tables.fitted.found.fit_check if tables.fitted.found else None
        if check is None or not (check.misfits.any() or check.misfit_in_all):
            continue
        misfits = np.flatnonzero(check.misfits)
        if len(misfits):
            worst = misfits[np.abs(check.won - check.expected)[misfits].argmax()]
            winner, loser = (tables.level_name(x[worst]) for x in (check.higher, check.lower))
            concerned, quoted = misfits, np.array([worst])
        else:
            winner, loser = "The sets that it places higher", "the lower"
            concerned = quoted = np.arange(len(check.won))
        size, won, due = (x[quoted].sum() for x in (check.judgements, check.won, check.expected))
        said = (
            f"{in_parts(tables.part.numbers, scale.n_parts)}The scale does not fit the judgements. "
            f"{winner} won {percent(won / size)} of {size:,.0f} against {loser}, where it expects "
            f"{percent(due / size)}."
        )
        if len(misfits) > 1:
            said += f" So too for {counted(len(misfits) - 1, 'other pair')}."
        said += " No one order of the sets may suit all the judgements, so compare those directly."
        ends = np.r_[check.higher[concerned], check.lower[concerned]]
        sets = dict.fromkeys(tables.part.sets[each] for each in tables.part.set_of[ends])
        yield Caveat("misfit", said, {"sets": sets, "parts": [tables.part.number]})


def _of_terms(scale: ScaleState, plugin: object) -> Iterator[Caveat]:
    """A plugin that declares no terms may have any."""
    if not (isinstance(plugin, Scaler) and plugin.terms):
        return
    known, _ = term_keys(list(plugin.terms))
    asked = scale_section(scale.contract).terms
    if lacking := [name for name, is_on in asked.items() if is_on and name not in known]:
        said = f"Switched on, but not fitted, since {plugin.key} has no such term: {some(lacking)}."
        yield Caveat("term_not_fitted", said, {"terms": lacking})


def _of_decisions(scale: ScaleState) -> Iterator[Caveat]:
    """Parts that are alike in a respect share its warning."""
    valid = [each.part for each in scale.fits if each.found]
    parts: dict[Note, list[int]] = {}
    for part in valid:
        for note in (each for each in part.decisions if each.warning):
            parts.setdefault(note, []).extend(part.numbers)
    for note, numbers in parts.items():
        yield Caveat(
            note.code,
            in_parts(numbers, sum(len(x.numbers) for x in valid)) + note.text,
            {"parts": numbers},
        )


def _of_outcomes(scale: ScaleState) -> Iterator[Caveat]:
    many = scale_section(scale.contract).warnings.many_lapses
    if lapsing := [part for part in scale.parts if part["epsilon"] > many]:
        yield Caveat(
            "many_lapses",
            f"As many as {percent(max(part['epsilon'] for part in lapsing))} of the judgements "
            "look random, so the size of a gap is a poor guide to how often it is won. Check the "
            "judges, if they are named, and go by the order and the win chance.",
            {"parts": [part["part"] for part in lapsing]},
        )
    rows = scale.input.evidence.rows
    graded = rows[of_kinds(rows, "graded")[0] & ~are_centred(rows)]
    if scale.options.top_response is None and len(graded):
        tops = graded.groupby("file")["y_A"].max()
        yield Caveat(
            "top_response_assumed",
            f"The responses were taken to run from 0 to {listed(f'{x:g}' for x in tops.unique())}, "
            "the highest given, with no preference halfway. If a judge could have given a higher "
            "one, add --top-response.",
            {"files": tops.index},
        )
    items = scale.placed_items
    if idle := list(items["item_id"][~scale.are_judged & ~judged_elsewhere(scale)]):
        said = f"Listed but never judged, and so not placed: {counted(len(idle), 'item')}."
        yield Caveat(NOT_JUDGED, said, {"items": idle})


def _of_absent_columns(scale: ScaleState) -> Iterator[Caveat]:
    """A column that some tables have, and of which others have nothing."""
    evidence, asked = scale.input.evidence, scale.options.clusters
    rows = evidence.rows
    # Tables may share a name, as DataFrames do, but each numbers its rows from the start.
    file, _ = factorize(rows["file"])
    starts_a_table = (np.diff(file) != 0) | (np.diff(rows["row"].to_numpy()) < 0)
    if not starts_a_table.any():
        return
    table = np.r_[False, starts_a_table].cumsum()
    further = evidence.further
    columns = {JUDGE: rows["judge"]}
    for name in further.columns:
        is_used = NONE not in asked or name in map(cluster_column, asked)
        if name.startswith(CLUSTER) and is_used:
            columns[name.removeprefix(CLUSTER)] = further[name]
    for heading, values in columns.items():
        lacking = ~(values != "").groupby(table).transform("any") & rows["y_A"].notna()
        if lacking.any() and (values != "").any():
            files = list(rows["file"][lacking].unique())
            judgements = counted(count_judgements(rows[lacking]), "judgement")
            # A file may be named after its judge.
            which = Personal(some(files), counted(len(files), "file"))
            said = f"No {heading} is given for {judgements}, from " + which
            said += (
                ", though the other rows have one. The fit cannot allow for what those rows share, "
                "so its intervals may be too narrow. Add the column, or head it as the others do."
            )
            yield Caveat("column_absent", said, {"files": files, "columns": [heading]})


def _of_traits(scale: ScaleState) -> Iterator[Caveat]:
    options, rules = scale.options, scale_section(scale.contract).warnings
    if options.nested:
        yield from _of_nests(scale)
    if len(scale.groups) and scale.groups["items"].median() < rules.few_in_a_group:
        yield Caveat(
            "small_groups",
            f"Most groups of {options.by} have only one or two judged items, so the prior of their "
            "levels may stretch the whole scale. Merge them, or name a column of numbers with "
            "--covariate, or one of scripts or pupils with --nested.",
            {"columns": [options.by]},
        )
    if options.covariate:
        yield from _of_the_covariate(scale)
        yield from _of_falling_quality(scale)
    for row in scale.adjustments[scale.adjustments["mean"].isna()].to_dict("records"):
        if scale.tables_of(row["part"]).fitted.found:
            where = in_parts([row["part"]], scale.n_parts)
            said = f"{where}Not adjusted for {row['name']}, which never varies within an item."
            yield Caveat("not_adjusted", said, {"parts": [row["part"]]})


def _of_nests(scale: ScaleState) -> Iterator[Caveat]:
    heading, items = scale.options.nested, scale.placed_items
    nests = items[["set_id"]].assign(nest=values_of(scale.input, heading))[scale.are_judged]
    names = nests[nests["nest"] != ""].drop_duplicates()["nest"]
    if shared := list(names[names.duplicated()].unique()):
        # A nest may be a pupil, whose name does not belong on a page.
        which = Personal(f": {some(shared)}", ", and `cjlink show` says which")
        said = f"The same {heading} is named in more than one set" + which
        said += f". It is taken to be a different {heading} in each. If that is a slip, correct it."
        yield Caveat("nest_in_two_sets", said, {"nests": shared})


def _of_the_covariate(scale: ScaleState) -> Iterator[Caveat]:
    heading, level, far = scale.options.covariate, [], []
    far_out = scale_section(scale.contract).warnings.far_out
    for part in (each.part for each in scale.fits):
        polynomials, marks = scale.problem_of(part).polynomials, pd.Series(part.traits.covariate)
        level += [part.sets[at] for at in np.flatnonzero(~polynomials.present[0])]
        by_set = marks.where(polynomials.used).groupby(part.set_of)
        low, high = (by_set.quantile(share).to_numpy()[part.set_of] for share in (0.25, 0.75))
        beyond = (np.maximum(low - marks, marks - high) > far_out * (high - low)) & (high > low)
        far += list(part.items[beyond & polynomials.used])
    if level:
        where = some(level) if any(level) else "some items that share a scale"
        said = f"The {heading} is missing, or does not vary, in {where}, which gets no slope."
        yield Caveat("no_slope", said, {"sets": level})
    if far:
        ids, values = scale.placed_items["item_id"][far], values_of(scale.input, heading)[far]
        yield Caveat(
            "mark_far_out",
            f"The {heading} of {some(ids)} is far from the rest: {some(dict.fromkeys(values))}. "
            "If that is a code, as for an absent pupil, leave it blank, since it bends the line.",
            {"items": ids},
        )


def _of_falling_quality(scale: ScaleState) -> Iterator[Caveat]:
    """Judgements that were all read backwards agree with each other, so only marks can tell."""
    relations = [lines.relation(at) for lines in mark_lines(scale) for at in lines.sets]
    clear = [each for each in relations if each.predicts]
    sets = [each.set_id for each in clear if each.slope < 0]
    if not sets:
        return
    heading, where = scale.options.covariate, f" in {some(sets)}" if any(sets) else ""
    said = f"The higher the {heading}, the lower the score{where}. "
    if len(sets) < len(clear):
        said += f"That is not so in every set, so check the column {heading!r}."
    else:
        said += (
            "Unless you expect that, the judgements were read backwards, and the scores are upside "
            "down. Check that a rank of 1 went to the best item, or what the outcomes' codes mean."
        )
    yield Caveat("falls_with_mark", said, {"sets": sets, "columns": [heading]})


def difference_warnings(flags: Sequence[str]) -> Iterator[Caveat]:
    if flags:
        said = f"Flagged: {flag_text(flags)}. The size of this difference is not to be trusted."
        yield Caveat("flagged_difference", f"{said} `cjlink show` on the folder says more.")


def _of_boundaries(scale: ScaleState) -> Iterator[Caveat]:
    """Marks that were not saved are examples, so it is no fault if one is outside the sample."""
    for warning in equivalent_warnings(scale.boundaries):
        if scale.saved_marks or warning.code != OUTSIDE:
            yield warning


def equivalent_warnings(marks: pd.DataFrame) -> Iterator[Caveat]:
    """For a table of marks, each with its `flags`."""

    def concerns(flags: Iterable[str]) -> dict[str, Iterable[str]]:
        flagged = chain.from_iterable(_having(marks, flag)["from_mark"] for flag in flags)
        return {"marks": dict.fromkeys(f"{mark:g}" for mark in flagged)}

    raised = set(chain.from_iterable(marks["flags"]))
    for flag, said in _OF_MARKS.items():
        if flag in raised:
            yield Caveat(flag, said, concerns([flag]))
    if others := sorted(raised - _OF_MARKS.keys()):
        said = (
            f"The difference between the sets is flagged ({flag_text(others)}), so these figures "
            "are not to be trusted."
        )
        yield Caveat("flagged_difference", said, concerns(others))
