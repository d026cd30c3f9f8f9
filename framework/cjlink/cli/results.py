"""How the commands that make or change a result end."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cjlink.cli.options import output
from cjlink.report.terminal import show, tell
from cjlink.workflows.folders import write_page
from cjlink.workflows.interface import Result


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
