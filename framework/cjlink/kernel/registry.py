"""Installed plugins, by `id@version`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache
from importlib.metadata import Distribution, EntryPoints, entry_points
from typing import Any

import attrs
import pluggy

from cjlink.errors import InputError, PluginError, nearest, some
from cjlink.kernel.builds import build_of
from cjlink.model import Estimator, Plugin, Register
from cjlink.model.stamp import Build

PLUGIN_KEY = re.compile(r"[a-z][a-z0-9_]*@[1-9][0-9]*")
_hookspec = pluggy.HookspecMarker("cjlink")


class _Hooks:
    @_hookspec
    def register_plugins(self, register: Register) -> None:
        """Call `register(plugin)` for each plugin that you provide."""


class Registry:
    """A provider that breaks is recorded in `failures`, and the others keep working."""

    def __init__(self) -> None:
        self.plugins: dict[str, Plugin[Any]] = {}
        self.providers: dict[str, list[str]] = {}
        self.builds: dict[str, Build] = {}
        self.roles: dict[str, list[str]] = {}
        self.failures: dict[str, str] = {}
        self.installed: frozenset[str] = frozenset()
        """The plugins that a worker process finds too."""

    def add(self, provider: object, name: str, distribution: Distribution | None = None) -> None:
        """Take the plugins of a module or object that implements `register_plugins`."""
        # A manager each, since one provider's exception would end a shared hook call.
        manager = pluggy.PluginManager("cjlink")
        manager.add_hookspecs(_Hooks)
        manager.register(provider, name)
        manager.check_pending()
        offered: list[tuple[Plugin[Any], str | None]] = []

        def register(plugin: Plugin[Any], role: str | None = None) -> None:
            offered.append((_well_formed(plugin), role))

        manager.hook.register_plugins(register=register)
        # The lists are replaced and never changed, so that `registered` can put the old ones back.
        for plugin, role in offered:
            if role:
                self.roles[role] = [*self.roles.get(role, []), plugin.key]
            self.plugins[plugin.key] = plugin
            self.builds[plugin.key] = build_of(plugin, name.partition(":")[0], distribution)
            self.providers[plugin.key] = [*self.providers.get(plugin.key, []), name]

    def find(self, key: str, kind: str) -> Any:
        """Exactly that version, or an error."""
        if key not in self.plugins or self.plugins[key].kind != kind:
            known = [other for other, plugin in self.plugins.items() if plugin.kind == kind]
            mend = f"Install the package that provides this version. {nearest(key, known)}"
            mend += self.broken_note()
            raise InputError(f"No {kind} {key!r} is installed.", mend)
        if len(self.providers[key]) > 1:
            cause = f"{key} is registered twice, by {' and '.join(self.providers[key])}."
            raise PluginError(cause, "Uninstall one, or give it another ID.")
        return self.plugins[key]

    def tolerance(self, key: str) -> float:
        """That plugin's, or none if it is not installed, since it cannot then be refitted."""
        return self.plugins[key].tolerance if key in self.plugins else 0.0

    def in_role(self, role: str) -> str:
        """The one plugin that was registered for a job for which no contract names one."""
        keys = self.roles.get(role, [])
        if len(keys) != 1:
            cause = f"One plugin must have the role {role!r}, and {some(keys) or 'none'} claim it."
            raise PluginError(cause, f"Mend the installation.{self.broken_note()}")
        return keys[0]

    def broken_note(self) -> str:
        return "".join(f" {name} failed to load: {why}." for name, why in self.failures.items())


def _well_formed(plugin: Plugin[Any]) -> Plugin[Any]:
    if not isinstance(plugin, Plugin):
        raise TypeError(f"{plugin!r} is not an instance of a cjlink.model.Plugin")
    if not PLUGIN_KEY.fullmatch(plugin.key):
        raise ValueError(f"{plugin.key!r} is not a lower-case ID with a whole version from 1")
    if not (plugin.kind and plugin.summary and attrs.has(plugin.Settings)):
        raise TypeError(f"{plugin.key} needs a kind, a summary, and Settings made with attrs")
    if not isinstance(plugin.credit, tuple | list):
        raise TypeError(f"the credit of {plugin.key} must be a tuple of references")
    if isinstance(plugin, Estimator) and plugin.needs not in ("points", "draws", "rows"):
        raise ValueError(f"{plugin.key} must need 'points', 'draws' or 'rows'")
    return plugin


_entry_points = cache(entry_points)  # Finding them reads every installed package.


def installed(group: str) -> EntryPoints:
    return _entry_points().select(group=group)


@cache
def registry() -> Registry:
    """The plugins of every package that has an entry point in the group `cjlink`."""
    found = Registry()
    for entry in installed("cjlink"):
        try:
            found.add(entry.load(), entry.value, entry.dist)
        except (Exception, SystemExit) as error:
            found.failures[entry.value] = f"{type(error).__name__}: {error}"
    found.installed = frozenset(found.plugins)
    return found


@contextmanager
def registered(provider: object) -> Iterator[None]:
    """Offer a provider's plugins within a `with` block, without installing a package.

    Parameters
    ----------
    provider : module or object
        It has a function `register_plugins(register)`, marked with `cjlink.hookimpl`.

    Raises
    ------
    TypeError, ValueError
        If a plugin lacks something that every plugin must have.
    """
    current = registry()
    before = {name: copy(value) for name, value in vars(current).items()}
    try:
        current.add(provider, getattr(provider, "__name__", type(provider).__name__))
        yield
    finally:
        vars(current).update(before)
