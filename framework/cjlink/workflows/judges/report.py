"""A table of judges in words: who is flagged and why.

The table has `judge`, `number`, `judgements` and a column for each flag, and whichever figures its
check gave. A judge has a row for each part in which they judged.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from cjlink.errors import listed
from cjlink.model import Caveat
from cjlink.model.personal import Personal, Text, judge_name, some_people
from cjlink.report.blocks import Fold, Long, OnPage, Paragraph, Part, Plot, Table, Technical
from cjlink.report.text import counted, number, percent
from cjlink.workflows.judges.run import DISAGREES, FLAGS, LEANS, TOO_FAST
from cjlink.workflows.judges.swaps import swap_parts, swap_warnings

JUDGES_AGREE = "no judge in the fit clearly disagrees with the rest"
"""The check of the judges, as a result with no warning lists it."""
_MOST_FLAGGED, _MOST_NAMED, _MOST_IN_CHART = 12, 5, 24
_FEW_JUDGEMENTS = 30
_FOR_SPECIALISTS = ("sharpness", "caution")  # No flag rests on these.
_FLAG_WORDS = {DISAGREES: "disagrees", LEANS: "leans", TOO_FAST: "too fast"}
_RENUMBERED = "These numbers are the page's own: the folder's table of judges gives each one's ID."


class Unit(NamedTuple):
    """That in which a side bias is shown."""

    name: str = "logits"
    as_text: Callable[[float], str] = partial(number, digits=2)


LOGITS = Unit()


def names_of(judges: pd.DataFrame) -> list[Personal]:
    return list(map(judge_name, judges["judge"], judges["number"]))


def flagged_in(judges: pd.DataFrame) -> pd.DataFrame:
    return judges[judges[list(FLAGS)].any(axis=1)].sort_values("number", kind="stable")


def judge_warnings(
    judges: pd.DataFrame,
    where: str = "",
    of_the_fit: bool = False,
    unnamed: pd.DataFrame | None = None,
) -> Iterator[Caveat]:
    """One for each flag that anyone has. `where` opens each, if there are several tables.

    The table is `of_the_fit` if the scale that checked the judges is the result itself. `unnamed`
    has the same figures for the judgements that name no judge.
    """
    allowed_for = ", which the fit allows for" if of_the_fit and "side_bias" in judges else ""
    disagreed = "did not follow the others"
    if "infit_expected" in judges:
        disagreed = "disagreed with the rest more than chance explains (infit)"
    meanings = {
        DISAGREES: disagreed,
        LEANS: f"leant to one side{allowed_for}",
        TOO_FAST: "took implausibly little time, against the other judges",
    }
    panel = counted(judges["number"].nunique(), "judge")
    for flag, meaning in meanings.items():
        raised = flagged_in(judges[judges[flag]]).drop_duplicates("number")
        if raised.empty:
            continue
        names = some_people(names_of(raised), _MOST_NAMED)
        said = f"{where}{len(raised):,} of {panel} {meaning}: " + names + "."
        if flag == TOO_FAST and "median_time" in judges:
            typical = _time(judges["median_time"].median())
            said += f" A typical judge's time is {typical}, in the file's own unit."
        if of_the_fit:
            said += _of_their_say(raised)
        said += Personal("", f" {_RENUMBERED}")
        yield Caveat(f"judge_{flag}", said, {"judges": raised["judge"]})
    yield from swap_warnings(_with_unnamed(judges, unnamed), where)


def _with_unnamed(judges: pd.DataFrame, unnamed: pd.DataFrame | None) -> pd.DataFrame:
    if unnamed is None or unnamed.empty:
        return judges
    return unnamed if judges.empty else pd.concat([judges, unnamed], ignore_index=True)


def _of_their_say(raised: pd.DataFrame) -> str:
    lost = int((raised["say"] < 1).sum()) if "say" in raised else 0
    if not lost:
        return ""
    whom = "them" if lost == len(raised) else f"{lost:,} of them"
    wholly = (raised["say"] % 1 == 0).all()
    when = "" if wholly else " in the files or sittings where they did that"
    return f" The fit gives {whom} no say{when}."


def judge_parts(
    judges: pd.DataFrame, unit: Unit = LOGITS, unnamed: pd.DataFrame | None = None
) -> Iterator[Part]:
    """The flagged judges, or else what nobody stands out for."""
    total, flagged = judges["number"].nunique(), flagged_in(judges)
    tests = {
        "disagreeing": ["agreement", "infit_expected"],
        "leaning to a side": ["side_bias", "first_share"],
        "speed": ["median_time"],
    }
    made = [test for test, figures in tests.items() if any(_has(judges, x) for x in figures)]
    if total == 0:
        yield Paragraph("The judgements name no judges, so none can be checked.")
    elif 0 < len(flagged) <= _MOST_FLAGGED:
        yield _table(flagged, judges, unit, _FOR_SPECIALISTS)
    elif len(flagged):
        table = _table(flagged, judges, unit, _FOR_SPECIALISTS)
        yield OnPage(lambda: [Long.of("flagged judges", table, "judges.csv")])
    elif flagged.empty and made and total > 1:
        any_of = listed(made).replace(" and ", " or ")
        said = f"None of the {total:,} judges stands out for {any_of}."
        if judges["judgements"].median() < _FEW_JUDGEMENTS:
            said += " But most made so few judgements that a guesser could pass unseen."
        yield Paragraph(said)
    elif flagged.empty:
        yield Paragraph("There are no judges to compare.")
    yield from swap_parts(_with_unnamed(judges, unnamed))


def judge_details(
    judges: pd.DataFrame, unit: Unit = LOGITS, prefix: str = "", explains_numbers: bool = True
) -> OnPage:
    """The plots, and the whole table. `prefix` starts the plots' names."""

    def parts() -> Iterator[Part]:
        if judges.empty:
            return
        flagged = flagged_in(judges)
        rest = judges.drop(index=flagged.index).sort_values("number", kind="stable")
        everyone = pd.concat([flagged, rest])
        yield from _plots(everyone, unit, prefix)
        table = Long.of("judges", _table(everyone, judges, unit), "judges.csv")
        yield Technical([Fold("Every judge", [table, Paragraph(_key(judges), "aside")])])
        if explains_numbers:
            yield Paragraph(Personal("", f"Judges are numbered here. {_RENUMBERED}"), "aside")

    return OnPage(parts)


def _has(judges: pd.DataFrame, figure: str) -> bool:
    return figure in judges and bool(judges[figure].notna().any())


def _time(value: float) -> str:
    return number(value, 0 if value >= 100 else 1)


def _table(
    shown: pd.DataFrame, judges: pd.DataFrame, unit: Unit, without: Sequence[str] = ()
) -> Table:
    """Of those who are `shown`. A column that none of them has a figure for is left out."""
    two_places = partial(number, digits=2)
    figures: dict[str, tuple[str, Callable[[Any], str]]] = {
        "judgements": ("judgements", "{:,}".format),
        "say": ("say", percent),
        "agreement": ("agreement", percent),
        "infit": ("infit", two_places),
        "expected infit": ("infit_expected", two_places),
        "sharpness": ("sharpness", two_places),
        "caution": ("caution", two_places),
        "side bias": ("side_bias", unit.as_text),
        "chose first": ("first_share", percent),
        "expected first": ("first_expected", percent),
        "changed mind": ("changed_mind", percent),
        "median time": ("median_time", _time),
    }
    raised = shown[list(FLAGS)].to_dict("records")
    columns: dict[str, list[Text]] = {
        "judge": list(names_of(shown)),
        "flags": [", ".join(_FLAG_WORDS[flag] for flag in FLAGS if own[flag]) for own in raised],
    }
    if "part" in judges and judges["part"].max() > 1:
        columns["part"] = list(map(str, shown["part"]))
    for heading, (figure, as_text) in figures.items():
        if _has(shown, figure) and figure not in without:
            columns[heading] = list(map(as_text, shown[figure]))
    return Table(list(columns), list(zip(*columns.values(), strict=True)), text_columns=2)


def _key(judges: pd.DataFrame) -> str:
    meanings = {
        "infit": "A higher infit means more surprising decisions.",
        "say": "A judge's say is the share of their judgements that a joint scale counts.",
        "sharpness": "Sharpness is how surely a judge tells better from worse, and 1 is typical.",
        "caution": "Caution is how large a difference a judge needs before taking a side, and 1 is "
        "typical.",
        "changed_mind": "A changed mind is a verdict that did not stand when the pair was swapped.",
        "median_time": "Times are in the file's own unit.",
    }
    return " ".join(said for figure, said in meanings.items() if _has(judges, figure))


def _plots(judges: pd.DataFrame, unit: Unit, prefix: str) -> Iterator[Plot]:
    from cjlink.workflows.judges.chart import judges_chart

    def plot(name: str, title: str, caption: str, flag: str, measure: "_Measure") -> Iterator[Plot]:
        drawn = pd.DataFrame({"y": measure.values, "flagged": judges[flag]})
        drawn = drawn.assign(any=judges[list(FLAGS)].any(axis=1), workload=judges["judgements"])
        drawn = drawn.dropna(subset="y")
        # Speed has no chart of its own.
        drawn = drawn.assign(named=drawn["flagged"] | (judges[TOO_FAST] & (flag == DISAGREES)))
        if drawn["named"].sum() > _MOST_IN_CHART:
            drawn["named"] &= drawn["named"].cumsum() <= _MOST_IN_CHART
            caption += f" The {_MOST_IN_CHART} busiest of the flagged judges are named."
        if len(drawn) > 1:
            draw = partial(judges_chart, drawn, measure.axis, measure.usual)
            named = names_of(judges.loc[drawn.index[drawn["named"]]])
            yield Plot(prefix + name, title, caption, draw, named)

    if _has(judges, "agreement") or _has(judges, "infit_expected"):
        caption, measure = _agreement(judges)
        title = "How far each judge agrees with the others"
        yield from plot("judges", title, caption, DISAGREES, measure)
    if _has(judges, "side_bias") or _has(judges, "first_share"):
        caption = "Above the line, a judge favours the item shown first; below it, the other."
        yield from plot(
            "sides", "Whether a judge favours one side", caption, LEANS, _lean(judges, unit)
        )


class _Measure(NamedTuple):
    values: "pd.Series[float]"
    axis: str
    usual: float


def _of_the_panel(values: "pd.Series[float]", judges: pd.DataFrame) -> float:
    return float((values * judges["judgements"]).sum() / judges["judgements"][values.notna()].sum())


def _agreement(judges: pd.DataFrame) -> tuple[str, _Measure]:
    if _has(judges, "agreement"):
        caption = (
            "Each point is a judge. Agreement is how often the judge chose the item that the other "
            "judges place higher, and a coin would get 50%. The dashed line is the whole panel."
        )
        values = 100 * judges["agreement"]
        return caption, _Measure(values, "Agreement (%)", _of_the_panel(values, judges))
    usual = _of_the_panel(judges["infit"], judges)
    caption = (
        "Each point is a judge. A higher infit means more surprising decisions. Scores flatter the "
        "judgements that they were fitted to, so compare a judge with the panel (dashed, "
        f"{number(usual, 2)}), not with 1. A flag allows for how much a judge did, which pairs "
        "they saw, and the size of the panel: by default, a sound panel gets one at most about 1 "
        "time in 20."
    )
    return caption, _Measure(judges["infit"], "Infit", usual)


def _lean(judges: pd.DataFrame, unit: Unit) -> _Measure:
    if _has(judges, "side_bias"):
        return _Measure(judges["side_bias"], f"Side bias ({unit.name})", 0)
    extra = 100 * (judges["first_share"] - judges["first_expected"])
    return _Measure(extra, "Extra first choices per 100", 0)
