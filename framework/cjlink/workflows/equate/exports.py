"""An equating as JSON for programs and as tables for people."""

from typing import Any

import pandas as pd

from cjlink.kernel.digests import named_fields
from cjlink.workflows.equate.bank_file import MOST_WITH_COVARIANCE, bank_table
from cjlink.workflows.equate.checks import judge_tables
from cjlink.workflows.equate.result import Equating

_COMPARISON = """table shift shift_se shift_df shift_lower shift_upper shift_method shift_setting
scale scale_se alpha p_adjust confidence unit resampling purification"""


def equating_json(result: Equating) -> dict[str, Any]:
    return {
        "contract": result.stamp.contract,
        **named_fields(result, _COMPARISON),
        "remarks": result.messages,
        "equated": result.equated.table,
        "equated_df": result.equated.df,
        "agreement": result.agreement,
        **named_fields(result, "n_common n_inference inferential independent notes sides"),
        "provenance": result.stamp,
    }


def equating_tables(result: Equating) -> dict[str, pd.DataFrame]:
    fits_in_a_file = len(result.equated.table) <= MOST_WITH_COVARIANCE
    return {
        "drift.csv": result.table,
        "equated.csv": bank_table(result.equated, covariance=fits_in_a_file),
        "first.csv": result.sides[0].objects,
        "second.csv": result.sides[1].objects,
        **judge_tables(result),
    }
