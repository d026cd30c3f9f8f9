from pathlib import Path

import cjlink
from cjlink.report.page import Page

SAMPLES = Path(__file__).parent / "samples"


def contents(folder):
    """Every byte under a folder, by relative path."""
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def report_of(result):
    return Page(result.report())


def verify(folder):
    """What `cjlink verify` finds different in a folder of any kind."""
    return cjlink.verify(folder).differences
