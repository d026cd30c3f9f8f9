from pathlib import Path

from cjlink.cli.options import JobsOption, JsonOption, output, workers_for
from cjlink.errors import CheckError
from cjlink.report.blocks import Paragraph

_UNCHECKED = "The CSV tables and the page were not checked. `cjlink report` writes them again."


def verify(folder: Path, /, *, jobs: JobsOption = None, as_json: JsonOption = False) -> int:
    """Check the stored objects' digests, fit again and compare, and say what was checked."""
    from cjlink.workflows.folders import load_result, verify_result

    whole = []
    try:
        result = load_result(folder)
        with workers_for(jobs) as workers:
            differences = verify_result(result, workers)
        said = f"Verified: every stored object matches its digest. {result.workflow.refitted}"
        whole = [Paragraph(said), Paragraph(_UNCHECKED, "aside")]
    except CheckError as damage:
        differences = [str(damage)]
    blocks = [Paragraph(difference, "warning") for difference in differences] or whole
    output(as_json, {"verified": not differences, "differences": differences}, blocks)
    return 3 if differences else 0
