"""How the commands that make or change a result end."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cjlink.cli.options import output
from cjlink.report.terminal import show, tell
from cjlink.workflows.folders import load_result, write_page
from cjlink.workflows.interface import Result

if TYPE_CHECKING:
    from cjlink.workflows.scale.result import Scale


@contextmanager
def then_page(folder: Path | None, name_judges: bool = False) -> Iterator[None]:
    """Print within the block. The folder's page follows, even if the output cannot be written."""
    try:
        yield
    except OSError:
        _page(folder, name_judges)
        raise
    _page(folder, name_judges)


def _page(folder: Path | None, name_judges: bool) -> None:
    if folder is not None:
        tell(f"Stored in {folder}. The report is {write_page(folder, name_judges=name_judges)}")


def finish(result: Result, folder: Path | None, as_json: bool, name_judges: bool = False) -> int:
    """Print the result, see that its folder has its tables and page, and give the exit status."""
    with then_page(folder, name_judges):
        if as_json:
            output(as_json, result.as_json())
        else:
            show(result.summary())
    return 0 if result.all_valid else 3


def asked_of(folder: Path) -> tuple[Any, dict[str, bool]]:
    """The result that a query is about, and what its JSON must add. A plan's fit is exploratory."""
    result = load_result(folder)
    if (fit := getattr(result, "exploratory", None)) is None:
        return result, {}
    tell("Exploratory: this was not asked in the plan, whose verdicts `cjlink show` gives.")
    return fit, {"exploratory": True}


def scale_in(folder: Path) -> tuple["Scale", dict[str, bool]]:
    """The same, for a query that needs a scale."""
    from cjlink.workflows.scale.record import as_scale

    result, label = asked_of(folder)
    return as_scale(result, folder), label
