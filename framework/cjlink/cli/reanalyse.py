from pathlib import Path
from typing import Any

import cjlink
from cjlink.cli import options


def reanalyse(
    folder: Path,
    /,
    *,
    contract: tuple[str, ...] = (),
    vary: tuple[str, ...] = (),
    overrides: options.SetOption = (),
    estimator: options.EstimatorOption = (),
    seed: options.SeedOption = None,
    jobs: options.JobsOption = None,
    out: options.OutOption = None,
    name_judges: options.NameJudgesOption = False,
    as_json: options.JsonOption = False,
) -> int:
    """Fit a stored result again under other contracts, and compare. The result is left untouched.

    Parameters
    ----------
    folder
        A scale, link, cohort, reference, equating or study run.
    contract
        A shipped ID@VERSION, a YAML file, a lock or a result folder. Repeat it to compare several.
    vary
        KEY=1,2,5: compare each of these values of a key of the stored contract. May be repeated.
    """
    from cjlink.cli.results import finish

    with options.workers_for(jobs) as workers:
        asked: dict[str, Any] = {"overrides": overrides, "estimators": estimator, "seed": seed}
        asked |= {"out": out, "jobs": workers}
        if vary or len(contract) > 1:
            result: Any = cjlink.sensitivity(folder, contracts=contract, vary=vary, **asked)
        else:
            result = cjlink.reanalyse(folder, contract=next(iter(contract), None), **asked)
    return finish(result, out, as_json, name_judges)
