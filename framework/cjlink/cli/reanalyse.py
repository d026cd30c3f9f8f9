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
    items: options.ItemsToShow = None,
    page: options.Page = options.USUAL_PAGE,
    as_json: options.JsonOption = False,
) -> int:
    """See what a stored result would be under other contracts. It is left untouched.

    Each --contract, and each value of each --vary, is one variant, up to 50. The values are not
    crossed with each other, and --set applies to them all. With several variants, the new folder
    keeps only the findings of each, in `sensitivity.csv`. A conclusion is the side of zero on which
    an interval lies, the items that drift, or a study's verdict.

    For example:

        cjlink reanalyse demo/link --vary priors.offset.sd=0.5,1

    Parameters
    ----------
    folder
        A scale, link, cohort, reference, equating or study run.
    contract
        A shipped ID@VERSION, a YAML file, a lock or a result folder. Repeat it to compare several.
    vary
        KEY=1,2,5: compare each of these values of a key of the stored contract. May be repeated.
    """
    from cjlink.cli.results import Presenter

    presenter = Presenter(page, items).checked()
    with options.workers_for(jobs) as workers:
        asked: dict[str, Any] = {"overrides": overrides, "estimators": estimator, "seed": seed}
        asked |= {"out": out, "jobs": workers}
        if vary or len(contract) > 1:
            result: Any = cjlink.sensitivity(folder, contracts=contract, vary=vary, **asked)
        else:
            result = cjlink.reanalyse(folder, contract=next(iter(contract), None), **asked)
    return presenter.finish(result, out, as_json)
