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
    modules = (type(plugin).__module__, provider)
    packages = sorted({module.partition(".")[0] for module in modules})
    source_digests = [_source_digest(package) for package in packages]
    name = release = None
    if distribution:
        name, release = _name_and_version(distribution)
        source_digests.append(_other_modules(distribution, tuple(packages)))
    known = [each for each in source_digests if each]
    return Build(plugin.key, name, release, digest(known) if known else None)


@cache
def _name_and_version(distribution: Distribution) -> tuple[str, str]:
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
    single_file = getattr(module, "__file__", None)
    if not files and single_file:
        files = {"": Path(single_file)}
    return _files_digest(files)


@cache
def _other_modules(distribution: Distribution, packages: tuple[str, ...]) -> str | None:
    """The framework is left to its version. An editable installation lists no modules."""
    files = {}
    for file in distribution.files or ():
        if file.name.endswith(_SOURCES):
            module = file.parts[0].partition(".")[0]
            if module.isidentifier() and module not in (*packages, "cjlink"):
                files[file.as_posix()] = Path(file.locate())
    return _files_digest(files)


def _files_digest(files: dict[str, Path]) -> str | None:
    """Whatever their line ends, which git may change."""
    digests = {
        name: sha256(b"\n".join(path.read_bytes().splitlines()))
        for name, path in files.items()
        if path.is_file()
    }
    return digest(digests) if digests else None


@cache
def software() -> dict[str, str]:
    """The version of Python, and of each library that bears on the numbers and is installed."""
    found = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found | {"python": platform.python_version()}
