from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from cyclopts import App, Parameter

import cjlink
from cjlink.cli import options
from cjlink.errors import InputError
from cjlink.report.terminal import tell

if TYPE_CHECKING:
    from cjlink.cli.results import Presenter

rubric = App(
    name="rubric",
    help="""Carry grades from the work that has them to the rest.

    For example:

        cjlink rubric apply demo/scale --labels demo/hub-grades.csv --levels D,C,B,A
    """,
)
LevelsOption: TypeAlias = Annotated[
    str | None,
    Parameter(
        allow_leading_hyphen=True,
        help="The 3 to 50 labels, lowest first: D,C,B,A. Numbers need none.",
    ),
]


@rubric.command
def fit(
    files: list[Path],
    /,
    *,
    labels: Path,
    out: Path,
    levels: LevelsOption = None,
    label_column: options.LabelColumnOption = None,
    missing: options.MissingOption = (),
    trait: str = "",
    provenance: tuple[str, ...] = (),
    hub: str | None = None,
    items: Path | None = None,
    draws: Annotated[bool | None, Parameter(negative="--no-draws")] = None,
    reading: options.Reading = options.AS_IT_IS,
    ordered: options.OrderedOption = None,
    distinct_files: bool = False,
    encoding: options.EncodingOption = None,
    contract: options.ContractOption = None,
    overrides: options.SetOption = (),
    seed: options.SeedOption = None,
    jobs: options.JobsOption = None,
    page: options.Page = options.USUAL_PAGE,
    as_json: options.JsonOption = False,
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
    trait
        What was graded, such as "writing".
    provenance
        KEY=VALUE: a description to keep with it, such as study=Year 6. May be repeated.
    hub
        The set to take from a file that has several, or a name for a file that has none.
    items
        A table of item and set, for files that do not name the sets.
    draws
        Keep the draws that E2 needs. The default keeps them for up to 1,000 items, which take
        200 MB.
    distinct_files
        Rows that two files share are separate judgements, not the same ones exported twice.
    """
    from cjlink.cli.results import Presenter

    presenter = Presenter(page, items, encoding).before(out)
    with options.workers_for(jobs) as workers:
        reference = cjlink.prepare_linked_rubric_reference(
            files,
            labels,
            levels=levels,
            label_column=label_column,
            missing=missing,
            trait=trait,
            provenance=dict(text.partition("=")[::2] for text in provenance),
            hub=hub,
            draws=draws,
            contract=cjlink.load_contract(contract, overrides),
            seed=seed,
            jobs=workers,
            out=out,
            items=items,
            distinct_files=distinct_files,
            ordered=ordered,
            encoding=encoding,
            **reading.keywords(),
        )
    return presenter.finish(reference, out, as_json)


@rubric.command
def apply(
    folder: Path,
    /,
    *,
    labels: Path | None = None,
    levels: LevelsOption = None,
    label_column: options.LabelColumnOption = None,
    missing: options.MissingOption = (),
    spoke: options.SeveralAtOnce = (),
    estimator: options.EstimatorOption = (),
    encoding: options.EncodingOption = None,
    overrides: options.SetOption = (),
    items: options.ItemsToShow = None,
    page: options.Page = options.USUAL_PAGE,
    as_json: options.JsonOption = False,
) -> int:
    """Grade every set of a scale, or those of a link that was made with --reference.

    It writes `grades.csv` and `shares.csv` in the folder, and puts the grades at the head of its
    page. Any later change to the folder clears them, so grade last. A set that is not linked gets
    no grades. Nor does E1 give any to a set that was mostly judged only against the hub, whose
    items it would give one score.

    For example:

        cjlink rubric apply demo/scale --labels demo/hub-grades.csv --levels D,C,B,A

    Parameters
    ----------
    folder
        The scale or the link, which gains grades.csv and shares.csv.
    labels
        A table of item and label. For a scale, they set the standard. A link only checks them.
    spoke
        For a link: a set to grade. Without it, every spoke.
    """
    from cjlink.cli.results import Presenter
    from cjlink.store.folder import stored_kind
    from cjlink.store.writer import writing
    from cjlink.workflows.folders import add_exports
    from cjlink.workflows.rubric.cohorts import transport_session
    from cjlink.workflows.rubric.exports import transport_json, transport_tables
    from cjlink.workflows.rubric.page import graded_link_report
    from cjlink.workflows.rubric.summary import transport_blocks

    presenter = Presenter(page, items, encoding).before(folder)
    reading = {"label_column": label_column, "missing": missing, "encoding": encoding}
    if (kind := stored_kind(folder)) == "scale":
        if spoke or estimator:
            raise InputError("A scale has no spokes or estimators.", "Leave those options out.")
        return _on_scale(
            folder, labels, presenter, as_json, levels=levels, overrides=overrides, **reading
        )
    if levels is not None:
        raise InputError("A link's levels are those of its reference.", "Leave out --levels.")
    if kind == "reference":
        mend = "Link new work with `cjlink link --reference`, and give that link's --out folder."
        raise InputError("This is the reference itself.", mend, folder)
    with writing(folder, "link") as writer:
        session = cjlink.load_link_session(folder).worded(page.wording)
        transports, refusals = transport_session(
            session, spoke, estimator, labels, overrides, **reading
        )
        html = presenter.html(session, graded_link_report(session, transports))
        add_exports(writer, transport_tables(transports), html)
    data = {
        "contract": transports[0].stamp.contract,
        "transports": [transport_json(transport) for transport in transports],
        "refused": [str(refusal) for refusal in refusals],
    }
    named = len({each.estimator for each in transports}) > 1
    blocks = [block for each in transports for block in transport_blocks(each, named)]
    options.output(as_json, data, session.answering(blocks, transports[0].contract))
    for refusal in refusals:
        tell(f"cjlink: {refusal}")
    _tell_where(folder)
    return max((refusal.exit_status for refusal in refusals), default=0)


def _on_scale(
    folder: Path, labels: Path | None, presenter: "Presenter", as_json: bool, **how: Any
) -> int:
    from cjlink.store.writer import writing
    from cjlink.workflows.folders import add_exports
    from cjlink.workflows.reported import page_of
    from cjlink.workflows.rubric.scale_summary import grade_summary, grade_tables
    from cjlink.workflows.scale.record import load_scale

    if labels is None:
        raise InputError(
            "A scale is graded from labels.", "Give a table of them, as --labels FILE."
        )
    with writing(folder, "scale") as writer, options.workers_for(None) as workers:
        scale = load_scale(folder).worded(presenter.page.wording)
        grades = cjlink.grade_scale(scale, labels, jobs=workers, **how)
        report = page_of(grades.report(), presenter.page.name_judges, presenter.columns(grades))
        add_exports(writer, grade_tables(grades), report.html())
    options.output(as_json, grades.as_json(), grade_summary(grades))
    _tell_where(folder)
    return 0


def _tell_where(folder: Path) -> None:
    from cjlink.store.exports import PAGE

    tell(f"Each item's grade is in {folder / 'grades.csv'}, and the report is {folder / PAGE}")
