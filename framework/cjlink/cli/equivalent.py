from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from cjlink.cli import options


def equivalent(
    folder: Path,
    /,
    *,
    from_set: Annotated[str, Parameter(name="--from")],
    to_set: Annotated[str, Parameter(name="--to")],
    mark: Annotated[tuple[float, ...], Parameter(consume_multiple=True)],
    save: bool = False,
    replace: bool = False,
    page: options.Page = options.USUAL_PAGE,
    as_json: options.JsonOption = False,
) -> int:
    """Find the marks in one set that are worth the same as some marks in another.

    The folder's page carries some marks of the origin, or else of the first set, to each other set,
    unless there are over 50 sets. They are the marks that you saved. Failing that, they are each
    group's lowest mark if the groups are bands of marks, or else round numbers. An interval may be
    lopsided, and its `sd` is its width over 3.92.

    For example:

        cjlink equivalent demo/exams --from 2024 --to 2025 --mark 40 50 62

    Parameters
    ----------
    folder
        One that `cjlink scale --covariate COLUMN --out` made.
    from_set
        The set whose marks are given.
    to_set
        The set whose marks are wanted.
    mark
        One or more marks.
    save
        Add these marks to the boundaries on the folder's page, and in its boundaries.csv.
    replace
        Save them in place of all that were saved before.
    """
    from cjlink.cli.results import Presenter, scale_in
    from cjlink.workflows.scale.report.queries import equivalent_blocks
    from cjlink.workflows.scale.run import save_boundaries
    from cjlink.workflows.scale.state import SavedMarks
    from cjlink.workflows.scale.tables import INVALID

    scale, label = scale_in(folder, page)
    found, presenter = scale.equivalent(from_set, to_set, mark), Presenter(page)
    saves = save or replace
    if saves:
        save_boundaries(folder, SavedMarks(found.from_set, found.to_set, mark), replace)
    with presenter.then_page(folder if saves else None):
        context = {"unit": scale.display.unit, "contract": scale.contract.stamp}
        blocks = scale.answering(equivalent_blocks(scale, found))
        options.output(as_json, found.as_json() | context | label, blocks)
    return 3 if INVALID in found.marks["flags"].iloc[0] else 0
