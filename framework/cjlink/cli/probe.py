from pathlib import Path
from typing import Any

import cjlink
from cjlink.cli import options
from cjlink.cli.flags import flags
from cjlink.evidence.options import Reading
from cjlink.options import Forgetting


@flags(Reading, Forgetting)
def probe(
    folder: Path,
    file: Path,
    /,
    *,
    items: options.ItemsToShow = None,
    page: options.Page = options.USUAL_PAGE,
    as_json: options.JsonOption = False,
    **chosen: Any,
) -> None:
    """Test a link's predictions on judgements that it has not seen.

    They are kept and never fitted, and are scored again after each refit. A row is refused if it
    shares its ID, or its pair in either order, with a fitted row. cjlink cannot see what points or
    draws that you brought were fitted on. The standard errors take the pair as the unit.

    The file is read as the last held-out rows were, or else as the link's were, unless you give
    other options.

    For example:

        cjlink probe demo/link demo/held-out.csv

    Parameters
    ----------
    folder
        One that `cjlink link --out` made.
    file
        The held-out judgements.
    """
    from cjlink.cli.results import Presenter
    from cjlink.workflows.link.exports import probes_json
    from cjlink.workflows.link.report.history import probe_blocks

    presenter = Presenter(page, items, chosen.get("encoding")).checked()
    session = cjlink.probe_link_session(folder, file, **chosen).worded(page.wording)
    with presenter.then_page(folder):
        blocks = session.answering(probe_blocks(session))
        options.output(as_json, probes_json(session) | session.inherited_json(), blocks)
