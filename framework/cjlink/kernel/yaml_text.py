"""YAML as a tree of text, since YAML's own typing reads `1e-8` as text and `no` as false."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from cjlink.errors import InputError
from cjlink.evidence.decoding import decoded
from cjlink.model import limits


def read_yaml(path: Path) -> dict[str, Any]:
    """Nested dicts, lists and strings. Repeated keys, aliases and tags are refused."""
    try:
        size = path.stat().st_size
        limits.refuse_past(limits.YAML_BYTES, size, "bytes", "Is this the right file?", path)
        tree = parse_yaml(decoded(path.read_bytes(), file=path), path)
    except OSError as error:
        raise InputError(f"It cannot be read: {error.strerror}.", "Check the path.", path) from None
    if not isinstance(tree, dict):
        raise InputError("It holds no keys.", "Write lines of the form `key: value`.", path)
    return tree


def parse_yaml(text: str, source: object) -> Any:
    try:
        events = yaml.parse(text, yaml.BaseLoader)
        documents = [
            _node(next(events), events, (), source)
            for event in events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
    except yaml.MarkedYAMLError as error:
        row = error.problem_mark.line + 1 if error.problem_mark else None
        mend = "Indent with spaces, not tabs, and put quotes round text that holds a colon."
        if (at := text.find("\N{NO-BREAK SPACE}")) >= 0:
            mend += f" Retype the no-break space in row {len(text[: at + 1].splitlines())}."
        raise InputError(f"This is not YAML: {error.problem}.", mend, source, row) from None
    except yaml.YAMLError:
        raise InputError("It holds control characters.", "Save it as plain text.", source) from None
    documents = [document for document in documents if document != ""]
    if len(documents) > 1:
        raise InputError("It holds several YAML documents.", "Keep one.", source)
    return documents[0] if documents else ""


def _node(event: Any, events: Iterator[Any], path: tuple[str, ...], source: object) -> Any:
    def refuse(cause: str, mend: str, at: Any = event) -> InputError:
        return InputError(cause, mend, source, at.start_mark.line + 1)

    where = ".".join(path) or "The top level"
    if event.anchor or getattr(event, "tag", None):
        raise refuse(f"{where} uses a YAML anchor, alias or tag.", "Write the value out.")
    if len(path) > limits.YAML_DEPTH:
        raise refuse(f"Nesting is past the limit of {limits.YAML_DEPTH} levels.", "Flatten it.")
    if isinstance(event, yaml.ScalarEvent):
        return event.value
    if isinstance(event, yaml.SequenceStartEvent):
        entries: list[Any] = []
        while not isinstance(entry := next(events), yaml.SequenceEndEvent):
            entries.append(_node(entry, events, (*path, str(len(entries))), source))
        return entries
    mapping: dict[str, Any] = {}
    while not isinstance(entry := next(events), yaml.MappingEndEvent):
        key = _node(entry, events, (*path, "(a key)"), source)
        if not isinstance(key, str):
            raise refuse(f"{where} has a key that is not text.", "Use a plain name.", entry)
        if key in mapping:
            raise refuse(f"{'.'.join((*path, key))} is given twice.", "Keep one.", entry)
        mapping[key] = _node(next(events), events, (*path, key), source)
    return mapping
