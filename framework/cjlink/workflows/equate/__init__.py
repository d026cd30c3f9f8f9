"""Calibrate two sets of judgements, and equate them through their common objects."""

from cjlink.workflows.equate.bank_file import read_bank, write_bank
from cjlink.workflows.equate.calibration import BtlFit, btl
from cjlink.workflows.equate.record import load_equating, verify_equating
from cjlink.workflows.equate.result import Equating
from cjlink.workflows.equate.run import btl_equate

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
