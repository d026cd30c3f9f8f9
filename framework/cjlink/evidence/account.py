"""The account of a reading: what became of the rows of all its tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from attrs import define, evolve, field

from cjlink.errors import InputError
from cjlink.evidence.layouts import Roles
from cjlink.evidence.table import Table, refuse_absent
from cjlink.evidence.table_options import TableOptions
from cjlink.model.evidence import LEFT_OUT, Evidence, ReadingRecord


@define
class Account:
    """Gathers what is needed from each table in turn, so that only one is held at a time."""

    options: TableOptions
    input_rows: int = 0
    left_out: Counter[str] = field(factory=Counter)
    encodings: list[tuple[str, str]] = field(factory=list)
    from_file: bool = False
    values: defaultdict[str, set[str]] = field(factory=lambda: defaultdict(set))
    """What stands in each column that `where` names."""
    judges: set[str] = field(factory=set)

    def add(self, table: Table, roles: Roles, left_out: Counter[str]) -> None:
        self.input_rows += len(table)
        self.left_out += left_out
        self.from_file |= table.from_file
        self.note_encoding(table)
        for heading in self.options.asked.where:
            self.values[heading].update(table.text(table.column(heading)))
        if self.options.asked.exclude_judges and "judge" in roles:
            self.judges.update(table.text(roles["judge"]))

    def note_encoding(self, table: Table) -> None:
        self.encodings += other_encoding(table.file, table.encoding)

    def check_choices(self, file: str | None) -> None:
        """Refuse a choice that matched in none of the tables."""
        asked = self.options.asked
        for heading, values in asked.where.items():
            refuse_absent(values, self.values[heading], f"under {heading!r}", file)
        if asked.exclude_judges and not self.judges:
            cause = "No column names the judges, so none can be excluded."
            raise InputError(cause, "Name it with --columns judge=HEADING.", file)
        refuse_absent(asked.exclude_judges, self.judges, "as its judge", file)

    def check_rows_remain(self, file: str | None) -> None:
        # A program may pass a DataFrame that has no judgements yet.
        none_yet = not self.from_file and self.left_out["zero_count"] == self.input_rows
        if self.left_out.total() == self.input_rows and not none_yet:
            counts = self.record().left_out
            reasons = "; ".join(f"{LEFT_OUT[reason]} ({n:,})" for reason, n in counts.items())
            cause = f"There are no judgements, since every row is left out: {reasons}."
            raise InputError(cause, "Check the file and the options.", file)

    def record(self) -> ReadingRecord:
        return ReadingRecord(
            input_rows=self.input_rows,
            left_out={
                reason: self.left_out[reason] for reason in LEFT_OUT if reason in self.left_out
            },
            where=self.options.asked.where,
            exclude_judges=self.options.asked.exclude_judges,
            encodings=tuple(self.encodings),
            ordered=self.options.asked.ordered,
        )


def other_encoding(file: object, encoding: str) -> tuple[tuple[str, str], ...]:
    """The file's entry in `ReadingRecord.encodings`, or none if it is UTF-8."""
    if encoding == "utf-8":
        return ()
    return ((Path(str(file)).name, encoding),)


def encoding_of(source: object, frame: pd.DataFrame) -> tuple[tuple[str, str], ...]:
    """The same, for the frame that a reader such as `read_labels` made of `source`."""
    return other_encoding(source, frame.attrs.get("encoding", "utf-8"))


def with_encodings(evidence: Evidence, encodings: Iterable[tuple[str, str]]) -> Evidence:
    """The evidence, with the encodings of the files that were read beside it."""
    named = tuple(dict.fromkeys([*evidence.reading.encodings, *encodings]))
    return evolve(evidence, reading=evolve(evidence.reading, encodings=named))
