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
    name_judges: options.NameJudgesOption = False,
    as_json: options.JsonOption = False,
) -> int:
    """Give the marks in one set whose work is as good as that of some marks in another.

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
        Make these marks the boundaries on the folder's page, and in its boundaries.csv.
    """
    from cjlink.cli.results import scale_in, then_page
    from cjlink.report.terminal import tell
    from cjlink.workflows.scale.query_summary import equivalent_blocks
    from cjlink.workflows.scale.record import save_boundaries
    from cjlink.workflows.scale.tables import INVALID

    scale, label = scale_in(folder)
    found = scale.equivalent(from_set, to_set, mark)
    if save:
        graded = (grades := folder / "grades.csv").exists()
        save_boundaries(folder, found.from_set, mark)
        if graded and not grades.exists():
            tell("Saving has cleared the folder's grades. `cjlink rubric apply` makes them again.")
    with then_page(folder if save else None, name_judges):
        context = {"unit": scale.display.unit, "contract": scale.contract.stamp}
        options.output(as_json, found.as_json() | context | label, equivalent_blocks(scale, found))
    return 3 if INVALID in found.marks["flags"].iloc[0] else 0
