from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

import cjlink
from cjlink.cli.options import (
    ContractOption,
    JsonOption,
    SeedOption,
    SetOption,
    output,
    workers_for,
)
from cjlink.errors import InputError
from cjlink.model.caveat import Caveat
from cjlink.report.blocks import Block, Paragraph, Table

if TYPE_CHECKING:
    from cjlink.model import Plugin

plugins = App(
    name="plugins",
    help="""List the installed plugins, and check one.

    For example:

        cjlink plugins list
    """,
)


@plugins.command(name="list")
def list_installed(*, as_json: JsonOption = False) -> None:
    """List every installed plugin, and any that failed to load.

    For example:

        cjlink plugins list
    """
    from cjlink.kernel.registry import registry

    found = registry()
    headers = ["plugin", "kind", "summary"]
    ordered = sorted(found.plugins.values(), key=_place_in_list)
    rows = [[plugin.key, plugin.kind, plugin.summary] for plugin in ordered]

    warnings = []
    for name, why in found.failures.items():
        said = f"{name} failed to load: {why}"
        warnings.append(Caveat("plugin_failed_to_load", said, {"providers": (name,)}))
    for key, providers in found.providers.items():
        if len(providers) > 1:
            said = f"{key} is registered twice, by {' and '.join(providers)}"
            warnings.append(Caveat("plugin_registered_twice", said, {"plugins": (key,)}))

    data = {
        "plugins": [dict(zip(headers, row, strict=True)) for row in rows],
        "problems": [warning.message for warning in warnings],
    }
    output(as_json, data, [Table(headers, rows, text_columns=3), *warnings])


def _place_in_list(plugin: "Plugin[Any]") -> tuple[bool, str, bool, str]:
    """Estimators come first, led by those whose intervals cover."""
    covers = getattr(plugin, "covers", False)
    return plugin.kind != "estimator", plugin.kind, not covers, plugin.key


@plugins.command
def check(
    name: str,
    /,
    *,
    contract: ContractOption = None,
    overrides: SetOption = (),
    setting: Annotated[
        tuple[str, ...], Parameter(help="KEY=VALUE: one of the plugin's own settings.")
    ] = (),
    seed: SeedOption = None,
    as_json: JsonOption = False,
) -> int:
    """Test a plugin of any kind on small simulated data sets.

    It runs under the contract's settings if that names the plugin, and otherwise under the plugin's
    defaults. A sampler's check takes minutes: shorten its chains with --setting, and lower
    `gates.mcmc_audit` to match with --set.

    For example:

        cjlink plugins check two_sets@1 --setting items=20

    Parameters
    ----------
    name
        The plugin's ID, or an estimator's label in the contract.
    """
    from cjlink.conformance.runner import check_plugin, section_for

    loaded = cjlink.load_contract(contract, overrides)
    settings = _settings(setting)
    kind, section = section_for(name, loaded, settings)
    with workers_for(None) as workers:
        outcomes = check_plugin(
            name, contract=loaded, settings=settings, seed=seed or 0, jobs=workers
        )
    key = section.pop("plugin")
    used = ", ".join(f"{each}={value}" for each, value in section.items()) or "no settings"
    rows = []
    for outcome in outcomes:
        if outcome.fault:
            rows.append([outcome.check, "FAILED", outcome.fault])
        else:
            rows.append([outcome.check, outcome.result, outcome.note or ""])
    blocks: list[Block] = [
        Paragraph(f"The {kind} {key}, with {used}."),
        Table(["check", "result", ""], rows, text_columns=3),
    ]
    passed = not any(outcome.fault for outcome in outcomes)
    data = {"plugin": key, "kind": kind, "settings": section, "passed": passed, "checks": outcomes}
    output(as_json, data, blocks)
    return 0 if passed else 3


def _settings(texts: tuple[str, ...]) -> dict[str, Any]:
    """Read as the lines of a section in a YAML file."""
    from cjlink.kernel.yaml_text import parse_yaml

    lines = "\n".join(text.replace("=", ": ", 1) for text in texts)
    found = parse_yaml(lines, "--setting") if texts else {}
    if not (all("=" in text for text in texts) and isinstance(found, dict)):
        raise InputError("Each must be KEY=VALUE.", "Write --setting draws=500.", "--setting")
    return found
