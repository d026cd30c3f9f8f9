"""The reference of the commands, from what `--help` prints."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from cyclopts import App

from cjlink.cli import COMMANDS, application
from tools.manual.markdown import codes, prose, table

_SHARED_FROM = 4  # Commands.


def commands() -> Iterator[tuple[str, App]]:
    """Each that runs, by its whole name, in the order of `--help`."""
    app = application(())
    for name in COMMANDS:
        within = [each for each in app[name] if not each.startswith("-")]
        if not within:
            yield name, app[name]
        for subcommand in within:
            yield f"{name} {subcommand}", app[name][subcommand]


def options_of(command: App) -> Iterator[tuple[str, str]]:
    """The names and the meaning of each argument that `--help` shows."""
    usual = application(()).default_parameter
    for each in command.assemble_argument_collection(default_parameter=usual, parse_docstring=True):
        if each.show and not each.children:
            meaning = each.parameter.help or ""
            if choices := _choices(each.hint):
                meaning += f" One of {codes(choices)}."
            if each.required and each.name.startswith("-"):
                meaning += " Required."
            yield codes(each.names), meaning


def _choices(hint: Any) -> tuple[str, ...]:
    """Those of a `Literal`, which may be optional or repeated."""
    for candidate in (hint, *get_args(hint)[:1]):
        if get_origin(candidate) is Literal:
            return get_args(candidate)
    return ()


def page() -> Iterator[str]:
    yield "# Commands"
    yield prose(application(()).help)
    options = {name: list(options_of(command)) for name, command in commands()}
    counts = Counter(option for own in options.values() for option in own)
    shared = [
        (names, meaning)
        for (names, meaning), count in counts.items()
        if count >= _SHARED_FROM and "--" in names
    ]
    for name, command in commands():
        assert command.default_command
        yield f"## cjlink {name}"
        yield prose(command.default_command.__doc__)
        yield table(["Argument", "Meaning"], (x for x in options[name] if x not in shared))
        if also := [option for option, meaning in options[name] if (option, meaning) in shared]:
            yield f"It takes these [shared options](#shared-options): {', '.join(also)}."
    yield "## Shared options"
    yield table(["Option", "Meaning"], shared)
