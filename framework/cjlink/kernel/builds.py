"""Which code a plugin is, and what it runs on."""

import hashlib
import platform
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import Distribution, PackageNotFoundError, version
from pathlib import Path
from types import ModuleType
from typing import Any

from cjlink.kernel.digests import digest
from cjlink.model import Plugin
from cjlink.model.stamp import Build

_LIBRARIES = ("cjlink", "numpy", "scipy", "pandas", "nutpie")


def build_of(plugin: Plugin[Any], provider: str, distribution: Distribution | None) -> Build:
    """The digest covers the package that defines the plugin, and the one that registers it."""
    packages = sorted({name.partition(".")[0] for name in (type(plugin).__module__, provider)})
    sources = [found for found in map(_source_digest, packages) if found]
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
        if path.name.endswith((".py", *EXTENSION_SUFFIXES))
    }
    if not files and (file := getattr(module, "__file__", None)):
        files = {"": Path(file)}
    contents = {name: path.read_bytes() for name, path in files.items() if path.is_file()}
    hashes = {
        k: hashlib.sha256(b"\n".join(v.splitlines())).hexdigest() for k, v in contents.items()
    }
    return digest(hashes) if hashes else None


def versions(distributions: Iterable[str]) -> dict[str, str]:
    """Of those that are installed."""
    found = {}
    for name in distributions:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


@cache
def software() -> dict[str, str]:
    """The version of Python, and of each library that bears on the numbers."""
    return versions(_LIBRARIES) | {"python": platform.python_version()}
