"""Calibrate two sets of judgements, and equate them through their common objects."""

from cjlink.equating.banks import read_bank, write_bank
from cjlink.equating.calibration import BtlFit, btl
from cjlink.equating.comparison import btl_equate
from cjlink.equating.result import Equating
from cjlink.equating.stored import load_equating, verify_equating

__all__ = [
    "BtlFit",
    "Equating",
    "btl",
    "btl_equate",
    "load_equating",
    "read_bank",
    "verify_equating",
    "write_bank",
]
