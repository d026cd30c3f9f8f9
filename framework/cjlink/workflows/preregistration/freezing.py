"""Lock a protocol, write the preregistration that is to be deposited, and say what was fixed."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from attrs import NOTHING, Factory, asdict, evolve, fields, has

from cjlink.errors import InputError, refusing_os_errors
from cjlink.kernel.files import write_file
from cjlink.kernel.locks import refuse_hidden_amendment, write_lock
from cjlink.kernel.registry import registry
from cjlink.kernel.trees import merged
from cjlink.kernel.typed import join, untyped
from cjlink.kernel.yaml_text import read_yaml
from cjlink.model import Caveat, Workers
from cjlink.model.stamp import Change
from cjlink.model.workers import Jobs
from cjlink.report.blocks import Block, Table
from cjlink.report.progress import shown
from cjlink.report.terminal import as_text
from cjlink.report.text import yaml_text
from cjlink.store.folder import FolderPath
from cjlink.workflows.plan.code_pins import moved_code, pinned_code
from cjlink.workflows.plan.inputs import command_in
from cjlink.workflows.plan.options import OwnKeys
from cjlink.workflows.plan.power.result import Power
from cjlink.workflows.plan.preregistration import plan_sections
from cjlink.workflows.plan.provenance import anchors_digest
from cjlink.workflows.preregistration.inputs import LOCK_KIND, load_study, locate, parent_of
from cjlink.workflows.preregistration.run import power_folder, study_power
from cjlink.workflows.protocol.report import amended_text
from cjlink.workflows.protocol.resolved import PINS, Study, now, without, without_blanks
from cjlink.workflows.protocol.schema import Arm, Protocol
from cjlink.workflows.study.preregistration import study_sections

_LINE_LENGTH = 96
_PROSE = ("schema", "id", "version", "question", "notes", "credit", "form")


@shown("Freezing the study")
def freeze_study(
    protocol: FolderPath,
    *,
    data: FolderPath | None = None,
    power: FolderPath | None = None,
    jobs: Jobs = 1,
) -> Study:
    """Write the lock and the preregistration beside a protocol. Doing it again changes nothing.

    Parameters
    ----------
    protocol : str or path
        A protocol's file, a folder that holds `study.yaml`, or the name of a shipped study.
    data : path, optional
        The folder of the study's real files, or a plan's anchors, if it is not the protocol's own.
    power : path, optional
        For a plan with `power`: the folder of its simulated studies, which are run if they have not
        been. By default it is the one beside the plan that `cjlink study power` uses.
    jobs : int, default 1
        The number of processes for those.

    Returns
    -------
    Study
        The frozen study, with its digest.

    Raises
    ------
    InputError
        If the protocol could not be run or decided, it has changed since it was frozen, or its
        folder cannot be written.
    """
    path = locate(protocol)
    files = Path(data or path.parent)
    study = load_study(path, files)
    if path.is_dir():
        cause = "This is a run, which holds its protocol already."
        raise InputError(cause, "Give the protocol.", path)
    if not study.locked:
        refuse_hidden_amendment(study.protocol.name, study.protocol.extends, path)

    if not (study.locked and preregistration_path(path).exists()):
        simulated = None
        if study.protocol.power or power:
            simulated = study_power(path, power or power_folder(path), jobs=jobs)
        if study.protocol.is_plan and not study.locked:
            with Workers.of(jobs) as workers:
                study = _pinned(study, parent_of(path, read_yaml(path)), files, workers)
        with refusing_os_errors(path.parent, "written", "Freeze it in a folder of your own."):
            write_file(preregistration_path(path), preregistration(study, simulated).encode())
    if not study.locked:
        write_lock(path, LOCK_KIND, without_blanks(read_yaml(path)), study.content)
    return evolve(study, locked=True)


def _pinned(plan: Study, parent: Study | None, data: Path, workers: Workers) -> Study:
    """With the time, the code and the anchors. An amendment must not take over others unsaid."""
    pins = {"frozen_at": now(), "code": untyped(pinned_code(plan, workers))}
    if anchors := _anchors_to_pin(plan, parent, data):
        pins["anchors"] = anchors
    changes = []
    if parent and any(moved_code(parent, workers)):
        changes.append(Change("the plugins' numbers", "as they were frozen", "moved"))
    if parent and parent.pins.anchors and parent.pins.anchors != anchors:
        changes.append(Change("the anchors", "as they were frozen", "others"))
    if changes:
        *earlier, own = plan.pins.amendments
        pins["amendments"] = untyped([*earlier, evolve(own, changes=(*own.changes, *changes))])
    return evolve(plan, content=merged(plan.content, {PINS: pins}))


def _anchors_to_pin(plan: Study, parent: Study | None, data: Path) -> str:
    """The digest of those that are at hand, or else of those that it keeps from its parent."""
    command = command_in(plan.protocol.analysis)
    name = command.anchors_name
    if name and (data / name).exists():
        return anchors_digest(command.anchors_in(data))
    if parent and command_in(parent.protocol.analysis).anchors_name == name:
        return parent.pins.anchors
    return ""


def freezing_warnings(study: Study) -> Iterator[Caveat]:
    protocol = study.protocol
    answers = asdict(protocol.form)
    if protocol.stopping:
        del answers["stopping_rule"]
    if protocol.is_plan and not all(answers.values()):
        said = (
            "Some questions in the preregistration have no answer. Type your answers into that "
            "text file before you deposit it. Do not edit the plan itself, which is now frozen."
        )
        yield Caveat("unanswered_questions", said)
    if study.pins.code and not study.pins.code.numbers:
        said = (
            "This analysis cannot fit the small problem on which plugins are tried, so the lock "
            "has no numbers of theirs. Any change in their code will be a deviation."
        )
        yield Caveat("no_numbers_pinned", said)
    if protocol.is_plan and command_in(protocol.analysis).anchors_name and not study.pins.anchors:
        said = (
            "The anchors were not in the plan's folder, nor in --data, so the lock does not record "
            "them. Any judge or row that their scale has left out will be a deviation."
        )
        yield Caveat("no_anchors_pinned", said)


def preregistration_path(protocol: Path) -> Path:
    return protocol.with_name(f"{protocol.stem}-preregistration.txt")


def preregistration(study: Study, power: Power | None = None) -> str:
    """Plain text, so that it reads the same wherever it is deposited. It names no judge."""
    protocol = study.protocol
    amendments = [
        f"{each.name} amends {each.parent} (digest {each.parent_digest}). {each.reason} "
        f"Changed: {amended_text(each).unnamed}."
        for each in study.pins.amendments
    ]
    opening = f"{protocol.name}, whose lock records the digest {study.digest}."
    headed: dict[str, Sequence[str | Block]] = {"Preregistration": [opening]}
    if protocol.is_plan:
        headed |= {**plan_sections(study, power), "Other: amendments": amendments}
    else:
        question = [protocol.question, *protocol.notes]
        headed |= {"Question": question, "Amendments": amendments, **study_sections(study)}
    sections = [
        "\n\n".join([heading.upper(), *map(_filled, paragraphs)])
        for heading, paragraphs in headed.items()
        if paragraphs
    ]
    sections.append(f"THE CONTRACT, WHOLE\n\n{yaml_text(study.pins.contract)}")
    return "\n\n\n".join(sections)


def _filled(part: str | Block) -> str:
    if isinstance(part, Table):
        return as_text([part])
    text = part if isinstance(part, str) else str(part.text)
    shown = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.fill(shown, _LINE_LENGTH, break_long_words=False, break_on_hyphens=False)


def beyond_defaults(protocol: Protocol) -> tuple[Change, ...]:
    """Each value that has no default or differs from it, apart from names and prose."""
    return tuple(_beyond(protocol, None, ""))


def _beyond(value: Any, default: Any, path: str) -> Iterator[Change]:
    if value == default:
        return
    entries = _entries(value)
    if entries is None:
        yield Change(path, default, value)
        return
    defaults = _defaults_within(value, default, path)
    for key, entry in entries.items():
        yield from _beyond(entry, defaults.get(key), join(path, key))


def _entries(value: Any) -> dict[Any, Any] | None:
    """What a section holds, apart from prose. None if it is a single value."""
    if has(type(value)):
        prose = (*_PROSE, "about") if isinstance(value, Arm) else _PROSE
        names = [each.name for each in fields(type(value)) if each.name not in prose]
        return {name: getattr(value, name) for name in names}
    if isinstance(value, list) and any(has(type(entry)) for entry in value):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else None


def _defaults_within(section: Any, default: Any, path: str) -> dict[str, Any]:
    if has(type(section)):
        return _defaults(type(section))
    if path == "analysis":
        command = command_in(section)
        of_options = {key: each.default for key, each in command.option_keys().items()}
        return dict(untyped(_defaults(OwnKeys))) | without(of_options, *command.required)
    if isinstance(section, dict) and str(section.get("plugin")) in registry().plugins:
        return dict(untyped(_defaults(registry().plugins[section["plugin"]].Settings)))
    return default if isinstance(default, dict) else {}


def _defaults(cls: Any) -> dict[str, Any]:
    found = {each.name: each.default for each in fields(cls) if each.default is not NOTHING}
    return {name: x.factory() if type(x) is Factory else x for name, x in found.items()}
