"""Plugins that exist only within a test."""

from types import SimpleNamespace

from cjlink import hookimpl
from cjlink.kernel.registry import registered, registry


def offering(*plugins):
    @hookimpl
    def register_plugins(register):
        for plugin in plugins:
            register(plugin)

    return registered(SimpleNamespace(register_plugins=register_plugins))


def variant_of(key, name, operation, alter):
    """An installed plugin under another ID, with what one method returns passed through `alter`."""
    original = registry().plugins[key]

    def altered(self, *arguments):
        return alter(getattr(original, operation)(*arguments))

    return type("Variant", (type(original),), {"id": name, "version": 1, operation: altered})()
