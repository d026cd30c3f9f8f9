"""`cjlink rubric`."""

from pathlib import Path
from typing import Any

from cyclopts import App

import cjlink
from cjlink.cli import options
from cjlink.cli.flags import flags
from cjlink.report.terminal import tell
from cjlink.workflows.grading.options import ApplyOptions, ReferenceOptions

rubric = App(
    name="rubric",
    help="""Carry grades from the work that has them to the rest.

    For example:

        cjlink rubric apply demo/scale --labels demo/hub-grades.csv --levels D,C,B,A
    """,
)


@rubric.command
@flags(ReferenceOptions)
def fit(
    files: list[Path],
    /,
    *,
    labels: Path,
    items: Path | None = None,
    out: Path,
    contract: options.ContractOption = None,
    overrides: options.SetOption = (),
    jobs: options.JobsOption = None,
    page: options.Page = options.USUAL_PAGE,
    as_json: options.JsonOption = False,
    **chosen: Any,
) -> int:
    """Freeze a graded set as a reference, to which later sets can be linked.

    It refuses a level with no labelled item, a label for an unknown item, levels that the scores
    separate perfectly, and a level whose items plainly score below those of a lower one. It warns
    of a level with one item, and of labels that follow the scores no more than chance would, and
    every cohort's grades repeat those warnings. A table of scores cannot be a reference, since it
    records no evidence.

    For example:

        cjlink rubric fit demo/hub.csv --labels demo/hub-grades.csv --levels D,C,B,A --out graded

    Parameters
    ----------
    files
        The set's own judgements.
    labels
        A table of item and label. Not every item needs one.
    out
        A folder for the reference.
    items
        A table of item and set, for files that do not name the sets.
    """
    from cjlink.cli.results import Presenter

    presenter = Presenter(page, items, chosen.get("encoding")).before(out)
    with options.workers_for(jobs) as workers:
        reference = cjlink.prepare_linked_rubric_reference(
            files,
            labels,
            items=items,
            contract=cjlink.load_contract(contract, overrides),
            jobs=workers,
            out=out,
            **chosen,
        )
    return presenter.finish(reference, out, as_json)


@rubric.command
@flags(ApplyOptions)
def apply(
    folder: Path,
    /,
    *,
    labels: Path | None = None,
    overrides: options.SetOption = (),
    items: options.ItemsToShow = None,
    page: options.Page = options.USUAL_PAGE,
    as_json: options.JsonOption = False,
    **chosen: Any,
) -> int:
    """Grade every set of a scale, or those of a link that was made with --reference.

    It writes `grades.csv`, `shares.csv` and `cutpoints.csv` in the folder, and puts the grades at
    the head of its page. Any later change to the folder clears them, so grade last. A set that is
    not linked gets no grades. Nor does E1 give any to a set that was mostly judged only against
    the hub, whose items it would give one score.

    For example:

        cjlink rubric apply demo/scale --labels demo/hub-grades.csv --levels D,C,B,A

    Parameters
    ----------
    folder
        The scale or the link, which gains those tables.
    labels
        A table of item and label. For a scale, they set the standard. A link only checks them.
    """
    from cjlink.cli.results import Presenter
    from cjlink.store.exports import PAGE
    from cjlink.store.writer import writing
    from cjlink.workflows.folders import add_exports, load_result
    from cjlink.workflows.reported import page_of
    from cjlink.workflows.rubric.apply import applied, kind_to_grade

    asked = ApplyOptions.of(chosen)
    presenter = Presenter(page, items, asked.encoding).before(folder)
    kind = kind_to_grade(folder, labels, asked)
    with writing(folder, kind) as writer, options.workers_for(None) as workers:
        result = load_result(folder).worded(page.wording)
        grades = applied(result, labels, asked, overrides, workers)
        html = page_of(grades.report, page.name_judges, presenter.columns(result)).html()
        add_exports(writer, grades.tables, html)
    options.output(as_json, grades.json, grades.summary)
    for refusal in grades.refusals:
        tell(f"cjlink: {refusal}")
    tell(f"Each item's grade is in {folder / 'grades.csv'}, and the report is {folder / PAGE}")
    return max((refusal.exit_status for refusal in grades.refusals), default=0)
