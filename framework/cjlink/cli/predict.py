import sys
from pathlib import Path

import cjlink
from cjlink.cli import options


def predict(
    folder: Path,
    pairs: Path,
    /,
    *,
    estimator: options.EstimatorOption = (),
    encoding: options.EncodingOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Print, as CSV, the chance that A wins each pair when it is shown first.

    Parameters
    ----------
    folder
        A session.
    pairs
        A table of A_item and B_item, with A_set and B_set where an ID is in two sets.
    """
    from cjlink.evidence import csv_text
    from cjlink.workflows.link.predict import predict_session

    session = cjlink.load_link_session(folder)
    table = predict_session(session, pairs, estimators=estimator, encoding=encoding)
    if as_json:
        options.output(as_json, {"contract": session.run.contract.stamp, "predictions": table})
    else:
        known = table["p_A_wins"].mask(table["status"] == "not linked")
        # UTF-8 whatever the terminal's encoding, as this is usually sent to a file.
        sys.stdout.buffer.write(csv_text(table.assign(p_A_wins=known)).encode())
