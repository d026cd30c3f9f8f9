from pathlib import Path

import cjlink
from cjlink.cli import options


def probe(
    folder: Path,
    file: Path,
    /,
    *,
    reading: options.Reading = options.AS_IT_IS,
    ordered: options.OrderedOption = None,
    encoding: options.EncodingOption = None,
    name_judges: options.NameJudgesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Score a session on held-out judgements. They are kept, and never fitted."""
    from cjlink.cli.results import then_page
    from cjlink.workflows.link.exports import probes_json
    from cjlink.workflows.link.history_summary import probe_blocks

    session = cjlink.probe_link_session(
        folder, file, ordered=ordered, encoding=encoding, **reading.keywords()
    )
    with then_page(folder, name_judges):
        options.output(as_json, probes_json(session), probe_blocks(session))
