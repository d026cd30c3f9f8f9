"""The sections of a multiverse, whose combinations are too many to be told one by one."""

from collections.abc import Iterator, Sequence
from textwrap import shorten
from typing import Any

import pandas as pd

from cjlink.errors import listed
from cjlink.kernel.trees import is_under
from cjlink.model.personal import joined
from cjlink.report.blocks import Long, OnPage, Paragraph, Part, Table
from cjlink.report.sections import Section
from cjlink.report.text import MISSING, counted
from cjlink.workflows.choices import CONTRACT, OPTIONS, ORIGINAL, choices_of, values_of
from cjlink.workflows.comparison import figure_text, result_cells, unit_notes
from cjlink.workflows.lineage import Analysis
from cjlink.workflows.sensitivity.influence import by_finding

_MOST_SENTENCES, _MOST_CONCLUSIONS = 3, 3


def multiverse_sections(
    analyses: Sequence[Analysis], table: pd.DataFrame, influence: pd.DataFrame, keys: Sequence[str]
) -> list[Section]:
    """`analyses` are the original and the combinations. `table` has no judge's name."""

    def curves() -> Iterator[Part]:
        from cjlink.workflows.sensitivity.curve import specification_curves

        return specification_curves(rows, keys)

    rows = by_finding(table)
    overview: list[Part] = [_overview(rows), OnPage(curves), *unit_notes(analyses)]
    return [
        Section("Each finding over the combinations", overview),
        Section("What each choice does", _influence_parts(influence)),
        Section("What was varied", _varied_parts(analyses, keys)),
        Section("Every combination", [OnPage(lambda: [_every_combination(rows, keys)])]),
    ]


def influence_sentences(influence: pd.DataFrame) -> Iterator[Paragraph]:
    """Which choice moves each of the first findings most."""
    findings = list(influence.groupby("finding", sort=False))
    for name, own in findings[:_MOST_SENTENCES]:
        most = own[own["moves_most"]]
        if most.empty:
            what = "moves" if own["mean_move"].notna().any() else "changes the conclusion on"
            yield Paragraph(f"No choice {what} “{name}”.")
            continue
        said = f"“{name}” is moved most by {listed(most['choice'])}"
        move, unit = most["mean_move"].iloc[0], most["unit"].iloc[0]
        if move > 0:
            in_unit = "" if unit == "share" else unit
            amount = f"{figure_text(move, unit)} {in_unit}".rstrip()
            said += f": by {amount} on average"
        yield Paragraph(f"{said}.")
    if len(findings) > _MOST_SENTENCES:
        yield Paragraph("The second table below says the same of every finding.")


def _overview(rows: pd.DataFrame) -> Long:
    cells = []
    for name, own in rows.groupby("finding", sort=False):
        is_original = own["analysis"] == ORIGINAL
        estimates = own["estimate"][~is_original]
        unit = own["unit"].iloc[0]
        span = MISSING
        if estimates.notna().any():
            span = f"{figure_text(estimates.min(), unit)} to {figure_text(estimates.max(), unit)}"
        original = figure_text(own["estimate"][is_original].max(), unit)
        cells.append([str(name), _conclusions(own["verdict"][~is_original]), original, span])
    headers = ["finding", "conclusions", "original", "estimates"]
    return Long.of("findings", Table(headers, cells, 2), "sensitivity.csv")


def _conclusions(verdicts: "pd.Series[str]") -> str:
    counts = verdicts[verdicts != ""].value_counts(sort=False)
    counts = counts.sort_values(ascending=False, kind="stable")
    said = [
        f"{shorten(str(verdict), 40, placeholder=' …')} in {count:,}"
        for verdict, count in counts.head(_MOST_CONCLUSIONS).items()
    ]
    if others := counts.iloc[_MOST_CONCLUSIONS:].sum():
        said.append(f"others in {others:,}")
    return "; ".join(said)


def _influence_parts(influence: pd.DataFrame) -> Iterator[Part]:
    cells = []
    for name, own in influence.groupby("finding", sort=False):
        order = ["moves_most", "mean_move", "conclusion_changes"]
        ranked = own.sort_values(order, ascending=False, kind="stable")
        for at, row in enumerate(ranked.to_dict("records")):
            cells.append([str(name) if at == 0 else "", *_influence_cells(row)])
    headers = ["finding", "choice", "", "mean move", "largest", "changes conclusion"]
    yield Long.of("choices", Table(headers, cells, 3), "influence.csv")
    yield Paragraph(
        "A choice is compared among combinations that agree in every other choice. Its move is the "
        "range of their estimates, and the last column counts the comparisons in which their "
        "conclusions differ. The combinations share their judgements, so a count of those that "
        "agree is no probability, and no test.",
        "aside",
    )


def _influence_cells(row: dict[Any, Any]) -> list[str]:
    return [
        row["choice"],
        "most" if row["moves_most"] else "",
        figure_text(row["mean_move"], row["unit"]),
        figure_text(row["largest_move"], row["unit"]),
        f"{row['conclusion_changes']:,} of {row['comparisons']:,}",
    ]


def _varied_parts(analyses: Sequence[Analysis], keys: Sequence[str]) -> Iterator[Part]:
    original = analyses[0]
    rows = []
    for key in keys:
        was, *tried = values_of(key, analyses)
        rows.append([key, was, joined(dict.fromkeys(tried), ", ")])
    yield Paragraph(f"The original was under {original.contract.stamp}.")
    yield Table(["choice", "original", "values"], rows, 3)

    # What differs from the original in the first combination, and was not varied, does so in all.
    _, first = choices_of(analyses[:2])
    shared = [x for x in first if not is_under(x.partition("=")[0], keys)]
    if shared and CONTRACT not in keys:
        yield Paragraph(f"Every combination also has {listed(shared)}.")
    read = {CONTRACT, OPTIONS, *(key for each in analyses for key in each.reads)}
    if idle := [key for key in keys if not is_under(key, read)]:
        yield Paragraph(f"Varied, but cannot affect this result: {listed(idle)}.")


def _every_combination(rows: pd.DataFrame, keys: Sequence[str]) -> Long:
    cells = [
        [row["finding"], *(row[key] for key in keys), *result_cells(row)]
        for row in rows.to_dict("records")
        if row["analysis"] != ORIGINAL
    ]
    headers = ["finding", *keys, "conclusion", "", "estimate", "interval"]
    table = Table(headers, cells, len(headers) - 2)
    return Long.of("findings under a combination", table, "sensitivity.csv")


def combinations_text(count: int, keys: Sequence[str]) -> str:
    return f"{counted(count, 'combination')} of {listed(keys)}"
