"""The reference of the keys of a contract and of a study, from the classes that type them."""

from collections.abc import Iterator
from types import UnionType
from typing import Any, Literal, NamedTuple, get_args, get_origin

import attrs
import yaml

from cjlink import load_contract
from cjlink.kernel.registry import registry
from cjlink.kernel.schema import declared_keys
from cjlink.kernel.typed import untyped
from cjlink.model import BetaPrior, LogNormalPrior, NormalPrior
from cjlink.workflows.plan.inputs import COMMANDS
from cjlink.workflows.plan.options import OwnKeys
from cjlink.workflows.protocol.schema import Protocol
from cjlink.workflows.scale.keys import term_keys
from tools.manual.markdown import codes, meanings, table

_ONE_VALUE = (NormalPrior, BetaPrior, LogNormalPrior)


class Key(NamedTuple):
    path: str
    meaning: str
    default: Any
    is_section: bool


def keys_of(cls: Any, within: str = "", seen: dict[Any, str] | None = None) -> Iterator[Key]:
    """A class that stands in several places has its keys listed in the first."""
    if seen is None:
        seen = {}
    said = meanings(cls)
    for field in attrs.fields(cls):
        path = within + field.name
        meaning = said.get(field.name, "")
        if get_origin(field.type) is Literal and len(get_args(field.type)) > 1:
            meaning += f" One of {codes(get_args(field.type))}."
        section = _section_in(field.type)
        if section in seen:
            meaning += f" Its keys are those of `{seen[section]}`."
        factory = getattr(field.default, "factory", None)
        default = factory() if factory else field.default
        yield Key(path, meaning.strip(), default, is_section=section is not None)
        yield from _keys_of_terms(path)

        if section is not None and section not in seen:
            seen[section] = f"{path}.NAME" if get_origin(field.type) is dict else path
            yield from keys_of(section, f"{seen[section]}.", seen)


def _section_in(hint: Any) -> Any:
    """The class of a section of keys, which may be optional or one of several; or else None."""
    inside = get_args(hint) if get_origin(hint) in (dict, list, UnionType) else [hint]
    return next((each for each in inside if attrs.has(each) and each not in _ONE_VALUE), None)


def _keys_of_terms(path: str) -> Iterator[Key]:
    """No class types these: each is declared by a term of a scale plugin."""
    switches, priors = term_keys(list(registry().find("joint_scale_ep@1", "scaler").terms))
    for key in {"scale.terms": switches, "scale.priors": priors}.get(path, {}).values():
        yield Key(f"{path}.{key.name}", key.meaning, attrs.NOTHING, is_section=False)


def value_text(value: Any) -> str:
    if value is attrs.NOTHING:
        return "required"
    if value in (None, "", [], {}):
        return ""
    text = yaml.safe_dump([untyped(value)], default_flow_style=True, sort_keys=False, width=200)
    return f"`{text.strip()[1:-1]}`"


def default_table(keys: Iterator[Key], heading: str = "Key") -> str:
    rows = (
        [f"`{key.path}`", "" if key.is_section else value_text(key.default), key.meaning]
        for key in keys
        if key.meaning or not key.is_section
    )
    return table([heading, "Default", "Meaning"], rows)


def _value_in(tree: dict[str, Any], key: Key) -> str:
    value: Any = tree
    for name in key.path.split("."):
        value = value.get(name) if value else None
    if key.is_section or key.path in ("reason", "scale.terms", "scale.priors"):
        return ""
    if isinstance(value, dict) and "plugin" in value:
        return codes([value["plugin"]])
    if isinstance(value, dict) and all(isinstance(x, dict) for x in value.values()):
        return codes(f"{label}: {section['plugin']}" for label, section in value.items())
    return value_text(value)


def contract_page() -> Iterator[str]:
    yield "# Contract keys"
    yield (
        "These are the keys of a [contract](../contracts.md), with their values in the default "
        "one. A section that names a plugin also holds [its settings](built-in-plugins.md), and "
        "keeps those whose names it shares if the plugin is changed. A log-normal prior is given "
        "by its median and the SD of its logarithm."
    )
    default = load_contract()
    seen: dict[Any, str] = {}
    classes = sorted(declared_keys(), key=lambda cls: cls.__module__)
    keys = [key for cls in classes for key in keys_of(cls, seen=seen)]
    rows = [
        [f"`{key.path}`", _value_in(default.content, key), key.meaning]
        for key in keys
        if key.meaning or not key.is_section
    ]
    yield table(["Key", f"In `{default.name}`", "Meaning"], rows)


def study_page() -> Iterator[str]:
    yield "# Study keys"
    yield (
        "These are the keys of the file that holds [the plan of a real study]"
        "(../preregistration.md), or [the protocol of a simulated one](../studies.md)."
    )
    yield default_table(keys_of(Protocol))
    yield "## A plan's analysis"
    yield default_table(keys_of(OwnKeys, "analysis."))
    by_command = {name: list(option_keys_of(name)) for name in COMMANDS}
    shared = [key for key in by_command["scale"] if all(key in x for x in by_command.values())]
    yield "### Options of every command"
    yield (
        "The values of `where` could name judges, so the preregistration gives only their number: "
        "say in `notes` which rows they choose."
    )
    yield default_table(iter(shared))
    for name, keys in by_command.items():
        yield f"### Options of `{name}`"
        yield default_table(key for key in keys if key not in shared)
    yield "## Monte Carlo errors"
    yield (
        "The contract's `study_rules` names the plugin that gives them, which by default is "
        "[`monte_carlo_limits@1`](built-in-plugins.md#rules-for-a-simulated-study)."
    )


def option_keys_of(command: str) -> Iterator[Key]:
    """The keys that a plan's `analysis` has from a command's records of options."""
    for name, each in COMMANDS[command].option_keys().items():
        meaning = each.option.meaning
        written_as = each.option.form.in_plan
        if get_origin(written_as) is Literal:
            meaning += f" One of {codes(get_args(written_as))}."
        elif get_origin(written_as) is dict:
            meaning += " It is a mapping."
        default = attrs.NOTHING if name in COMMANDS[command].required else each.default
        yield Key(f"analysis.{name}", meaning, default, is_section=False)
