"""Docstrings and tables as Markdown."""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from typing import Any

from docstring_parser import Docstring, DocstringStyle, parse, parse_from_object


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Without rows there is none."""

    def line(cells: Sequence[str]) -> str:
        on_one_line = [" ".join(cell.split()) for cell in cells]
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in on_one_line) + " |"

    body = [line(row) for row in rows]
    return "\n".join([line(headers), line(["---"] * len(headers)), *body]) if body else ""


def codes(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def parsed(text: str | None) -> Docstring:
    return parse(inspect.cleandoc(text or ""), DocstringStyle.NUMPYDOC)


def prose(text: str | None) -> str:
    """All that stands before the first section."""
    return re.split(r"^\w+\n---+$", inspect.cleandoc(text or ""), flags=re.MULTILINE)[0].strip()


def module_prose(name: str) -> str:
    """Without the first paragraph, which tells a programmer the file's job."""
    return prose(import_module(name).__doc__).partition("\n\n")[2]


def meanings(owner: Any) -> dict[str, str]:
    """By name, from a class's or a module's docstring, and from those under its attributes."""
    found: dict[str, str] = {}
    # A class's own words take the place of those that it inherits.
    owners = owner.__mro__[:-1] if inspect.isclass(owner) else [owner]
    for each in reversed(owners):
        for entry in parse_from_object(each, DocstringStyle.NUMPYDOC).params:
            if entry.description:
                found |= dict.fromkeys(entry.arg_name.split(", "), entry.description)
    return found


def sections(text: str | None) -> Iterator[str]:
    """A whole numpydoc docstring."""
    doc = parsed(text)
    yield prose(text)
    for kind, heading in (("param", "Parameter"), ("attribute", "Attribute")):
        entries = [entry for entry in doc.params if entry.args[0] == kind]
        rows = (
            [codes(x.arg_name.split(", ")), x.type_name or "", x.description or ""] for x in entries
        )
        yield table([heading, "Type", "Meaning"], rows)
    for result in doc.many_returns:
        yield f"**Returns** `{result.type_name}`. {result.description or ''}".strip()
    for error in doc.raises:
        yield f"**Raises** `{error.type_name}`. {error.description or ''}".strip()
    lines = [line for each in doc.examples for line in (each.snippet, each.description) if line]
    if lines:
        yield "```pycon\n" + "\n".join(lines) + "\n```"
