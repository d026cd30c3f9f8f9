from pathlib import Path

from cjlink.cli.options import JobsOption, JsonOption, output, workers_for
from cjlink.errors import CheckError
from cjlink.report.blocks import Paragraph


def verify(folder: Path, /, *, jobs: JobsOption = None, as_json: JsonOption = False) -> int:
    """Check every stored file against its digest, then fit again and compare."""
    from cjlink.report.folders import view_of

    try:
        with workers_for(jobs) as workers:
            differences = view_of(folder).verify(folder, workers)
    except CheckError as damage:
        differences = [str(damage)]
    whole = Paragraph(
        "Verified: every digest matches, and the results follow from the stored input."
    )
    output(
        as_json,
        lambda: {"verified": not differences, "differences": differences},
        lambda: [Paragraph(difference, "warning") for difference in differences] or [whole],
    )
    return 3 if differences else 0
