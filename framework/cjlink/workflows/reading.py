"""How a result's input was read: its account in words, and the check of its further columns."""

from collections.abc import Iterable, Iterator

import pandas as pd

from cjlink.errors import listed
from cjlink.kernel.digests import digest_further
from cjlink.model.evidence import LEFT_OUT, Evidence, ReadingRecord
from cjlink.report.blocks import Paragraph
from cjlink.report.text import counted


def reading_blocks(reading: ReadingRecord, what: str = "The input") -> Iterator[Paragraph]:
    if reading.input_rows is not None:
        counts = [f"{LEFT_OUT[reason]} ({n:,})" for reason, n in reading.left_out.items()]
        said = [f"{what} has {counted(reading.input_rows, 'row')}."]
        said.append(f"Left out in reading: {'; '.join(counts) or 'none'}.")
        named, unnamed = (
            " ".join([*said, *choice_sentences(reading, named=x)]) for x in (True, False)
        )
        yield Paragraph(named, unnamed=unnamed)
    if reading.encodings:
        yield Paragraph(encodings_text(reading.encodings), "warning")


def choice_sentences(reading: ReadingRecord, *, named: bool) -> Iterator[str]:
    """Any column may hold people's names, so the values of `where` are counted unless `named`."""
    where = reading.where.items()
    typed = [f"{heading}={value}" for heading, values in where for value in values]
    counts = [f"{counted(len(values), 'value')} of {heading}" for heading, values in where]
    if where:
        yield f"Rows were chosen by {', '.join(typed if named else counts)}."
    if excluded := len(reading.exclude_judges):
        yield f"{counted(excluded, 'judge')} {'was' if excluded == 1 else 'were'} excluded."


def encodings_text(encodings: Iterable[tuple[str, str]]) -> str:
    files = listed(f"{name} was read as {encoding}" for name, encoding in encodings)
    return f"{files}. If a name looks garbled, give the right --encoding."


def excluded_elsewhere(rows: pd.DataFrame, judges: Iterable[str], by: str) -> Iterator[Paragraph]:
    """Warn of rows by a judge whom the reading of other rows excluded."""
    if found := int(rows["count"][rows["judge"].isin(list(judges))].sum()):
        said = f"A judge who was excluded from {by} gave {counted(found, 'judgement')} here."
        yield Paragraph(said, "warning")


def soft_judgements(rows: pd.DataFrame) -> int:
    return int(rows["count"][rows["outcome"] == "soft"].sum())


def soft_text(judgements: int) -> str:
    return (
        f"Soft outcomes: {counted(judgements, 'judgement')}. Each is a probability, and is shared "
        "as one win between its two items."
    )


def further_faults(evidence: Evidence) -> Iterator[str]:
    """The further columns that are not as they were when the evidence was stored."""
    now = digest_further(evidence) if evidence.further_digests else {}
    for name, stored in evidence.further_digests.items():
        if now.get(name) != stored:
            yield f"The judgements' column {name!r} no longer matches its digest."
