from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import App

import cjlink
from cjlink.cli.options import JsonOption, SetOption, frozen_values, output
from cjlink.errors import InputError
from cjlink.model.caveat import Caveat
from cjlink.report.blocks import Block, Paragraph, Table
from cjlink.report.terminal import tell
from cjlink.report.text import yaml_text

if TYPE_CHECKING:
    from cjlink.kernel.contract import Contract

contract = App(
    name="contract",
    help="""List, show, freeze and compare study contracts.

    For example:

        cjlink contract freeze demo/writing.yaml
    """,
)


@contract.command(name="list")
def list_shipped(*, as_json: JsonOption = False) -> None:
    """List the contracts that come with cjlink.

    For example:

        cjlink contract list
    """
    from cjlink.kernel.contract import DEFAULT_CONTRACT, shipped_contracts

    found = [cjlink.load_contract(name) for name in shipped_contracts()]
    rows = []
    for each in found:
        note = "used when none is named" if each.name == DEFAULT_CONTRACT else ""
        rows.append([each.name, each.status, each.digest[:12], note])
    table = Table(["contract", "status", "digest", ""], rows, text_columns=4)
    data = {"contracts": [each.stamp for each in found], "default": DEFAULT_CONTRACT}
    output(as_json, data, [table])


@contract.command
def show(
    name: str | None = None, /, *, overrides: SetOption = (), as_json: JsonOption = False
) -> None:
    """Print a whole contract, as YAML.

    For example:

        cjlink contract show standard@3

    Parameters
    ----------
    name
        ID@VERSION, a file, a lock or a result folder. Without it, the default contract.
    """
    found = cjlink.load_contract(name, overrides)
    lines = [f"# {found.stamp}", f"# digest {found.digest}", *yaml_text(found.values).splitlines()]
    blocks = [Paragraph(line, "verbatim") for line in lines]
    data = {"contract": found.stamp, "content": found.content}
    _output_with_namesakes(as_json, data, blocks, [found])


@contract.command
def freeze(file: Path, /, *, as_json: JsonOption = False) -> None:
    """Write the lock beside a contract. From then on, an edit to the file is refused.

    Comments, the order of keys, `5` against `5.0`, and upgrades of cjlink leave its digest alone.

    For example:

        cjlink contract freeze demo/writing.yaml

    Parameters
    ----------
    file
        The contract's YAML file.
    """
    from cjlink.kernel.contract import freeze_contract
    from cjlink.kernel.locks import lock_path

    if file.is_dir():
        raise InputError("This is a folder.", "Give the contract's YAML file.", file)
    frozen = freeze_contract(file)
    said = f"{frozen.name} is frozen, with digest {frozen.digest}. Deposit {lock_path(file)}."
    base = _base_of(frozen, file)
    naming = ("id", "version", "extends", "reason")
    changes = tuple(change for change in base.changes_to(frozen) if change.key not in naming)
    data = {"contract": frozen.stamp, "compared_with": base.name, "changes": changes}
    output(as_json, data, [Paragraph(said), *frozen_values(changes, base.name)])


def _base_of(frozen: "Contract", file: Path) -> "Contract":
    """Its parent or, if it has none at hand, the default contract."""
    from cjlink.kernel.contract import parent_file

    if parent := frozen.content.get("extends"):
        with suppress(InputError):
            return cjlink.load_contract(parent_file(parent, (file,)))
    return cjlink.load_contract()


@contract.command
def diff(first: str, second: str, /, *, as_json: JsonOption = False) -> None:
    """List the keys in which two contracts differ.

    For example:

        cjlink contract diff standard@3 demo/writing.yaml

    Parameters
    ----------
    first
        ID@VERSION, a file, a lock or a result folder.
    second
        Another.
    """
    from cjlink.report.catalogue import change_table

    one, other = cjlink.load_contract(first), cjlink.load_contract(second)
    changes = one.changes_to(other)
    block = change_table(changes) if changes else Paragraph("No key differs.")
    _output_with_namesakes(as_json, {"changes": changes}, [block], [one, other])


def _output_with_namesakes(
    as_json: bool, data: dict[str, Any], blocks: Sequence[Block], contracts: Sequence["Contract"]
) -> None:
    """The warnings go to stderr, so that what is printed can be saved as a contract."""
    from cjlink.kernel.contract import namesakes

    warnings = [Caveat("contracts_share_a_name", said) for said in namesakes(contracts)]
    output(as_json, data | {"warnings": warnings}, blocks)
    for warning in warnings:
        tell(warning.message)
