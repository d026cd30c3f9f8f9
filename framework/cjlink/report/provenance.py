"""What closes every page: the contract, the plugins, the digests and the methods."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import yaml

from cjlink.kernel.contract import Contract
from cjlink.model.stamp import Change, ContractStamp, Stamp
from cjlink.report.blocks import Heading, Paragraph
from cjlink.report.catalogue import change_table
from cjlink.report.credits import cited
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
    plugins: Sequence[tuple[str, Stamp]],
    digests: Mapping[str, str],
) -> Iterator[Part]:
    """`plugins` gives the stamp of each step, beside the step's name."""
    yield Heading("Contract and provenance")
    yield Paragraph(standing(stamp), "warning" if stamp.status == "deviation" else "plain")
    chosen, following = _sorted_changes(stamp)
    if chosen:
        yield change_table(chosen)
    if following:
        yield Fold(_with_plugins(following).capitalize(), [change_table(following)])
    if contract and contract.terms.extends:
        yield Paragraph(f"It amends {contract.terms.extends}. Reason: {contract.terms.reason}")
    stamps = [each for _, each in plugins]
    software = _once(f"{name} {version}" for s in stamps for name, version in s.software.items())
    seeds = _once(str(s.seed) for s in stamps if s.seed is not None)
    facts = [
        *dict.fromkeys((step, each.plugin) for step, each in plugins),
        ("software", software),
        *[("seed", seeds)] * bool(seeds),
        *(
            (f"SHA-256, {what}", value)
            for what, value in {"contract": stamp.digest, **digests}.items()
        ),
    ]
    yield Facts(facts, code=True)
    if contract:
        yield yaml_fold("The whole contract", contract.content)


def yaml_fold(summary: str, content: Mapping[str, Any]) -> Fold:
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None)
    return Fold(summary, [Listing(text)])


def methods_parts(sentences: Iterable[str]) -> Iterator[Part]:
    text = " ".join(sentences)
    yield Heading("Methods")
    yield Paragraph("Written from what this run did, to paste into a paper.", "aside")
    yield Passage(text, cited(text))


def contract_sentence(stamp: Stamp) -> str:
    contract = stamp.contract
    state = {"frozen": "frozen contract", "draft": "draft contract", "deviation": "contract"}
    chosen, following = _sorted_changes(contract)
    changes = "; ".join([*map(str, chosen), *[_with_plugins(following)] * bool(following)])
    return (
        f"The analysis used cjlink {stamp.software['cjlink']} under the {state[contract.status]} "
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


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def _once(texts: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(texts))
