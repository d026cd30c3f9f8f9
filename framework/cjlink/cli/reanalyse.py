from pathlib import Path

import cjlink
from cjlink.cli import options


def reanalyse(
    folder: Path,
    /,
    *,
    contract: options.ContractOption = None,
    overrides: options.SetOption = (),
    estimator: options.EstimatorOption = (),
    seed: options.SeedOption = None,
    jobs: options.JobsOption = None,
    out: options.OutOption = None,
    as_json: options.JsonOption = False,
) -> int:
    """Fit a session's stored evidence under another contract. The session is left untouched."""
    from cjlink.cli.results import finish

    with options.workers_for(jobs) as workers:
        session = cjlink.reanalyse_link_session(
            folder,
            out=out,
            contract=contract,
            overrides=overrides,
            estimators=estimator,
            seed=seed,
            jobs=workers,
        )
    return finish(session, out, as_json)
