from pathlib import Path
from typing import Annotated, Any, TypeAlias

from cyclopts import App, Parameter

import cjlink
from cjlink.cli import options
from cjlink.errors import InputError
from cjlink.report.terminal import tell

rubric = App(name="rubric", help="Carry grades from the work that has them to the rest.")
LevelsOption: TypeAlias = Annotated[
    str | None,
    Parameter(
        allow_leading_hyphen=True, help="The labels, lowest first: D,C,B,A. Numbers need none."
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
    name_judges: options.NameJudgesOption = False,
    as_json: options.JsonOption = False,
) -> int:
    """Score a graded set, calibrate its rubric, and freeze both as a reference.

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
        Keep the draws that E2 needs. The default keeps them for up to 1,000 items.
    distinct_files
        Rows that two files share are separate judgements, not the same ones exported twice.
    """
    from cjlink.cli.results import finish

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
    return finish(reference, out, as_json, name_judges)


@rubric.command
def apply(
    folder: Path,
    /,
    *,
    labels: Path | None = None,
    levels: LevelsOption = None,
    label_column: options.LabelColumnOption = None,
    missing: options.MissingOption = (),
    spoke: Annotated[tuple[str, ...], Parameter(consume_multiple=True)] = (),
    estimator: options.EstimatorOption = (),
    encoding: options.EncodingOption = None,
    overrides: options.SetOption = (),
    name_judges: options.NameJudgesOption = False,
    as_json: options.JsonOption = False,
) -> int:
    """Grade every set of a scale, or the spokes of a link that was made with --reference.

    Parameters
    ----------
    folder
        The scale or the link, which gains grades.csv and shares.csv.
    labels
        A table of item and label. For a scale, they set the standard. A link only checks them.
    spoke
        For a link: a set to grade. Without it, every spoke.
    """
    from cjlink.store.folder import stored_kind
    from cjlink.store.writer import writing
    from cjlink.workflows.folders import add_exports
    from cjlink.workflows.rubric.cohorts import transport_session
    from cjlink.workflows.rubric.exports import transport_json, transport_tables
    from cjlink.workflows.rubric.page import graded_link_report
    from cjlink.workflows.rubric.summary import transport_blocks

    reading = {"label_column": label_column, "missing": missing, "encoding": encoding}
    if (kind := stored_kind(folder)) == "scale":
        if spoke or estimator:
            raise InputError("A scale has no spokes or estimators.", "Leave those options out.")
        return _on_scale(
            folder, labels, name_judges, as_json, levels=levels, overrides=overrides, **reading
        )
    if levels is not None:
        raise InputError("A link's levels are those of its reference.", "Leave out --levels.")
    if kind == "reference":
        mend = "Link new work with `cjlink link --reference`, and give that link's --out folder."
        raise InputError("This is the reference itself.", mend, folder)
    with writing(folder, "link") as writer:
        session = cjlink.load_link_session(folder)
        transports, refusals = transport_session(
            session, spoke, estimator, labels, overrides, **reading
        )
        report = session.report(graded_link_report(session, transports)).naming(name_judges)
        add_exports(writer, transport_tables(transports), report.page())
    data = {
        "contract": transports[0].stamp.contract,
        "transports": [transport_json(transport) for transport in transports],
        "refused": [str(refusal) for refusal in refusals],
    }
    options.output(as_json, data, (block for x in transports for block in transport_blocks(x)))
    for refusal in refusals:
        tell(f"cjlink: {refusal}")
    _tell_where(folder)
    return max((refusal.exit_status for refusal in refusals), default=0)


def _on_scale(
    folder: Path, labels: Path | None, name_judges: bool, as_json: bool, **how: Any
) -> int:
    from cjlink.store.writer import writing
    from cjlink.workflows.folders import add_exports
    from cjlink.workflows.rubric.scale_summary import grade_blocks, grade_tables

    if labels is None:
        raise InputError(
            "A scale is graded from labels.", "Give a table of them, as --labels FILE."
        )
    with writing(folder, "scale") as writer, options.workers_for(None) as workers:
        grades = cjlink.grade_scale(folder, labels, jobs=workers, **how)
        report = grades.scale.report(grades.report()).naming(name_judges)
        add_exports(writer, grade_tables(grades), report.page())
    options.output(as_json, grades.as_json(), grade_blocks(grades))
    _tell_where(folder)
    return 0


def _tell_where(folder: Path) -> None:
    from cjlink.store.exports import PAGE

    tell(f"Each item's grade is in {folder / 'grades.csv'}, and the report is {folder / PAGE}")
