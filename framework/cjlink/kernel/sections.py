"""A plugin's own section of a contract or protocol: `plugin: id@version` and its settings."""

from typing import Any

from cjlink.errors import InputError
from cjlink.kernel.registry import PLUGIN_KEY, registry
from cjlink.kernel.typed import typed, untyped
from cjlink.workflows.link.terms import Section


def plugin_key(section: Section, path: str, source: object = None) -> str:
    key = section.get("plugin")
    if not isinstance(key, str) or not PLUGIN_KEY.fullmatch(key):
        found = "missing" if key is None else f"{key!r}, which is no plugin ID"
        mend = "Write id@version, as `cjlink plugins list` shows it."
        raise InputError(f"{path}.plugin is {found}.", mend, source)
    return key


def configured(section: Section, kind: str, path: str, source: object = None) -> tuple[Any, Any]:
    """The plugin that the section names, and its typed settings."""
    plugin = registry().find(plugin_key(section, path, source), kind)
    settings = {name: value for name, value in section.items() if name != "plugin"}
    return plugin, typed(settings, plugin.Settings, path, source)


def spelt_out(section: Section, kind: str, path: str, source: object = None) -> Section:
    """The section with its values typed and the plugin's defaults written in."""
    plugin, settings = configured(section, kind, path, source)
    return {"plugin": plugin.key, **untyped(settings)}
