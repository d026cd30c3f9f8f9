"""Parquet, through pyarrow where it is installed."""

import io
from collections.abc import Iterator
from typing import Any

from cjlink.errors import InputError
from cjlink.evidence.formats.lines import SAVE_AS, SMALLER, Line, Lines, cell_text, within_limits
from cjlink.model import limits

_BATCH_ROWS = 1_000
_ROW_NAMES = "__index_level_0__"
"""Where pandas stores an index that has no name."""


def parquet_lines(data: bytes) -> Lines:
    """The names of the columns, and then a line for each row."""
    try:
        import pyarrow.parquet  # type: ignore[import-untyped, import-not-found, unused-ignore]
    except ImportError:
        cause = "Reading Parquet needs the package pyarrow, which is not installed."
        raise InputError(cause, "Run `pip install pyarrow`, or save the table as CSV.") from None
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        names = sorted(file.schema_arrow.names, key=lambda name: name != _ROW_NAMES)
        _refuse_large(file.metadata, len(names))
        header = tuple("" if name == _ROW_NAMES else name for name in names)
        return within_limits(_rows(file, names), [header])
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError("The file is not Parquet, or is damaged.", SAVE_AS) from error


def _refuse_large(metadata: Any, columns: int) -> None:
    limits.refuse_past(limits.ROWS, metadata.num_rows, "rows", SMALLER)
    limits.refuse_past(limits.CELLS, metadata.num_rows * columns, "cells", SMALLER)
    unpacked = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
    limits.refuse_past(limits.UNPACKED_BYTES, unpacked, "unpacked bytes", SMALLER)


def _rows(file: Any, names: list[str]) -> Iterator[Line]:
    unpacked = 0
    for batch in file.iter_batches(_BATCH_ROWS):
        columns = batch.select(names).columns
        # A repeated value is stored once, so the stated size is too low. But it does cover a
        # categorical's dictionary, which every batch carries whole.
        unpacked += sum(getattr(column, "indices", column).nbytes for column in columns)
        limits.refuse_past(limits.UNPACKED_BYTES, unpacked, "unpacked bytes", SMALLER)
        yield from zip(*map(_cells, columns), strict=True)


def _cells(column: Any) -> list[str]:
    """Each of a categorical's values becomes text once, however many rows have it."""
    if not hasattr(column, "indices"):
        return [cell_text(value) for value in column.to_pylist()]
    used = column.indices.unique()
    texts = dict(zip(used.to_pylist(), _cells(column.dictionary.take(used)), strict=True))
    return [texts[index] for index in column.indices.to_pylist()]
