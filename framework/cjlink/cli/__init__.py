"""The `cjlink` command. Each subcommand is a thin file, and returns its exit status."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from io import TextIOWrapper

from cyclopts import App, CycloptsError, Parameter

from cjlink.errors import CjlinkError
from cjlink.report.terminal import tell

COMMANDS = (
    "example",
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
        return int(_app(arguments)(arguments, exit_on_error=False, print_error=False) or 0)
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
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
