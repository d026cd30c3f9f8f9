"""Which code a plugin is, and what it runs on."""

import platform
import sys
from contextlib import suppress
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import Distribution, PackageNotFoundError, version
from pathlib import Path
from types import ModuleType
from typing import Any

from cjlink.kernel.digests import digest
from cjlink.kernel.files import sha256
from cjlink.model import Plugin
from cjlink.model.stamp import Build

_SOURCES = (".py", *EXTENSION_SUFFIXES)
_LIBRARIES = ("cjlink", "numpy", "scipy", "pandas", "nutpie")


def build_of(plugin: Plugin[Any], provider: str, distribution: Distribution | None) -> Build:
    """The digest covers the packages that define and register it, and their distribution."""
    packages = sorted({name.partition(".")[0] for name in (type(plugin).__module__, provider)})
    sources = [found for found in map(_source_digest, packages) if found]
    if distribution and (rest := _other_modules(distribution, tuple(packages))):
        sources.append(rest)
    name, release = _named(distribution) if distribution else (None, None)
    return Build(plugin.key, name, release, digest(sources) if sources else None)


@cache
def _named(distribution: Distribution) -> tuple[str, str]:
    metadata = distribution.metadata
    return metadata["Name"], metadata["Version"]


def _source_digest(package: str) -> str | None:
    module = sys.modules.get(package)
    # A module that is imported again is read again, and otherwise stays as it was imported.
    return _imported(module, id(module.__spec__)) if module else None


@cache
def _imported(module: ModuleType, _: int) -> str | None:
    files = {
        path.relative_to(folder).as_posix(): path
        for folder in getattr(module, "__path__", ())
        for path in Path(folder).rglob("*")
        if path.name.endswith(_SOURCES)
    }
    if not files and (file := getattr(module, "__file__", None)):
        files = {"": Path(file)}
    return _files_digest(files)


@cache
def _other_modules(distribution: Distribution, packages: tuple[str, ...]) -> str | None:
    """The framework is left to its version. An editable installation lists no modules."""
    files = {
        file.as_posix(): Path(file.locate())
        for file in distribution.files or ()
        if file.name.endswith(_SOURCES)
        and (module := file.parts[0].partition(".")[0]).isidentifier()
        and module not in (*packages, "cjlink")
    }
    return _files_digest(files)


def _files_digest(files: dict[str, Path]) -> str | None:
    contents = {name: path.read_bytes() for name, path in files.items() if path.is_file()}
    hashes = {k: sha256(b"\n".join(v.splitlines())) for k, v in contents.items()}
    return digest(hashes) if hashes else None


@cache
def software() -> dict[str, str]:
    """The version of Python, and of each library that bears on the numbers and is installed."""
    found = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found | {"python": platform.python_version()}
