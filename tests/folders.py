from pathlib import Path

from cjlink.workflows.folders import load_result, verify_result

SAMPLES = Path(__file__).parent / "samples"


def contents(folder):
    """Every byte under a folder, by relative path."""
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def report_of(result):
    return result.workflow.report(result)


def verify(folder):
    """What `cjlink verify` finds different in a folder of any kind."""
    return verify_result(load_result(folder))
