"""What closes every page: the contract, the plugins, the digests and the methods."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import yaml
from attrs import frozen

from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import dispatch
from cjlink.kernel.registry import registry
from cjlink.kernel.schema import Identity
from cjlink.kernel.sections import Section, configured
from cjlink.model.stamp import Change, ContractStamp, Stamp
from cjlink.report.blocks import Heading, Paragraph
from cjlink.report.catalogue import change_table
from cjlink.report.page import Facts, Fold, Listing, Part, Passage
from cjlink.report.text import counted

_STATUSES = {
    "frozen": "it matches its lock, and this run changed nothing in it",
    "draft": "it has not been frozen",
    "deviation": "this run changed some of its values",
}


def standing(contract: ContractStamp) -> str:
    status = contract.status
    return f"Contract {contract.id}@{contract.version} ({status}): {_STATUSES[status]}."


def contract_parts(
    stamp: ContractStamp,
    contract: Contract | None,
    facts: Iterable[tuple[str, str]],
    digests: Mapping[str, str],
) -> Iterator[Part]:
    yield Heading("Contract and provenance")
    yield Paragraph(standing(stamp), "warning" if stamp.status == "deviation" else "plain")
    chosen, following = _sorted_changes(stamp)
    if chosen:
        yield change_table(chosen)
    if following:
        yield Fold(_with_plugins(following).capitalize(), [change_table(following)])
    if contract and (own := contract.terms(Identity)).extends:
        yield Paragraph(f"It amends {own.extends}. Reason: {own.reason}")
    hashes = [(f"SHA-256, {what}", x) for what, x in {"contract": stamp.digest, **digests}.items()]
    yield Facts([*dict.fromkeys(facts), *hashes])
    if contract:
        yield yaml_fold("The whole contract", contract.values)


def stamp_facts(steps: Sequence[tuple[str, Stamp]]) -> list[tuple[str, str]]:
    """The plugin of each named step, and what they ran on."""
    stamps = [stamp for _, stamp in steps]
    ran_on = run_facts([stamp.software for stamp in stamps], [stamp.seed for stamp in stamps])
    return [*((step, stamp.plugin) for step, stamp in steps), *ran_on]


def run_facts(
    software: Iterable[Mapping[str, str]], seeds: Iterable[int | None]
) -> list[tuple[str, str]]:
    facts = {
        "software": [f"{name} {version}" for each in software for name, version in each.items()],
        "seed": [str(seed) for seed in seeds if seed is not None],
    }
    return [(name, ", ".join(dict.fromkeys(values))) for name, values in facts.items() if values]


def yaml_fold(summary: str, content: Mapping[str, Any]) -> Fold:
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None)
    return Fold(summary, [Listing(text)])


@frozen
class Credit:
    """A reference, among the sentences of a methods paragraph."""

    text: str


Methods: TypeAlias = Iterator[str | Credit]


def described(section: Section, kind: str, **facts: Any) -> Methods:
    """A plugin's own account of what it did, with its credit."""
    if section["plugin"] not in registry().plugins:
        yield f"({section['plugin']} is not installed here, so it cannot describe its method.)"
        return
    plugin, settings = configured(section, kind, kind)
    yield dispatch(plugin, "describe", settings, facts)
    yield from map(Credit, plugin.credit)


def methods_parts(
    methods: Iterable[str | Credit], stamp: ContractStamp, software: Mapping[str, str]
) -> Iterator[Part]:
    given = [*methods, _contract_sentence(stamp, software)]
    yield Heading("Methods")
    yield Paragraph("Written from what this run did, to paste into a paper.", "aside")
    yield Passage(
        " ".join(each for each in given if isinstance(each, str)),
        sorted({each.text for each in given if isinstance(each, Credit)}),
    )


def _contract_sentence(contract: ContractStamp, software: Mapping[str, str]) -> str:
    state = {"frozen": "frozen contract", "draft": "draft contract", "deviation": "contract"}
    chosen, following = _sorted_changes(contract)
    changes = "; ".join([*map(str, chosen), *[_with_plugins(following)] * bool(following)])
    return (
        f"The analysis used cjlink {software['cjlink']} under the {state[contract.status]} "
        f"{contract.id}@{contract.version} (SHA-256 {contract.digest[:12]})"
        + f", with these deviations: {changes}" * bool(changes)
        + "."
    )


def _sorted_changes(stamp: ContractStamp) -> tuple[tuple[Change, ...], tuple[Change, ...]]:
    """The changes that lead, and the settings that came or went with a change of plugin."""
    swapped = tuple(
        c.key.removesuffix("plugin") for c in stamp.changes if c.key.endswith(".plugin")
    )
    following = tuple(
        c
        for c in stamp.changes
        if c.key.startswith(swapped) and not c.key.endswith(".plugin") and None in (c.old, c.new)
    )
    return tuple(c for c in stamp.changes if c not in following), following


def _with_plugins(changes: Sequence[Change]) -> str:
    return f"{counted(len(changes), 'setting')} that came or went with a change of plugin"
