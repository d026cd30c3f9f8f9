from pathlib import Path

import cjlink
from cjlink.cli import options


def probe(
    folder: Path,
    file: Path,
    /,
    *,
    columns: options.ColumnsOption = None,
    ordered: options.OrderedOption = None,
    encoding: options.EncodingOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Score a session on held-out judgements. They are kept, and never fitted."""
    from cjlink.cli.results import then_page
    from cjlink.workflows.link.history_summary import probe_blocks

    session = cjlink.probe_link_session(folder, file, **options.reading(columns, ordered, encoding))
    with then_page(folder):
        options.output(as_json, {"probes": session.ledger.probe_scores}, probe_blocks(session))
