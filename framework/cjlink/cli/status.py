from pathlib import Path
from typing import Literal

import cjlink
from cjlink.cli.options import JsonOption, NameJudgesOption, output


def status(
    folder: Path,
    spoke: str,
    status: Literal["active", "probe", "frozen"],
    /,
    *,
    name_judges: NameJudgesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Label a spoke. This changes no fit."""
    from cjlink.cli.results import then_page
    from cjlink.workflows.link.history_summary import stopping_blocks

    session = cjlink.set_spoke_status(folder, spoke, status)
    with then_page(folder, name_judges):
        output(as_json, {"statuses": session.ledger.statuses}, stopping_blocks(session))
