from pathlib import Path
from typing import Any

import cjlink
from cjlink.cli import options
from cjlink.cli.flags import flags
from cjlink.errors import InputError
from cjlink.options import Forgetting
from cjlink.report.terminal import show
from cjlink.workflows.link.options import InputOptions, LinkOptions


@flags(InputOptions, LinkOptions, Forgetting)
def link(
    files: list[Path],
    /,
    *,
    items: Path | None = None,
    reference: Path | None = None,
    contract: options.ContractOption = None,
    overrides: options.SetOption = (),
    jobs: options.JobsOption = None,
    out: options.OutOption = None,
    page: options.Page = options.USUAL_PAGE,
    as_json: options.JsonOption = False,
    **chosen: Any,
) -> int:
    """Place new sets against one whose scale stays fixed, by E1, E2 or E3.

    To add judgements across the sets, run it again with the same --out and all the rows so far. You
    may also add a spoke, or a new set, which is scored under the stored judge. These need a new
    folder: a changed or missing row; new rows or items within a set that is scored already; and
    other points, draws, hub or reference. Another contract, estimator or seed needs `cjlink
    reanalyse`. Whatever you do not give is inherited from the folder, or on a first run the options
    for reading from the reference, and the summary names it.

    With --reference, the file may repeat the reference's rows, which count once, but may not add to
    them or change them. If it names no sets, every item that the reference does not know joins one
    spoke, called `new` or as --spoke says. The hub is recognised by its items under any name; if a
    spoke uses the same IDs, --hub says which is which.

    For example:

        cjlink link demo/judgements.csv --items demo/items.csv --hub 2024 --estimator E3-EP --out demo/link

    Parameters
    ----------
    files
        Judgements: CSV, TSV, Excel, JSON or Parquet.
    items
        A table of item and set, for files that do not name the sets.
    reference
        A folder from `cjlink rubric fit`, to stand as the hub.
    """  # noqa: E501
    from cjlink.cli.results import Presenter
    from cjlink.workflows.link.estimators import estimator_table
    from cjlink.workflows.link.fit import default_contract
    from cjlink.workflows.link.sessions import stored_contract

    asked = LinkOptions.of(chosen)
    presenter = Presenter(page, items, asked.encoding).checked()
    stored = stored_contract(out) if out else None
    if not asked.estimators and not stored:
        show([estimator_table(cjlink.load_contract(contract, overrides))], stderr=True)
        raise InputError("No estimator is named, and there is no default.", "Add --estimator NAME.")
    given = cjlink.prepare_link_input(
        files,
        items=items,
        reference=reference,
        continuing=out if stored else None,
        forget=chosen.get("forget"),
        **{each.keyword: chosen.get(each.keyword) for each in InputOptions.declared()},
    )
    under = cjlink.load_contract(contract or stored or default_contract(given), overrides)
    with options.workers_for(jobs) as workers:
        # A folder keeps its own seed, unless one is typed.
        how: dict[str, Any] = {"contract": under, "seed": chosen.get("seed"), "jobs": workers}
        if out and stored:
            session = cjlink.resume_link_session(out, given, estimators=asked.estimators, **how)
        else:
            session = cjlink.start_link_session(given, asked.estimators, out=out, **how)
    return presenter.finish(session, out, as_json)
