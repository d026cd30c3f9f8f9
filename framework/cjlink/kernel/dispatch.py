"""What every dispatch shares: find the plugin, name it if it breaks, and stamp its result."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

from cjlink.errors import CjlinkError, PluginError
from cjlink.kernel.contract import Contract
from cjlink.kernel.sections import configured
from cjlink.model import FitFailure, Plugin
from cjlink.model.stamp import Stamp


def plugin_for(contract: Contract, path: str) -> tuple[Any, Any]:
    """The plugin and typed settings of a section, such as `phase_a` or `estimators.E1`."""
    kind, section = contract.terms.plugin_sections()[path]
    return configured(section, kind, path, contract.name)


@contextmanager
def blaming(plugin: Plugin[Any]) -> Iterator[None]:
    """Turn an exception that a plugin did not mean into an error that names the plugin."""
    try:
        yield
    except (CjlinkError, FitFailure):
        raise
    except Exception as error:
        cause = f"The plugin {plugin.key} raised {type(error).__name__}: {error}."
        raise PluginError(cause, "Report this to its authors.") from error


def stamp(
    contract: Contract, plugin: Plugin[Any], digests: dict[str, str], seed: int | None = None
) -> Stamp:
    return Stamp(contract.stamp, plugin.key, digests, seed, dict(_software()))


@cache
def _software() -> dict[str, str]:
    return {name: version(name) for name in ("cjlink", "numpy", "scipy", "nutpie")}
