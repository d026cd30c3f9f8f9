"""Print blocks and progress. Nothing printed here is read as markup."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from io import StringIO
from typing import TYPE_CHECKING

from rich import box, progress, table
from rich.console import Console

from cjlink.model.caveat import Caveat
from cjlink.model.personal import with_names
from cjlink.report.blocks import Block, Heading, Paragraph, Table
from cjlink.report.text import printable

if TYPE_CHECKING:
    from cjlink.model.workers import Progress

_STYLES = {"answer": "bold", "aside": "dim"}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """rich would exit at once, before a command has written its page."""
        raise BrokenPipeError


def _console(stderr: bool) -> Console:
    console = _Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 400  # A file or pipe gets whole rows.
    return console


def show(blocks: Iterable[Block], *, stderr: bool = False) -> None:
    _print(blocks, _console(stderr), stderr)


def as_text(blocks: Iterable[Block]) -> str:
    """What `show` would send to a file."""
    text = StringIO()
    console = _Console(
        file=text,
        markup=False,
        emoji=False,
        highlight=False,
        width=400,
        force_jupyter=False,
        force_terminal=False,
    )
    _print(blocks, console, stderr=False)
    return text.getvalue().rstrip()


def _print(blocks: Iterable[Block], console: Console, stderr: bool) -> None:
    """The terminal is the user's own, so it shows people's names."""
    wraps = console.is_terminal and not stderr
    for position, block in enumerate(blocks):
        if isinstance(block, Heading):
            if position > 0:
                console.print()
            console.print(printable(block.text), style="bold underline")
        elif isinstance(block, Caveat):
            warning = f"Warning: {printable(block.message)}"
            console.print(warning, style="yellow", soft_wrap=not wraps)
        elif isinstance(block, Table):
            console.print(_laid_out(block))
        elif text := printable(with_names(block.text)):
            whole_lines = not wraps or block.tone == "verbatim"
            console.print(text, style=_STYLES.get(block.tone), soft_wrap=whole_lines)


def tell(message: str) -> None:
    """A message for the person, apart from the command's output."""
    show([Paragraph(message)], stderr=True)


def _laid_out(block: Table) -> table.Table:
    laid_out = table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for position, header in enumerate(block.headers):
        words = position < block.text_columns
        laid_out.add_column(
            printable(header), justify="left" if words else "right", overflow="fold"
        )
    for row in block.rows:
        laid_out.add_row(*(printable(with_names(cell)) for cell in row))
    return laid_out


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    """Bars on standard error, where that is a terminal. They vanish when the work ends."""
    console = _console(stderr=True)
    bars = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=4,
        speed_estimate_period=600,
    )
    running: dict[str, progress.TaskID] = {}

    def advance(what: str, done: int, total: int) -> None:
        if what not in running:
            running[what] = bars.add_task(printable(what), total=total, completed=done)
        bars.update(running[what], completed=done, total=total)
        if done >= total:
            bars.remove_task(running.pop(what))

    # Older versions of rich end even disabled bars with a blank line.
    with bars if console.is_terminal else nullcontext():
        yield advance
