"""The `cjlink` command. Each subcommand is a thin file, and returns its exit status."""

import errno
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version
from io import TextIOWrapper
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from cjlink.errors import CjlinkError
from cjlink.kernel.files import SetAsideWarning
from cjlink.report.terminal import tell

COMMANDS = (
    "example",
    "scale",
    "compare",
    "equivalent",
    "pairs",
    "link",
    "show",
    "report",
    "predict",
    "probe",
    "status",
    "verify",
    "reanalyse",
    "equate",
    "rubric",
    "study",
    "contract",
    "plugins",
)


def _app(arguments: Sequence[str]) -> App:
    app = App(
        name="cjlink",
        help="Put separately judged sets of work on one scale, under a frozen study contract.",
        version=lambda: version("cjlink"),
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    asked = [name for name in COMMANDS if name in arguments[:1]]
    for position, name in enumerate(asked or COMMANDS):
        app.command(getattr(import_module(f"cjlink.cli.{name}"), name))
        app[name].sort_key = position
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """0: done. 2: the input was refused. 3: a fit is invalid, or a gate or check failed."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal has β.
    try:
        with _telling_of_moved_files():
            status = _app(arguments)(arguments, exit_on_error=False, print_error=False)
        if sys.stdout:
            sys.stdout.flush()  # Here, while a failure can still be answered.
        return int(status or 0)
    except CycloptsError as error:
        tell(f"cjlink: {' '.join(str(error).split())} See --help.")
        return 2
    except CjlinkError as error:
        tell(f"cjlink: {error}")
        return error.exit_status
    except (KeyboardInterrupt, SystemExit) as stop:
        if isinstance(stop, SystemExit) and stop.code != 130:
            raise
        tell("cjlink: Stopped. Nothing was stored half done.")
        return 130
    except ValueError as error:
        # Digests take UTF-8, and the library that makes them wraps this error in its own.
        if not isinstance(text := error.__cause__ or error, UnicodeEncodeError):
            raise
        around = text.object[max(text.start - 20, 0) : text.end + 20]
        cause = f"Some text holds a byte or half a character that is not Unicode: {around!r}."
        tell(f"cjlink: {cause} Type the argument again, or rename or mend the file.")
        return 2
    except BrokenPipeError:
        _discard_output()
        return 141
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        _discard_output()
        mend = "Free some space, or send it elsewhere. Whatever was stored is intact."
        tell(f"cjlink: The output cannot be written: {error.strerror}. {mend}")
        return 2


def _discard_output() -> None:
    """Or Python would try to write what is left of it again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _telling_of_moved_files() -> Iterator[None]:
    """What is a warning in Python is a plain message here, whatever the warning filters say."""
    with warnings.catch_warnings():
        usual = warnings.showwarning

        def show(message: Warning | str, *where: Any, **more: Any) -> None:
            if isinstance(message, SetAsideWarning):
                tell(f"cjlink: {message}")
            else:
                usual(message, *where, **more)

        warnings.simplefilter("always", SetAsideWarning)
        warnings.showwarning = show
        yield
