"""Analyses of the same evidence side by side. The first is the original."""

import math
from collections.abc import Iterator, Sequence
from textwrap import shorten
from typing import Any

import pandas as pd
from attrs import evolve

from cjlink.errors import listed, some
from cjlink.kernel.digests import named_fields
from cjlink.kernel.trees import is_under
from cjlink.model import Caveat
from cjlink.model.personal import Text, with_names
from cjlink.model.stamp import Change
from cjlink.report.blocks import OnPage, Paragraph, Part, Table
from cjlink.report.catalogue import change_table, split_changes, with_plugins
from cjlink.report.sections import Section
from cjlink.report.text import number, percent
from cjlink.workflows.choices import (
    CONTRACT,
    changed_options,
    choices_of,
    labels_of,
    values_of,
)
from cjlink.workflows.lineage import UNAVAILABLE, Analysis, Conclusion

CHANGED, MOVED = "conclusion changes", "outside the original's interval"
_LONGEST_LIST = 160  # Letters. Past that, the analyses are only counted.
_ABOUT_THE_CONTRACT = ("schema", "id", "version", "extends", "reason", "decisions")


def _counterpart(found: Conclusion, original: Analysis) -> Conclusion | None:
    for key in (found.name, *found.aliases):
        for each in original.conclusions:
            if key in (each.name, *each.aliases):
                return each
    return None


def _change(was: Conclusion | None, now: Conclusion) -> str:
    if was is None or was is now or UNAVAILABLE in (was.verdict, now.verdict):
        return ""
    if was.verdict != now.verdict:
        return CHANGED
    return MOVED if now.estimate < was.lower or now.estimate > was.upper else ""


def comparison_table(
    analyses: Sequence[Analysis], keys: Sequence[str] = (), crossed: bool = False
) -> pd.DataFrame:
    """A row for each finding under each analysis, with how it differs from the original's.

    Each of the `keys` that were varied has a column.
    """
    labels = labels_of(analyses, keys if crossed else ())
    choices = choices_of(analyses)
    values = {key: values_of(key, analyses) for key in keys if key != CONTRACT}
    rows: dict[str, list[dict[str, Any]]] = {}
    for at, each in enumerate(analyses):
        for found in each.conclusions:
            was = found if each is analyses[0] else _counterpart(found, analyses[0])
            row = {
                "finding": found.name,
                "analysis": labels[at],
                **named_fields(found, "unit estimate lower upper verdict"),
                "compared_with": (was or found).name,
                "difference": found.estimate - was.estimate if was else math.nan,
                "change": _change(was, found),
                "contract": each.contract.name,
                "contract_status": each.contract.status,
                "contract_digest": each.contract.digest,
                "contract_changes": "; ".join(choices[at]),
                **{key: with_names(own[at]) for key, own in values.items()},
            }
            rows.setdefault(row["compared_with"], []).append(row)
    return pd.DataFrame([row for group in rows.values() for row in group])


def comparison_warnings(table: pd.DataFrame) -> list[Caveat]:
    found = []
    for code, change, said in (
        ("conclusion_changes", CHANGED, "A conclusion changes"),
        ("estimate_moves", MOVED, "An estimate falls outside the original's interval"),
    ):
        rows = table[table["change"] == change]
        if len(rows):
            concerns = {"findings": rows["compared_with"].unique()}
            found.append(Caveat(code, f"{said} under {_where(rows)}.", concerns))
    return found


def comparison_answer(table: pd.DataFrame) -> list[Paragraph]:
    """Where a conclusion changes, a warning says so instead."""
    if (table["change"] == CHANGED).any():
        return []
    return [Paragraph("No conclusion differs from the original analysis's.")]


def _where(rows: pd.DataFrame) -> str:
    findings = list(rows["compared_with"].unique())
    more = f"; and {len(findings) - 3:,} more" if len(findings) > 3 else ""
    labels = rows["analysis"].unique()
    where = listed(labels)
    if len(where) > _LONGEST_LIST:
        where = f"{len(labels):,} of the variants"
    return f"{where} ({'; '.join(findings[:3])}{more})"


def comparison_sections(analyses: Sequence[Analysis], table: pd.DataFrame) -> list[Section]:
    return [
        Section("Against the original analysis", [*_side_by_side(table), *unit_notes(analyses)]),
        Section("What was changed", _what_was_changed(analyses, table)),
    ]


def _side_by_side(table: pd.DataFrame) -> Iterator[Part]:
    def plots() -> Iterator[Part]:
        from cjlink.workflows.comparison_plot import comparison_plots

        return comparison_plots(table)

    if table.empty:
        return
    rows, before = [], None
    for row in table.to_dict("records"):
        finding = "" if row["finding"] == before else row["finding"]
        rows.append([finding, row["analysis"], *result_cells(row)])
        before = row["finding"]
    yield OnPage(plots)
    yield Table(["finding", "analysis", "conclusion", "", "estimate", "interval"], rows, 4)


def unit_notes(analyses: Sequence[Analysis]) -> Iterator[Paragraph]:
    if len({each.in_observable_unit for each in analyses}) == 1:
        return
    inner = dict.fromkeys(x.contract.name for x in analyses if not x.in_observable_unit)
    observable = {x.contract.name for x in analyses if x.in_observable_unit}
    which = "In some of them" if observable & inner.keys() else f"Under {some(inner)}"
    yield Paragraph(
        f"These estimates are not all in one unit. {which}, a logit leaves out ties, careless "
        "choices and judges' differences, which usually makes the same gap look larger. In the "
        "rest, it says how often a lead is won. So compare the conclusions, and not the sizes."
    )


def _what_was_changed(analyses: Sequence[Analysis], table: pd.DataFrame) -> Iterator[Part]:
    labels, digest = labels_of(analyses), analyses[0].folder_digest
    stored = f", in a folder whose digest begins {digest[:12]}" if digest else ""
    yield Paragraph(f"The original was under {analyses[0].contract.stamp}{stored}.")
    if not len(table):
        yield Paragraph("Judgements have been added since, so its findings are not compared.")
    for at, each in enumerate(analyses[1:], 1):
        values = {key: values_of(key, analyses) for key in changed_options(analyses[0], each)}
        options = [[key, own[0], own[at]] for key, own in values.items()]
        yield from _change_blocks(labels[at], analyses[0], each, options)


def figure_text(value: float, unit: str) -> str:
    return percent(value, 1) if unit == "share" else number(value)


def result_cells(row: dict[Any, Any]) -> list[str]:
    """A row's conclusion, how that differs from the original's, its estimate and its interval."""
    estimate, lower, upper = (
        figure_text(row[x], row["unit"]) for x in ("estimate", "lower", "upper")
    )
    return [
        shorten(row["verdict"], 60, placeholder=" …"),
        {CHANGED: "changes", MOVED: "moves", "": ""}[row["change"]],
        "" if math.isnan(row["estimate"]) else estimate,
        "" if math.isnan(row["lower"]) else f"{lower} to {upper}",
    ]


def _change_blocks(
    label: str, original: Analysis, variant: Analysis, options: list[list[Text]]
) -> Iterator[Part]:
    changes = original.contract.changes_to(variant.contract)
    changes = tuple(change for change in changes if not is_under(change.key, _ABOUT_THE_CONTRACT))
    read = [change for change in changes if is_under(change.key, (*original.reads, *variant.reads))]
    idle = split_changes([change for change in changes if change not in read])[0]
    chosen, following = split_changes(read)
    if variant.seed != original.seed:
        chosen += (Change("seed", original.seed, variant.seed),)
    under = f"{label}: under {variant.contract.name} ({variant.contract.status})."
    if chosen or options:
        table = change_table(chosen)
        yield from (Paragraph(under), evolve(table, rows=[*options, *table.rows]))
    else:
        yield Paragraph(f"{under} No key that this result reads differs.")
    if following:
        yield Paragraph(f"Also {with_plugins(following)}.", "aside")
    if idle:
        yield Paragraph(f"Changed, but cannot affect this result: {'; '.join(map(str, idle))}.")
    if variant.reference and variant.reference != original.reference:
        yield Paragraph(
            f"The reference was fitted again. Its digest was {original.reference[:12]}, and is "
            f"now {variant.reference[:12]}."
        )
