from pathlib import Path
from typing import Literal

import cjlink
from cjlink.cli.options import USUAL_PAGE, ItemsToShow, JsonOption, Page, output


def status(
    folder: Path,
    spoke: str,
    status: Literal["active", "probe", "frozen"],
    /,
    *,
    items: ItemsToShow = None,
    page: Page = USUAL_PAGE,
    as_json: JsonOption = False,
) -> None:
    """Label a linked set for your team, and say whether it has been judged enough.

    The label changes no fit and stops no row. The advice follows the contract's `gates.stopping`,
    and needs two linked fits by an estimator other than E1. A small batch always makes a small
    change, so add batches of like size.

    For example:

        cjlink status demo/link 2025 frozen

    Parameters
    ----------
    folder
        One that `cjlink link --out` made.
    spoke
        The set.
    status
        Its label.
    """
    from cjlink.cli.results import Presenter
    from cjlink.workflows.link.report.history import status_blocks

    presenter = Presenter(page, items).checked()
    session = cjlink.set_spoke_status(folder, spoke, status).worded(page.wording)
    with presenter.then_page(folder):
        blocks = session.answering(status_blocks(session, spoke))
        output(as_json, {"statuses": session.ledger.statuses}, blocks)
