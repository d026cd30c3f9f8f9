"""Write files whole, and never over one that is not as cjlink wrote it."""

import hashlib
import os
import warnings
from collections.abc import Collection
from pathlib import Path


class SetAsideWarning(UserWarning):
    """A file stood where cjlink writes, and was given another name."""


def sha256(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()


def file_digest(path: Path) -> str | None:
    """None for anything but a plain file, since cjlink writes nothing else."""
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def set_aside(path: Path) -> None:
    """Give a file the first free name of `x-kept.csv`, `x-kept-2.csv` and so on, and say so."""
    free = path.with_stem(f"{path.stem}-kept")
    number = 1
    while os.path.lexists(free):
        number += 1
        free = path.with_stem(f"{path.stem}-kept-{number}")
    path.rename(free)
    said = f"{path} may hold someone's own work, so it is kept as {free.name}."
    warnings.warn(said, SetAsideWarning, stacklevel=2)


def replace_file(path: Path, content: bytes | memoryview, unfinished: Path) -> None:
    """In one step, by way of the file `unfinished`."""
    unfinished.unlink(missing_ok=True)
    try:
        with unfinished.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def write_file(path: Path, content: bytes, ours: Collection[str] = ()) -> None:
    """A file that is there is set aside, unless its digest is among `ours`."""
    found = file_digest(path)
    if found == sha256(content):
        return
    if os.path.lexists(path) and found not in ours:
        set_aside(path)
    replace_file(path, content, path.with_name(f".{path.name}.cjlink-unfinished"))
