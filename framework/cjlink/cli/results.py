"""How the commands that make or change a result end."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cjlink.cli.options import output
from cjlink.report.terminal import show, tell
from cjlink.store.writer import PAGE
from cjlink.workflows.folders import write_page
from cjlink.workflows.interface import Result


@contextmanager
def then_page(folder: Path | None) -> Iterator[None]:
    """Print within the block. The folder's page follows, even if the reader has closed the pipe."""
    try:
        yield
    except BrokenPipeError:
        _page(folder)
        raise
    _page(folder)


def _page(folder: Path | None) -> None:
    if folder is None:
        return
    # The store deletes a page whenever the result changes, so one that is there still stands.
    if not (page := folder / PAGE).is_file():
        write_page(folder)
    tell(f"Stored in {folder}. The report is {page}")


def finish(result: Result, folder: Path | None, as_json: bool) -> int:
    """Print the result, see that its folder has a page, and give the exit status."""
    with then_page(folder):
        if as_json:
            output(as_json, result.as_json())
        else:
            show(result.summary())
    return 0 if result.all_valid else 3
