"""The stated limits. Input past one is refused before memory is set aside for it."""

from cjlink.errors import InputError

FILE_BYTES = 400 * 2**20
UNPACKED_BYTES = 600 * 2**20
"""Of a workbook or a Parquet file."""
ROWS = 5_000_000
JUDGEMENTS = 10_000_000
"""Counts may add up to this many."""
CELLS = 35_000_000
"""In one table."""
ITEMS = 500_000
ITEMS_IN_ONE_FIT = 12_000
"""A dense covariance of this many items takes 1.2 GB."""
DRAW_CELLS = 250_000_000
"""Draws × items held at once: 2 GB."""
YAML_BYTES = 2**20
YAML_DEPTH = 20


def refuse_past(limit: int, found: int, what: str, mend: str, file: object = None) -> None:
    if found > limit:
        raise InputError(f"{found:,} {what} is past the limit of {limit:,}.", mend, file)
