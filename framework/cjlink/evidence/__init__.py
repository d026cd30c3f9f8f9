"""Users' tables, read into validated evidence, and cjlink's own tables, written as inert CSV."""

from cjlink.evidence.export import csv_text
from cjlink.evidence.item_tables import (
    ITEM_HEADINGS,
    read_draws,
    read_items,
    read_labels,
    read_pairs,
    read_points,
)
from cjlink.evidence.judgements import read_judgements
from cjlink.evidence.layouts import JUDGEMENT_HEADINGS, is_judgement_table, parse_columns
from cjlink.evidence.options import parse_outcomes, parse_where
from cjlink.evidence.reader import Source, read_table
from cjlink.evidence.spelling import other_spelling, unknown_id
from cjlink.evidence.table import Table

__all__ = [
    "ITEM_HEADINGS",
    "JUDGEMENT_HEADINGS",
    "Source",
    "Table",
    "csv_text",
    "is_judgement_table",
    "other_spelling",
    "parse_columns",
    "parse_outcomes",
    "parse_where",
    "read_draws",
    "read_items",
    "read_judgements",
    "read_labels",
    "read_pairs",
    "read_points",
    "read_table",
    "unknown_id",
]
