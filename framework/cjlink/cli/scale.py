from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import cjlink
from cjlink.cli import options


def scale(
    sources: list[Path],
    /,
    *,
    items: Path | None = None,
    origin: str | None = None,
    cluster: Annotated[tuple[str, ...], Parameter(consume_multiple=True, show_default=False)] = (),
    by: str | None = None,
    covariate: str | None = None,
    nested: str | None = None,
    adjust: Annotated[tuple[str, ...], Parameter(consume_multiple=True, show_default=False)] = (),
    top_response: int | None = None,
    method: str | None = None,
    title: str | None = None,
    higher: str | None = None,
    unit: options.UnitOption = None,
    reading: options.Reading = options.AS_IT_IS,
    ordered: options.OrderedOption = None,
    distinct_files: bool = False,
    encoding: options.EncodingOption = None,
    contract: options.ContractOption = None,
    overrides: options.SetOption = (),
    seed: options.SeedOption = None,
    jobs: options.JobsOption = None,
    out: options.OutOption = None,
    name_judges: options.NameJudgesOption = False,
    as_json: options.JsonOption = False,
) -> int:
    """Rank the items, and put every set on one scale. Run it again with --out to update it.

    Parameters
    ----------
    sources
        Judgements, as CSV, TSV, Excel, JSON or Parquet; and result folders.
    items
        A table of items. It may give each one's set, and its other columns go into items.csv.
    origin
        The set whose mean is zero. Without it, zero is the mean of all the items.
    cluster
        A column, such as a topic, in whose groups an item may show differently; or none.
    by
        A column of --items, such as the grade, whose groups `cjlink compare` can then compare.
    covariate
        A column of --items that holds numbers, such as the mark, for `cjlink equivalent`.
    nested
        A column of --items, such as the script, whose items have something in common.
    adjust
        NAME=FIRST,SECOND: take out what two columns, such as the answers' lengths, are worth.
    top_response
        The highest graded response that a judge could give. Without it, the highest that any did.
    method
        EP, which is fast, or MCMC, which samples the same model. The default is the contract's.
    title
        A heading for the summary and the page.
    higher
        The word for an item that is chosen more often, such as harder.
    distinct_files
        Rows that two sources share are separate judgements, not the same ones exported twice.
    """
    from cjlink.cli.results import finish

    with options.workers_for(jobs) as workers:
        result = cjlink.fit_scale(
            sources,
            items=items,
            origin=origin,
            cluster=cluster,
            by=by,
            covariate=covariate,
            nested=nested,
            adjust=adjust,
            top_response=top_response,
            method=method,
            title=title,
            higher=higher,
            unit=unit,
            out=out,
            contract=contract,
            overrides=overrides,
            seed=seed,
            jobs=workers,
            ordered=ordered,
            distinct_files=distinct_files,
            encoding=encoding,
            **reading.keywords(),
        )
    return finish(result, out, as_json, name_judges)
