from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import cjlink
from cjlink.cli.options import JobsOption, JsonOption, output, workers_for
from cjlink.errors import CheckError
from cjlink.model.caveat import Caveat
from cjlink.report.blocks import Block, Paragraph


def verify(
    folder: Path,
    /,
    *,
    everything: Annotated[bool, Parameter(name="--all")] = False,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> int:
    """Check that a stored result is whole, and that fitting it again gives the same.

    Digests must match exactly. Numbers must agree within the plugin's tolerance or, for a sampler,
    four Monte Carlo standard errors. It lists what it did not check. Where a plugin is not
    installed, it checks the rest, names the package to install, and ends with status 3.

    For example:

        cjlink verify demo/link

    Parameters
    ----------
    folder
        One that --out made.
    everything
        Fit it all again: Phase A too, and every replication of a study.
    """
    from cjlink.workflows.verification import Verification

    try:
        with workers_for(jobs) as workers:
            found = cjlink.verify(folder, everything=everything, jobs=workers)
    except CheckError as damage:
        found = Verification([str(damage)])

    blocks: list[Block] = []
    if found.verified:
        blocks.append(Paragraph(f"Verified: the stored files are whole. {found.checked}"))
    elif not found.differences:
        blocks.append(Paragraph("Partly verified: nothing that could be checked differs."))
    blocks += [Caveat("verification_failed", said) for said in found.differences]
    blocks += [Caveat("plugin_not_installed", said) for said in found.missing]
    blocks += [Paragraph(f"Not checked: {said}", "aside") for said in found.unchecked]
    data = {
        "verified": found.verified,
        "differences": found.differences,
        "unchecked": [*found.missing, *found.unchecked],
    }
    output(as_json, data, blocks)
    return 0 if found.verified else 3
