from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import cjlink
from cjlink.cli.options import JobsOption, JsonOption, output, workers_for
from cjlink.errors import CheckError
from cjlink.report.blocks import Paragraph


def verify(
    folder: Path,
    /,
    *,
    everything: Annotated[bool, Parameter(name="--all")] = False,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> int:
    """Check the stored objects' digests, fit again and compare, and say what was not checked.

    Parameters
    ----------
    everything
        Fit it all again: Phase A too, and every replication of a study.
    """
    from cjlink.workflows.verification import Verification

    try:
        with workers_for(jobs) as workers:
            found = cjlink.verify(folder, everything=everything, jobs=workers)
    except CheckError as damage:
        found = Verification([str(damage)])
    blocks = [Paragraph(said, "warning") for said in (*found.differences, *found.missing)]
    if found.verified:
        blocks = [Paragraph(f"Verified: every stored object matches its digest. {found.checked}")]
    elif not found.differences:
        blocks.insert(0, Paragraph("Partly verified: nothing that could be checked differs."))
    blocks += [Paragraph(f"Not checked: {said}", "aside") for said in found.unchecked]
    listed = {"differences": found.differences, "unchecked": [*found.missing, *found.unchecked]}
    output(as_json, {"verified": found.verified, **listed}, blocks)
    return 0 if found.verified else 3
